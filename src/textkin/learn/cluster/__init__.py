"""Clusterers that work under any measure."""
