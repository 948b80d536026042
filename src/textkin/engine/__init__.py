"""Given rows and a measure's arithmetic: the k nearest, pairs past a threshold, blocks and centres."""
