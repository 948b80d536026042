"""How good is a result? Scores, folds and paired tests."""
