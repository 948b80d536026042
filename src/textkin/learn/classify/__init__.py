"""Classifiers that work under any measure."""
