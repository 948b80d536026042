"""The members of `AutoClassifier` and the blend of their scores."""
