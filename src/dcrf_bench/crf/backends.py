"""This module chooses the backend that serves a device."""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import cast

import torch

from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.protocol import Backend
from dcrf_bench.crf.transitions import Band, Transitions

# Imported on first use, so that a GPU needs no Numba and a CPU no Triton.
MODULES = {
    "numba": "dcrf_bench.crf.cpu",
    "torch": "dcrf_bench.crf.portable",
    "triton": "dcrf_bench.crf.gpu",
}
# By device type; any other gets "torch". So does a card on which the kernels fail their check.
DEFAULTS = {"cpu": "numba", "cuda": "triton"}
CUDA_VARIABLE = "DCRF_CUDA_BACKEND"  # in the environment, so that it reaches a study's jobs
MOST_STATES_AS_MATRIX = 512  # then it takes 1 MB, which stays in a card's cache

_HAS_NUMBA = find_spec("numba") is not None
_forced: str | None = None
_imported = cache(importlib.import_module)


def backend_of(chain: Chain) -> Backend:
    return backend_for(chain.scores.device, chain.dense)


def backend_for(device: torch.device, dense: bool = True) -> Backend:
    """Return a device's backend. Triton takes one matrix, and leaves other kinds to plain torch."""
    forced = _forced
    if forced == "triton" and device.type == "cpu" and torch.cuda.is_available():
        # `route` has sent this call from a card to the CPU, unless Triton is being interpreted.
        forced = forced if os.environ.get("TRITON_INTERPRET") else None
    if not dense and (forced or DEFAULTS.get(device.type)) == "triton":
        return cast(Backend, _imported(MODULES["torch"]))
    return cast(Backend, _imported(MODULES[forced or default_backend(device)]))


def route(
    transitions: Transitions, states: int, device: torch.device, card_has_kernels: bool
) -> tuple[Transitions, torch.device]:
    """Return the form and the device in which a call is sure to be quick.

    On a card, plain torch is a Python loop over frames. So a band of modest size becomes a matrix
    for the Triton kernels, and all that they cannot do goes to the CPU's kernels.
    """
    if device.type != "cuda" or (_forced or os.environ.get(CUDA_VARIABLE)) == "torch":
        return transitions, device
    if card_has_kernels and not torch.compiler.is_compiling():  # which cannot trace the check
        card_has_kernels = (_forced or default_backend(device)) == "triton"
    if card_has_kernels and getattr(transitions, "ndim", None) == 2:
        return transitions, device
    fixed_band = isinstance(transitions, Band) and getattr(transitions.weights, "ndim", None) == 1
    if card_has_kernels and fixed_band and states <= MOST_STATES_AS_MATRIX:
        return cast(Band, transitions).dense(states), device
    return transitions, torch.device("cpu") if _HAS_NUMBA else device


def default_backend(device: torch.device) -> str:
    """Return the name of the backend that serves a device outside `use_backend`.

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
