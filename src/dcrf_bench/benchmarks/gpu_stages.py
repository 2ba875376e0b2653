"""Each stage of `check-gpu` reports what failed, and leaves the next one to run."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from dcrf_bench.benchmarks import speed
from dcrf_bench.crf import DCRF, contract
from dcrf_bench.crf.backends import use_backend
from dcrf_bench.crf.contract.cases import Size

_STEP_SIZE = 0.2
_LEAST_FALL = 0.1  # of the first loss
_MOST_DISAGREEMENT = 1e-3  # between two backends' losses, as a share of the first


@dataclass(frozen=True)
class Workload:
    batch: int
    frames: int
    states: int
    steps: int


def training_losses(workload: Workload, backend: str, device: str) -> list[float]:
    """Train a front end and a Toeplitz layer to follow a melody; return each step's loss.

    The loss uses Θ and the NLL, so both backward passes move weights.
    """
    torch.manual_seed(0)
    spectra, melodies, lengths = (tensor.to(device) for tensor in _melodies(workload))
    taps = 2 * workload.states - 1
    filters = torch.empty(taps).uniform_(-(taps**-0.5), taps**-0.5).to(device).requires_grad_()
    layer = DCRF(workload.states, toeplitz=True).to(device)
    weights = [filters, *layer.parameters()]
    inside = torch.arange(workload.frames, device=device) < lengths[:, None]
    found = []
    with use_backend(backend):
        for _ in range(workload.steps):
            scores = spectra @ filters.unfold(0, workload.states, 1).flip(0).T
            right = layer(scores, lengths).gather(2, melodies[..., None])[inside]
            loss = layer.nll(scores, melodies, lengths).sum() - (right + 1e-8).log().sum()
            loss = loss / lengths.sum()
            found.append(loss.item())
            # Plain descent, since Adam would hide a gradient of the wrong size.
            for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True):
                weight.detach().sub_(_STEP_SIZE * gradient)
    return found


def assert_learns_alike(found: list[float], expected: list[float]) -> None:
    assert found[-1] < (1 - _LEAST_FALL) * found[0], f"the loss did not fall: {found}"
    torch.testing.assert_close(found, expected, rtol=0, atol=_MOST_DISAGREEMENT * expected[0])


def _melodies(workload: Workload) -> tuple[Tensor, Tensor, Tensor]:
    """Draw noisy spectra, the melodies in them, and unequal lengths."""
    shape = workload.batch, workload.frames
    moves = torch.randint(-2, 3, shape) * (torch.rand(shape) < 0.2)
    melodies = (
        torch.randint(workload.states, (workload.batch, 1)) + moves.cumsum(1)
    ) % workload.states
    peaks = torch.nn.functional.one_hot(melodies, workload.states)
    lengths = torch.linspace(workload.frames, workload.frames // 2, workload.batch).long()
    return 2 * peaks + torch.randn(peaks.shape), melodies, lengths


@dataclass
class Outcome:
    stage: str
    summary: str = "did not finish"
    failures: dict[str, str] = field(default_factory=dict)  # tracebacks, by what failed

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit):  # `speed` exits when contestants disagree
            self.failures[name] = traceback.format_exc()


Stage = Callable[[], Outcome]


def run_contract(backend: str, device: str, size: Size) -> Outcome:
    outcome, cases = Outcome(f"contract, {backend}"), contract.all_cases(size)
    for case in cases:
        with outcome.attempt(case.name):
            case.run(backend, device)
        print("F" if case.name in outcome.failures else ".", end="", flush=True)
    print()
    outcome.summary = f"{len(cases) - len(outcome.failures)} of {len(cases)} cases"
    return outcome


def run_training(device: str, workload: Workload) -> Outcome:
    outcome = Outcome("training")
    with outcome.attempt("training"):
        plain, fused = (
            training_losses(workload, backend, device) for backend in ("torch", "triton")
        )
        outcome.summary = (
            f"loss {fused[0]:.4f} to {fused[-1]:.4f} in {workload.steps} steps; "
            f"to {plain[-1]:.4f} in plain torch"
        )
        assert_learns_alike(fused, plain)
    return outcome


def run_speed(backend: str, device: str, folder: Path, force: bool) -> Outcome:
    outcome, output = Outcome(f"speed, {backend}"), str(folder / f"speed-{backend}")
    with outcome.attempt("speed"):
        speed.main(
            ["--quick", "--device", device, "--backend", backend, "--output", output]
            + ["--force"] * force,
        )
        outcome.summary = f"results agree; times and targets are in {output}"
    return outcome
