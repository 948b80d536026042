"""The error that a user can mend."""


class InputError(ValueError):
    """Bad data or settings. The message is one line that names the cause and, where it can, the fix."""
