"""This package is exact, differentiable inference in a linear-chain CRF for PyTorch."""

from dcrf_bench.crf.durations import Durations
from dcrf_bench.crf.functional import (
    best_paths,
    entropy,
    nll,
    sample,
    soft_score,
    soft_viterbi,
    viterbi,
)
from dcrf_bench.crf.layer import DCRF
from dcrf_bench.crf.stream import Stream
from dcrf_bench.crf.transitions import Arcs, Band

__all__ = [
    "DCRF",
    "Arcs",
    "Band",
    "Durations",
    "Stream",
    "best_paths",
    "entropy",
    "nll",
    "sample",
    "soft_score",
    "soft_viterbi",
    "viterbi",
]
