"""Whether a study can run, found out without training."""
