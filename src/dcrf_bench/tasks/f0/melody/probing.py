"""Trying a user's model before any training."""

from dcrf_bench.tasks.f0.probing import probe

__all__ = ["probe"]
