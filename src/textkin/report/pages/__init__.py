"""What each report shows, gathered from a study or a fitted model."""
