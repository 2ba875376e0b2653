"""The Numba backend allocates, picks the regime, and shares the kernels among threads."""

from dcrf_bench.crf.cpu.backend import *  # noqa: F403
