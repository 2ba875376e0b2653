"""Checks of the layer that need only torch and NumPy, so that a bare GPU node can run them."""
