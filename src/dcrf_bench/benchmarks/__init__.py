"""`dcrf-bench speed` and `check-gpu` live here. Both run with only torch and NumPy."""
