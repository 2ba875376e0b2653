"""What every backend must compute. The cases are in the package, where `check-gpu` finds them."""

import pytest

from dcrf_bench.crf import contract
from tests.crf.conftest import BACKENDS


@pytest.mark.parametrize(
    ("case", "name", "device"),
    [
        pytest.param(case, name, device, id=f"{name}-{device}-{case.name}")
        for name, device in BACKENDS
        for case in contract.all_cases("usual")
        if (name, case.regime) != ("torch", "float64")  # its products are in float64 anyway
    ],
)
def test_contract(case, name, device):
    case.run(name, device)
