"""The recognisers. Each starts from the one before."""
