"""What every way of fitting is given, and how far it has come."""

import copy
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from dcrf_bench.settings.run import BaseRunSettings


class TrainingData(ABC):
    """A task's training and validation songs, on their way to one device."""

    # Whether other processes should make its batches ahead. They then hold only arrays.
    made_ahead: ClassVar[bool] = False

    train: Sequence[Any] = ()  # the songs that `System.prepare` is given

    @property
    def steps_per_epoch(self) -> int:
        return sum(1 for _ in self.epoch(np.random.default_rng(0)))

    @abstractmethod
    def epoch(self, rng: np.random.Generator) -> Iterable[Any]:
        """Yield batches, which depend on nothing random but `rng`."""

    @abstractmethod
    def validate(self, system: Any) -> float:
        """Return the task's measure on the validation songs."""


@dataclass(frozen=True)
class TrainingRun:
    settings: BaseRunSettings
    seed: int
    data: TrainingData
    device: torch.device
    checkpoint: Path
    report: Callable[["Progress", int], None] = lambda progress, epochs: None
    workers: int = 0  # spare cores, which make batches ahead

    def clock(self) -> float:
        """Return processor time on a CPU, so that other jobs on the machine do not count."""
        return time.process_time() if self.device.type == "cpu" else time.perf_counter()


@dataclass
class Progress:
    """How far a run has come, and its best model so far."""

    epoch: int = 0
    steps: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_score: float | None = None
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    last_cut_epoch: int = 0
    curve: list[dict[str, float | None]] = field(default_factory=list)

    def validate(
        self,
        system: nn.Module,
        run: TrainingRun,
        loss: float | None = None,
        lr: float | None = None,
    ) -> None:
        """Add a point to the curve, and keep the weights if they are the best so far."""
        finite = all(weight.isfinite().all() for weight in system.parameters())
        if not finite or any(counted.isnan().any() for counted in system.buffers()):
            raise FloatingPointError(f"a weight is not finite after epoch {self.epoch}")
        measure, score = run.settings.measure, run.data.validate(system.eval())
        point = {"loss": loss, measure.validation: score, "lr": lr}
        self.curve.append({"epoch": self.epoch, "step": self.steps, **point})
        if self.best_score is None or measure.merit(score) > measure.merit(self.best_score):
            self.best_score, self.best_epoch = score, self.epoch
            self.best_weights = copy.deepcopy(system.state_dict())
