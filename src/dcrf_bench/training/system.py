"""What the harness asks of every model and baseline, in any task."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from dcrf_bench.settings.keys import only_what_is_read
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.temporal.methods import Method
from dcrf_bench.temporal.stage import TemporalStage
from dcrf_bench.training import fitting
from dcrf_bench.training.progress import Progress, TrainingRun


class System(nn.Module):
    """A system is built as `Class(settings)`, and sees only the settings that its row reads.

    A network keeps its temporal module, objective and decoder in `temporal`.
    """

    gives: str | None = None  # what `predict` can write of it: "hertz" or "pitch classes"
    voices = range(1, 2)  # the numbers of voices that it can follow
    temporal: TemporalStage
    decoder = "own"  # a test condition may set another

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    @property
    def stage(self) -> TemporalStage | None:
        return getattr(self, "temporal", None)

    def own_method(self, name: str) -> Method | None:
        """Return that method of its temporal module, such as `make_optimizer`, if it has one."""
        return self.stage.methods[name] if self.stage else None

    def start_from(self, weights: dict[str, Tensor]) -> None:
        """Take over the weights of the system that its row starts from."""
        self.load_state_dict(self.state_dict() | weights)

    def prepare(self, songs: Sequence[Any], /) -> None:
        """Count what it needs from the training songs, before it is fitted."""

    def fit(self, run: TrainingRun) -> Progress:
        """Train by gradient descent on `loss`, or only validate a system that does not learn."""
        return (fitting.fit if run.settings.system.learns else fitting.only_validate)(self, run)

    def loss(self, batch: Any) -> Tensor:
        raise NotImplementedError

    def made_up_batch(self, frames: int) -> Any:
        """Return two labelled sequences with a rest, on which a user's model is tried."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        """Return what else seems wrong with a user's model, when it is tried."""
        return []

    def size(self) -> int:
        """Count the numbers that it learns."""
        return count_parameters(self)

    def temporal_size(self) -> int:
        """Count those that are not in a front end that all modules share."""
        return count_parameters(self.stage) if self.stage else self.size()


def build_system(settings: BaseRunSettings) -> Any:
    return settings.system.load()(only_what_is_read(settings))


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())
