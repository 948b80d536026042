"""Which terms and sentences a text has, and with what weights."""
