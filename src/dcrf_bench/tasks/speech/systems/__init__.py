"""The recognisers: GMM-HMMs, and the networks that learn from their alignments."""
