"""The Triton kernels build for real cards, and fit them."""

import re

import pytest
import torch

pytest.importorskip("triton")

from dcrf_bench.crf import soft_viterbi
from dcrf_bench.crf.backends import use_backend
from tests.crf.ahead_of_time import compile_all, resources

KERNELS = 10
SHARED_BYTES = 48 * 1024  # what every card gives a program
# Tiles that did not fit the registers would spill hundreds of bytes.
STRAY_SPILL_BYTES = 32


@pytest.mark.parametrize(
    ("capability", "dtype", "states"),
    [
        (80, torch.float32, 207),
        (90, torch.float32, 207),
        (80, torch.float64, 1024),
        (90, torch.float64, 1),
    ],
    ids=str,
)
def test_every_kernel_compiles_and_fits(monkeypatch, tmp_path, capability, dtype, states):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    kernels = compile_all(monkeypatch, capability, dtype, states)
    assert len(kernels) == KERNELS
    for name, kernel in kernels.items():
        assembly = kernel.asm["ptx"]
        assert f".target sm_{capability}" in assembly
        _, spilled, shared = resources(kernel, tmp_path)
        assert spilled <= (0 if states == 207 else STRAY_SPILL_BYTES), name
        assert shared <= SHARED_BYTES, name
        # No tensor cores, no atomics, and no loads that may miss the program's own stores.
        assert not re.search(r"mma\.|\batom\.|ld\.global\.nc", assembly), name
        # Triton's default would round a Python float to float32, which the interpreter hides.
        assert "fp32" not in kernel.src.signature.values(), name


@pytest.mark.skipif(torch.cuda.is_available(), reason="beside a card, they go to the CPU's kernels")
def test_cpu_tensors_are_refused_outside_the_interpreter():
    with use_backend("triton"), pytest.raises(ValueError, match="needs CUDA tensors, got cpu"):
        soft_viterbi(torch.zeros(1, 2, 3), torch.zeros(3, 3))
