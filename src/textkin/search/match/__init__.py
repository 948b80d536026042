"""Which row of another table is the same thing? Learned from the two tables, with no labels."""
