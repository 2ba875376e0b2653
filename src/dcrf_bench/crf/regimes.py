"""This module says when a log-sum-exp over transitions may be computed as a matrix product.

A frame's step is `p[j] = Σ_i a[i] K[i, j]`, where `a` is the exponentiated belief and `K` the
exponentiated transitions, both with a maximum of 1. That is fast, but a term that underflows is
lost, and a lost state may be the one that later frames prove right.

Count in bits. Let the transitions over γ span D, let the type of the product hold 2^-E to 2^E,
and let there be 2^n states. The best state reaches every other, so `p[j] ≥ 2^-D` whatever the
scores are. The losses are harmless while they stay below 2^-P of that. P is *twice* the precision
of the result, because a loss like `-log(Θ + eps)` weights a probability of eps by 1 / eps.

To use the upper half of the exponent range too, `a` and `K` are both multiplied by 2^lift. With
2^H a bound on any sum of tangents, whose incoming gradient is scaled to at most 1:

- A step does not overflow if `2 lift + H ≤ E`.
- Entries of `a` below 2^(-E - lift) are lost, which is harmless if `D ≤ E + lift - P - n`.
- The gradient of the transitions sums `a[i] Θ[j] / p[j]` over frames. Its right factor is divided
  by 2^drop, which loses nothing if `drop ≤ E - P - n`. The sum does not overflow if
  `D ≤ E + drop - lift - H`.

`lift = (E - H) / 2` meets the first and balances the others. At 8 × 500 × 207, transitions over γ
may then span 83 in float32 and 1,014 in float64. The log domain is right for all inputs.

The span served only to show that `p[j] ≥ 2^-D`, and the messages are the logarithms of `p`. So a
backend may also try a product on any transitions, forbidden ones included, and keep the result if
no message falls below -D. An entry of `K` that underflows is then as harmless as one of `a`.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.crf.chain import Chain

PRODUCT_DTYPES: tuple[torch.dtype, ...] = (torch.float32, torch.float64)  # fastest first
SMALL_WORK = 2_000_000  # multiply-adds, up to which a backend may take a shortcut


class Rescaling(NamedTuple):
    """With this type and these two powers of two, matrix products are exact for a chain."""

    dtype: torch.dtype
    lift: int
    drop: int
    reach: int  # the largest D


def choose(
    chain: Chain, narrowest: torch.dtype = torch.float32, depth: float = math.inf
) -> Rescaling | None:
    """Return the fastest rescaling that is exact for this chain, or None for the log domain.

    `depth` is how far below 0 the messages go, where that is known.
    """
    bits = min(chain.spread, depth) * chain.rate
    return next((each for each in candidates(chain, narrowest) if bits <= each.reach), None)


def candidates(chain: Chain, narrowest: torch.dtype = torch.float32) -> Iterator[Rescaling]:
    """Return the rescalings that are as precise as the scores, fastest first."""
    least_size = max(narrowest.itemsize, chain.scores.dtype.itemsize)
    return (rescaling(chain, dtype) for dtype in PRODUCT_DTYPES if dtype.itemsize >= least_size)


def rescaling(chain: Chain, dtype: torch.dtype) -> Rescaling:
    return _rescaling(chain.scores.shape, chain.scores.dtype, dtype)


@lru_cache
def _rescaling(shape: torch.Size, result: torch.dtype, dtype: torch.dtype) -> Rescaling:
    batch, frames, states = shape
    exponents = round(-math.log2(torch.finfo(dtype).tiny))
    # A tangent is at most 2 * frames, and a pair of states has two of them.
    headroom = (4 * frames * max(states, batch * frames)).bit_length()
    lift = (exponents - headroom) // 2
    drop = exponents - significant_bits(result) - states.bit_length()
    return Rescaling(dtype, lift, drop, reach=lift + drop)


def significant_bits(dtype: torch.dtype) -> int:
    """Return P: a term this many bits below its sum can move no result of this type."""
    return 2 * round(1 - math.log2(torch.finfo(dtype).eps))


@cache
def smallest_result(dtype: torch.dtype) -> float:
    """Return the size below which results become 0, lest the caller's products be subnormal."""
    info = torch.finfo(dtype)
    return info.tiny / info.eps


def as_result(values: Tensor, dtype: torch.dtype) -> Tensor:
    return torch.nn.functional.hardshrink(values, smallest_result(dtype)).to(dtype).contiguous()


def scale_of(values: Tensor) -> float:
    """Return a power of two near the largest magnitude, whose inverse is a normal number too."""
    _, exponent = math.frexp(max(abs(float(end)) for end in values.aminmax()))
    limit = round(-math.log2(torch.finfo(values.dtype).tiny))
    return 2.0 ** min(max(exponent, -limit), limit)
