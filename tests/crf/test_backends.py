"""Which backend serves CUDA."""

import pytest
import torch

from dcrf_bench.crf import backends

CUDA = torch.device("cuda")


@pytest.fixture(autouse=True)
def _names_for_modules(monkeypatch):
    """Naming a backend must not need Triton."""
    monkeypatch.setattr(backends, "MODULES", {"numba": "abc", "torch": "os", "triton": "sys"})
    monkeypatch.delenv("DCRF_CUDA_BACKEND", raising=False)


def served_by(device):
    module = backends.backend_for(device).__name__
    return next(name for name, path in backends.MODULES.items() if path == module)


@pytest.mark.parametrize("name", ["torch", "triton"])
def test_the_environment_chooses_for_cuda_alone(monkeypatch, name):
    monkeypatch.setenv("DCRF_CUDA_BACKEND", name)
    assert served_by(CUDA) == name
    assert served_by(torch.device("cpu")) == "numba"


@pytest.mark.parametrize("name", ["torch", "triton"])
def test_one_entry_sets_the_default(monkeypatch, name):
    monkeypatch.setitem(backends.DEFAULTS, "cuda", name)
    assert served_by(CUDA) == name


def test_a_backend_that_cuda_cannot_use_is_refused(monkeypatch):
    monkeypatch.setenv("DCRF_CUDA_BACKEND", "numba")
    with pytest.raises(ValueError, match="DCRF_CUDA_BACKEND must be torch or triton, got 'numba'"):
        served_by(CUDA)
