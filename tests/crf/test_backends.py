"""Which backend serves CUDA."""

import pytest
import torch
from torch._subclasses import FakeTensorMode

from dcrf_bench.crf import Arcs, Band, backends, card_check, derivatives, entropy, soft_viterbi

CUDA = torch.device("cuda", 0)


@pytest.fixture(autouse=True)
def _names_for_modules(monkeypatch):
    """Naming a backend must not need Triton."""
    monkeypatch.setattr(backends, "MODULES", {"numba": "abc", "torch": "os", "triton": "sys"})
    monkeypatch.delenv("DCRF_CUDA_BACKEND", raising=False)
    monkeypatch.setattr(card_check, "kernels_pass", lambda _: pytest.fail("a needless check"))


def served_by(device):
    module = backends.backend_for(device).__name__
    return next(name for name, path in backends.MODULES.items() if path == module)


@pytest.mark.parametrize("name", ["torch", "triton"])
def test_the_environment_chooses_for_cuda_alone(monkeypatch, name):
    monkeypatch.setenv("DCRF_CUDA_BACKEND", name)
    assert served_by(CUDA) == name
    assert served_by(torch.device("cpu")) == "numba"


@pytest.mark.parametrize(("passed", "name"), [(True, "triton"), (False, "torch")])
def test_the_check_of_the_card_sets_the_default(monkeypatch, passed, name):
    monkeypatch.setattr(card_check, "kernels_pass", {CUDA: passed}.get)
    assert served_by(CUDA) == backends.default_backend(CUDA) == name
    with backends.use_backend("numba"):
        assert served_by(CUDA) == "numba"


def test_other_kinds_of_transitions_take_plain_torch_and_no_check():
    assert backends.backend_for(CUDA, dense=False).__name__ == "os"
    assert backends.backend_for(torch.device("cpu"), dense=False).__name__ == "abc"


def test_a_backend_that_cuda_cannot_use_is_refused(monkeypatch):
    monkeypatch.setenv("DCRF_CUDA_BACKEND", "numba")
    with pytest.raises(ValueError, match="DCRF_CUDA_BACKEND must be torch or triton, got 'numba'"):
        served_by(CUDA)


@pytest.mark.parametrize(
    ("function", "kind", "states", "passed", "device", "axes"),
    [
        (soft_viterbi, "matrix", 4, True, "cuda", 2),
        (soft_viterbi, "band", 512, True, "cuda", 2),
        (soft_viterbi, "band", 513, True, "cpu", 1),
        (soft_viterbi, "band that varies", 4, True, "cpu", 3),
        (soft_viterbi, "matrices", 4, True, "cpu", 4),
        (soft_viterbi, "graphs", 4, True, "cpu", 1),
        (entropy, "matrix", 4, True, "cpu", 2),
        (soft_viterbi, "matrix", 4, False, "cpu", 2),
        (soft_viterbi, "band", 4, False, "cpu", 1),
    ],
)
def test_no_call_on_a_card_is_left_to_a_loop(
    monkeypatch, function, kind, states, passed, device, axes
):
    """Fake tensors have a device and a shape, and so need no card."""
    seen, operation = [], getattr(derivatives, function.__name__)
    monkeypatch.setattr(card_check, "kernels_pass", {CUDA: passed}.get)
    monkeypatch.setattr(
        derivatives, function.__name__, lambda *inputs: seen.extend(inputs) or operation(*inputs)
    )
    with FakeTensorMode(), CUDA:
        transitions = {
            "matrix": torch.zeros(states, states),
            "band": Band(torch.zeros(3), -5.0),
            "band that varies": Band(torch.zeros(2, 4, 3)),
            "matrices": torch.zeros(2, 4, states, states),
            "graphs": [Arcs(*[torch.zeros(1).long()] * 2, torch.zeros(1))] * 2,
        }[kind]
        assert function(torch.zeros(2, 5, states), transitions).device == CUDA
    assert {each.device.type for each in seen if torch.is_tensor(each)} == {device}
    assert seen[1].ndim == axes
