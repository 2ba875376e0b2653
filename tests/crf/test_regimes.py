import math

import pytest
import torch

from dcrf_bench.crf import regimes
from dcrf_bench.crf.chain import Chain


@pytest.mark.parametrize(
    ("spread", "gamma", "dtype"),
    [
        (83, 1.0, torch.float32),
        (84, 1.0, torch.float64),
        (10, 0.1, torch.float64),
        (1014, 1.0, torch.float64),
        (1016, 1.0, None),
        (math.inf, 100.0, None),
    ],
)
def test_reach_at_the_size_of_the_benchmark(spread, gamma, dtype):
    transitions = torch.zeros(207, 207).fill_diagonal_(-spread)
    chain = Chain.of(torch.zeros(8, 500, 207), transitions, torch.full((8,), 500), gamma)
    assert getattr(regimes.choose(chain), "dtype", None) == dtype
