"""The learners: classifiers and clusterers that work under any measure."""
