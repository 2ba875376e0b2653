"""A run's optimiser and schedule: the usual ones, or those of a user's model."""

import sys
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.run import BaseRunSettings, LoopSettings
from dcrf_bench.temporal.methods import Method
from dcrf_bench.training.progress import Progress, TrainingRun

_SCORES = "weight", "start", "end", "outside", "rows", "columns"
_THINNEST, _DECAY = (
    16,
    0.05,
)  # of the layers that Muon moves, and their decay for a unit of the rate


def transition_weights(system: nn.Module) -> dict[Tensor, None]:
    """Return the scores of its CRF layers, in order."""
    # Not imported, so that the id of a system without the layer does not hold the layer's source.
    layer = getattr(sys.modules.get("dcrf_bench.crf.layer"), "DCRF", ())
    return {
        weight: None
        for module in system.modules()
        if isinstance(module, layer)
        for name, weight in module.named_parameters()
        if name.removeprefix("parametrizations.").split(".")[0] in _SCORES
    }


class Muon(torch.optim.Adam):
    """A layer's weights move along the orthogonal matrix nearest to their momentum.

    The method is that of K. Jordan and others (2024). torch's own takes no convolutions. Thin
    layers, biases and transitions are left to Adam, whose size of step the others keep.
    """

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for weight in group["params"]:
            is_layer = weight.dim() > 1 and min(len(weight), weight[0].numel()) >= _THINNEST
            if weight.grad is None or not is_layer:
                continue
            state = self.state[weight]
            state["step"] = torch.zeros(())  # which Adam looks for when it resumes
            momentum = state.setdefault("momentum", torch.zeros_like(weight)).lerp_(
                weight.grad, 0.05
            )
            update = _orthogonal(weight.grad.lerp(momentum, 0.95).flatten(1))
            weight.mul_(1 - group["lr"] * _DECAY)
            weight.sub_(
                update.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5
            )
            weight.grad = None
        super().step()


def _orthogonal(matrix: Tensor) -> Tensor:
    """Bring all singular values near 1, by five steps of Newton and Schulz."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


def make_optimizer(system: Any, training: LoopSettings) -> Optimizer:
    """Return Adam, or the model's own. In both, CRF layers learn at a multiple of the rate."""
    transitions = transition_weights(system)
    fast: dict[str, Any] = {"params": list(transitions)}
    groups = [{"params": [each for each in system.parameters() if each not in transitions]}, fast]
    if own := system.own_method("make_optimizer"):
        groups = [group for group in groups if group["params"]]
        optimizer = own(groups, lr=training.lr, weight_decay=training.weight_decay)
        _check_holds_all(optimizer, system)
    else:
        kind = Muon if training.optimizer == "muon" else torch.optim.Adam
        optimizer = kind(groups, lr=training.lr, weight_decay=training.weight_decay)
    if transitions and "lr" in fast:  # an optimiser that makes its own groups sets their rates
        fast["lr"] = fast["lr"] * training.transition_lr_factor
    return optimizer


def _check_holds_all(optimizer: Any, system: nn.Module) -> None:
    if not isinstance(optimizer, Optimizer):
        raise InputError(f"make_optimizer returned a {type(optimizer).__name__}, not an optimiser")
    held = {weight for group in optimizer.param_groups for weight in group["params"]}
    for name, weight in system.named_parameters():
        if weight.requires_grad and weight not in held:
            raise InputError(
                f"make_optimizer leaves out {name}, which would never be trained. Use the "
                "parameters that it is given, and freeze a weight by requires_grad_(False)"
            )


class Schedule:
    """A schedule is told of each update, epoch and validation, and cuts the rates on a plateau."""

    def __init__(self, optimizer: Optimizer, settings: BaseRunSettings) -> None:
        self.optimizer, self.settings = optimizer, settings

    def after_step(self) -> None:
        pass

    def after_epoch(self) -> None:
        pass

    def after_validation(self, progress: Progress) -> None:
        waited = progress.epoch - max(progress.best_epoch, progress.last_cut_epoch)
        if waited >= self.settings.training.plateau_epochs:
            progress.last_cut_epoch = progress.epoch
            for group in self.optimizer.param_groups:
                group["lr"] *= self.settings.training.plateau_factor

    def catch_up(self, progress: Progress) -> None:
        """Come to where a resumed run stopped."""


class TorchSchedule(Schedule):
    """This schedule drives the scheduler that `make` returns."""

    def __init__(
        self, optimizer: Optimizer, settings: BaseRunSettings, make: Any, steps: int
    ) -> None:
        super().__init__(optimizer, settings)
        self.scheduler = make(optimizer, epochs=settings.training.epochs, steps=steps)
        self.unit = "step" if "steps" in make.asks else "epoch"
        if not hasattr(self.scheduler, "step"):
            kind = type(self.scheduler).__name__
            raise InputError(f"make_schedule returned a {kind}, not a scheduler")
        if isinstance(self.scheduler, ReduceLROnPlateau):
            self.unit, mode = "validation", "max" if settings.measure.higher_is_better else "min"
            if self.scheduler.mode != mode:
                raise InputError(
                    f"make_schedule: ReduceLROnPlateau is given the validation "
                    f"{settings.measure.title}, so it needs mode={mode!r}"
                )

    def after_step(self) -> None:
        self._advance("step")

    def after_epoch(self) -> None:
        self._advance("epoch")

    def after_validation(self, progress: Progress) -> None:
        self._advance("validation", progress.curve[-1][self.settings.measure.validation])

    def catch_up(self, progress: Progress) -> None:
        """Go through its steps again, since a scheduler's state may hold code."""
        with warnings.catch_warnings(action="ignore"):  # that the optimiser has not stepped
            for unit, count in (("step", progress.steps), ("epoch", progress.epoch)):
                for _ in range(count):
                    self._advance(unit)
            for point in progress.curve:
                self._advance("validation", point[self.settings.measure.validation])

    def _advance(self, unit: str, *score: float | None) -> None:
        if unit == self.unit:
            self.scheduler.step(*score)
        for group in self.optimizer.param_groups:  # a checkpoint can hold no NumPy numbers
            group.update({k: v.item() for k, v in group.items() if isinstance(v, np.generic)})


def _linear(optimizer: Optimizer, steps: int) -> LambdaLR:
    return LambdaLR(
        optimizer, lambda step: min(20 * (step + 1), (steps - step) / 0.7, steps) / steps
    )


def make_schedule(system: Any, optimizer: Optimizer, run: TrainingRun) -> Schedule:
    training, make = run.settings.training, system.own_method("make_schedule")
    if not make and training.schedule == "plateau":
        return Schedule(optimizer, run.settings)
    steps = training.epochs * run.data.steps_per_epoch
    return TorchSchedule(optimizer, run.settings, make or Method(_linear, ("steps",)), steps)
