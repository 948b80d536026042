"""Compilation and threads, shared by every part that computes."""
