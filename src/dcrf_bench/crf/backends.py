"""This module chooses the backend that serves a device."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import cast

import torch

from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.protocol import Backend

# Imported on first use, so that a GPU needs no Numba and a CPU no Triton.
MODULES = {
    "numba": "dcrf_bench.crf.cpu",
    "torch": "dcrf_bench.crf.portable",
    "triton": "dcrf_bench.crf.gpu",
}
# By device type; any other gets "torch". So does a card on which the kernels fail their check.
DEFAULTS = {"cpu": "numba", "cuda": "triton"}
CUDA_VARIABLE = "DCRF_CUDA_BACKEND"  # in the environment, so that it reaches a study's jobs

_forced: str | None = None
_imported = cache(importlib.import_module)


def backend_of(chain: Chain) -> Backend:
    return backend_for(chain.scores.device, chain.dense)


def backend_for(device: torch.device, dense: bool = True) -> Backend:
    """The Triton kernels take one dense matrix, and leave the other kinds to plain torch."""
    if not dense and (_forced or DEFAULTS.get(device.type)) == "triton":
        return cast(Backend, _imported(MODULES["torch"]))
    return cast(Backend, _imported(MODULES[_forced or default_backend(device)]))


def default_backend(device: torch.device) -> str:
    """The name of the backend that serves a device outside `use_backend`.

    The first call for a card that has not been seen before checks the kernels on it.
    """
    if device.type != "cuda":
        return DEFAULTS.get(device.type, "torch")
    if name := os.environ.get(CUDA_VARIABLE):
        if name not in ("torch", "triton"):
            raise ValueError(f"{CUDA_VARIABLE} must be torch or triton, got {name!r}")
        return name
    from dcrf_bench.crf.card_check import kernels_pass

    index = torch.cuda.current_device() if device.index is None else device.index
    return DEFAULTS["cuda"] if kernels_pass(torch.device("cuda", index)) else "torch"


@contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Send every call to one backend, to test or time it.

    This holds for the whole process, because autograd runs backward passes on threads of its own.
    """
    global _forced
    if name not in MODULES:
        raise ValueError(f"unknown backend {name!r}; choose from {', '.join(MODULES)}")
    previous, _forced = _forced, name
    try:
        yield
    finally:
        _forced = previous
