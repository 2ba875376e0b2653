"""A test that asks for `regime` or `backend` runs on every backend. A new one is a row here."""

import pytest
import torch

from dcrf_bench.crf import regimes
from dcrf_bench.crf.backends import use_backend

BACKENDS = [("numba", "cpu"), ("torch", "cpu")]
if torch.cuda.is_available():
    BACKENDS.append(("torch", "cuda"))

# Taking faster regimes away sends the same inputs through the slower ones.
PRODUCT_DTYPES = {"any": regimes.PRODUCT_DTYPES, "float64": (torch.float64,), "log": ()}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@pytest.fixture(params=BACKENDS, ids="-".join)
def backend(request):
    name, device = request.param
    with use_backend(name), torch.device(device):
        yield name


@pytest.fixture(params=PRODUCT_DTYPES)
def regime(request, backend, monkeypatch):
    monkeypatch.setattr(regimes, "PRODUCT_DTYPES", PRODUCT_DTYPES[request.param])


@pytest.fixture
def threads():
    """Sets torch's thread count for one test."""
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)
