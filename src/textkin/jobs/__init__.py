"""What `train`, `predict` and `stream` do with a corpus and what is stored."""
