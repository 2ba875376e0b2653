"""A benchmark for differentiable Viterbi layers."""
