"""A network with no temporal module, on which the other systems build."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from dcrf_bench.tasks.f0 import spectrum
from dcrf_bench.tasks.f0.grid import HOP, PitchRange
from dcrf_bench.tasks.f0.settings import F0Settings
from dcrf_bench.tasks.f0.states import cross_entropy, read_lines
from dcrf_bench.tasks.f0.system import Lines, Segments, Tracker
from dcrf_bench.training.system import count_parameters

PIECE = 2600  # frames that are scored at once, which bounds the memory


class NetworkTracker(Tracker):
    """A task's subclass names the scorer, which gives (batch * voices, frames, states)."""

    reads: ClassVar[tuple[str, ...]] = ("model.units",)
    compass: ClassVar[PitchRange]
    scorer_of: ClassVar[type[nn.Module]]  # built from its units
    context: ClassVar[int]  # frames to each side that can move a score

    def __init__(self, settings: F0Settings) -> None:
        super().__init__()
        self.scorer = self.scorer_of(settings.model.units)

    def forward(self, scores: Tensor) -> Tensor:
        """The temporal module: from each voice's scores to its states' probabilities."""
        return scores.softmax(dim=-1)

    def scores(self, audio: Tensor, voices: int) -> Tensor:
        """From (batch, channels, samples). Powers are added, since samples could cancel."""
        return self.scorer(spectrum.powers(audio).sum(dim=1), voices)

    def batch_scores(self, batch: Segments) -> Tensor:
        return self.scores(batch.audio[:, None], batch.midi.shape[1])

    def loss(self, batch: Segments) -> Tensor:
        return cross_entropy(self(self.batch_scores(batch)), batch.midi.flatten(0, 1), self.compass)

    def follow(self, audio: Tensor, voices: int = 1) -> Lines:
        return read_lines(self(self.track_scores(audio, voices)), self.compass)

    def track_scores(self, audio: Tensor, voices: int) -> Tensor:
        """Of one recording. The pieces' margins leave no trace of the cuts."""
        pieces, margin = [], self.context + spectrum.HEARD
        for first in range(0, 1 + audio.shape[1] // HOP, PIECE):
            start, stop = max(0, first - margin), first + PIECE + margin
            scores = self.scores(audio[None, :, start * HOP : stop * HOP], voices)
            pieces.append(scores[:, first - start :][:, :PIECE])
        return torch.cat(pieces, dim=1)

    def temporal_size(self) -> int:
        return self.size() - count_parameters(self.scorer)
