"""What outlives a process: fitted models, and the state of a stream."""
