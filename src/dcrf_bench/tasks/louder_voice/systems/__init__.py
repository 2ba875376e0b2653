"""The paper's network, the two-stream model, and the classic systems."""
