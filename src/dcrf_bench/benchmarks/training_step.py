"""These contestants update dCRF-T once: as we train it, or with `Conv1d` and Algorithm 1."""

from typing import Any

import torch
from torch import Tensor, nn

from dcrf_bench.benchmarks.cases import Problem
from dcrf_bench.benchmarks.ours import Call
from dcrf_bench.benchmarks.peers import algorithm_1
from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem
from dcrf_bench.tasks.louder_voice.task import TASK
from dcrf_bench.temporal.dcrf import Dcrf
from dcrf_bench.training.fitting import take_step
from dcrf_bench.training.optimizers import make_optimizer
from dcrf_bench.training.system import build_system


class _Convolution(nn.Conv1d):
    def forward(self, spectra: Tensor, lengths: object = None) -> Tensor:
        return super().forward(spectra.flatten(0, 1)[:, None]).view_as(spectra)


class _Algorithm1(Dcrf):
    def forward(self, scores: Tensor, lengths: object = None) -> Tensor:
        return algorithm_1(*self.as_chain(scores), self.gamma)


def our_step(problem: Problem, device: torch.device) -> Call:
    settings = _settings(problem)
    return _step(build_system(settings), settings, problem, device)


def plain_step(problem: Problem, device: torch.device) -> Call:
    settings = _settings(problem)
    network, bins = build_system(settings), settings.features.bins
    network.add_module("front_end", _Convolution(1, 1, 2 * bins - 1, padding="same", bias=False))
    network.temporal.module = _Algorithm1(bins, settings.model.gamma, toeplitz=True)
    return _step(network, settings, problem, device)


def _settings(problem: Problem) -> Any:
    return changed(TASK.defaults, {"features.bins": len(problem.transitions)})


def _step(
    network: PitchClassSystem, settings: RunSettings, problem: Problem, device: torch.device
) -> Call:
    optimizer = make_optimizer(network.to(device), settings.training)
    front_end, diagonals = network.parameters()

    # Filters near the identity hand the layer much the same scores as in the other cases.
    filters = 0.005 * torch.randn(front_end.numel(), generator=torch.Generator().manual_seed(0))
    filters[len(filters) // 2] = 1
    dense = torch.tensor(problem.transitions)
    starts = filters.view_as(front_end), torch.cat([dense[1:, 0].flip(0), dense[0]])
    starts = starts[0].to(device), starts[1].to(device)
    classes = torch.tensor((problem.labels + 1) // 3 % 12, device=device)
    batch = Batch(torch.tensor(problem.scores, device=device), classes, lengths=None)

    def call() -> dict[str, object]:
        # The faster model takes more steps, and would otherwise drift to other weights.
        with torch.no_grad():
            front_end.copy_(starts[0])
            diagonals.copy_(starts[1])
        loss = take_step(network, optimizer, batch, settings.training.clip_norm)
        assert front_end.grad is not None
        return {
            "loss": loss,
            "to_front_end": front_end.grad.flatten(),
            "to_transitions": diagonals.grad,
        }

    return call
