"""What every way of fitting is given, and how far it has come."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from dcrf_bench.data.cache import SongFeatures
from dcrf_bench.models.system import System
from dcrf_bench.settings.run import RunSettings
from dcrf_bench.training.scoring import pair_accuracy


@dataclass(frozen=True)
class Lesson:
    settings: RunSettings
    seed: int
    train: Sequence[SongFeatures]
    validation: Sequence[SongFeatures]
    device: torch.device
    checkpoint: Path
    report: Callable[["Progress", int], None] = lambda progress, epochs: None

    def clock(self) -> float:
        """Processor time on a CPU, so that other jobs on the machine do not count."""
        return time.process_time() if self.device.type == "cpu" else time.perf_counter()


@dataclass
class Progress:
    """How far a run has come, and its best model so far."""

    epoch: int = 0
    steps: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_accuracy: float = -1.0
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    last_cut_epoch: int = 0
    curve: list[dict[str, float | None]] = field(default_factory=list)

    def validate(
        self, system: System, lesson: Lesson, loss: float | None = None, lr: float | None = None
    ) -> None:
        """Add a point to the curve, and keep the weights if they are the best so far."""
        finite = all(weight.isfinite().all() for weight in system.parameters())
        if not finite or any(counted.isnan().any() for counted in system.buffers()):
            raise FloatingPointError(f"a weight is not finite after epoch {self.epoch}")
        settings = lesson.settings
        accuracy = pair_accuracy(
            system,
            lesson.validation,
            settings.training.validation_sir_db,
            settings.mixing,
            lesson.device,
        )
        point = {"loss": loss, "validation_accuracy": accuracy, "lr": lr}
        self.curve.append({"epoch": self.epoch, "step": self.steps, **point})
        if accuracy > self.best_accuracy:
            self.best_accuracy, self.best_epoch = accuracy, self.epoch
            self.best_weights = copy.deepcopy(system.state_dict())
