"""What training and evaluation ask of every model and baseline."""

from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from torch import Tensor, nn

from dcrf_bench.data.cache import INACTIVE, SongFeatures
from dcrf_bench.data.mixing import Batch
from dcrf_bench.settings.run import RunSettings


class Chain(NamedTuple):
    """A batch as a linear chain, ready for any decoder."""

    scores: Tensor  # (batch, frames, states)
    transitions: Tensor  # (states, states)
    classes: Tensor  # (states,): each state's pitch class
    gamma: float = 1.0


class System(nn.Module):
    """Names a pitch class in each frame.

    By default `forward(spectra, lengths)` gives log-probabilities (batch, frames, 12), which are
    trained by cross-entropy and decoded by their maximum.
    """

    def prepare(self, songs: Sequence[SongFeatures]) -> None:
        """Count what it needs from the training songs, before it is fitted."""

    def loss(self, batch: Batch) -> Tensor:
        return cross_entropy(self(batch.spectra, batch.lengths), batch.classes)

    def predict(self, batch: Batch) -> Tensor:
        """Pitch classes, (batch, frames). A tie goes to the lowest."""
        return self(batch.spectra, batch.lengths).argmax(dim=-1)

    def chain(self, batch: Batch) -> Chain:
        """Only of systems that the catalogue marks `has_chain`."""
        raise NotImplementedError

    def temporal_size(self) -> int:
        """The numbers that it learns, less those of the front end that the paper leaves out."""
        return self.size()

    def size(self) -> int:
        """How many numbers it learns."""
        return count_parameters(self)


def build_system(settings: RunSettings) -> System:
    # By name, so that no system's source counts as part of another's.
    return import_module(settings.system.module).build(settings)


def cross_entropy(log_probabilities: Tensor, labels: Tensor) -> Tensor:
    """The mean over the active frames, and 0 if there are none."""
    total = nn.functional.nll_loss(
        log_probabilities.flatten(0, 1), labels.flatten(), ignore_index=INACTIVE, reduction="sum"
    )
    return total / (labels != INACTIVE).sum().clamp(min=1)


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())
