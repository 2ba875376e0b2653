"""Exact linear-chain CRF inference for PyTorch, differentiable in scores and transitions."""

from dcrf_bench.crf.functional import nll, soft_score, soft_viterbi, viterbi
from dcrf_bench.crf.layer import DCRF

__all__ = ["DCRF", "nll", "soft_score", "soft_viterbi", "viterbi"]
