"""What works best on this corpus."""
