"""Which documents are alike, and why."""
