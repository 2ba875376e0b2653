"""The contract's references, for tests that are not part of it."""

from dcrf_bench.checks.oracle import batched, enumeration, path_scores, recursion

__all__ = ["batched", "enumeration", "path_scores", "recursion"]
