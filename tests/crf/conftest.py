"""A test that asks for `regime` or `backend` runs on every backend. A new one is a row here."""

from importlib.util import find_spec

import pytest
import torch

from dcrf_bench.crf.backends import use_backend
from dcrf_bench.crf.contract.cases import PRODUCT_DTYPES, use_regime

BACKENDS = [("numba", "cpu"), ("torch", "cpu")]
if torch.cuda.is_available():
    BACKENDS.append(("torch", "cuda"))
    if find_spec("triton"):
        BACKENDS.append(("triton", "cuda"))


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(params=BACKENDS, ids="-".join)
def backend_and_device(request):
    return request.param


@pytest.fixture
def backend(backend_and_device):
    name, device = backend_and_device
    with use_backend(name), torch.device(device):
        yield name


@pytest.fixture(params=PRODUCT_DTYPES)
def regime(request, backend):
    with use_regime(request.param):
        yield
