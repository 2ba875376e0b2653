"""The paper's model: a front end, a temporal module, and pooling to pitch classes."""

from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from dcrf_bench.audio.grid import LOWEST_PITCH
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem, cross_entropy, power_of
from dcrf_bench.temporal.checked import own_front_end
from dcrf_bench.temporal.layers import linear
from dcrf_bench.temporal.stage import NO_LABEL, States, TemporalStage

if TYPE_CHECKING:
    from dcrf_bench.temporal.chain import ChainBatch

# Keeps the loss and its gradient finite where a class gets no probability at all.
FLOOR = 1e-8
LABELS = "states", "classes", "pitches", "bins"


class FrontEnd(nn.Module):
    """This is `Conv1d(1, 1, 2 * bins - 1, padding="same")`, as a much faster Toeplitz product.

    It has no bias: every temporal module ignores or absorbs a constant added to all bins.
    """

    def __init__(self, bins: int) -> None:
        super().__init__()
        taps = 2 * bins - 1
        self.bins = bins
        self.weight = nn.Parameter(torch.empty(taps).uniform_(-(taps**-0.5), taps**-0.5))

    def forward(self, spectra: Tensor, lengths: Tensor | None = None) -> Tensor:
        filters = self.weight.unfold(0, self.bins, 1).flip(0)
        return linear(spectra, filters)


class PitchClassPooling(nn.Module):
    """This takes the maximum over the bins of a semitone and over octaves. Bin 0 is a C."""

    semitones: Tensor  # (bins,): above bin 0
    members: Tensor  # (12, most bins in a class)

    def __init__(self, bins: int, bins_per_semitone: int, centred: bool) -> None:
        super().__init__()
        offset = bins_per_semitone // 2 if centred else 0
        semitones = (torch.arange(bins) + offset) // bins_per_semitone
        self.register_buffer("semitones", semitones, persistent=False)
        groups = [(self.classes == pitch_class).nonzero()[:, 0] for pitch_class in range(12)]
        # The top octave is partial. Repeating a member fills a row and changes no maximum.
        width = max(len(group) for group in groups)
        members = torch.stack([group[torch.arange(width) % len(group)] for group in groups])
        self.register_buffer("members", members, persistent=False)

    @property
    def classes(self) -> Tensor:
        return self.semitones % 12

    def forward(self, salience: Tensor) -> Tensor:
        frames = salience.flatten(0, -2)
        # Finding the winners apart leaves autograd one small gather to differentiate.
        with torch.no_grad():
            grouped = frames.index_select(1, self.members.flatten())
            place = grouped.unflatten(1, self.members.shape).max(dim=2).indices
            winners = self.members.T.gather(0, place)
        return frames.gather(1, winners).unflatten(0, salience.shape[:-1])


class StagedSystem(PitchClassSystem):
    """A system that is trained and decoded through its temporal stage."""

    pools_first = True  # so that the states are the twelve classes

    def inputs(self, batch: Batch) -> Tensor:
        """Return what the stage is given."""
        raise NotImplementedError

    def log_classes(self, probabilities: Tensor) -> Tensor:
        """Turn the stage's output into log-probabilities of the twelve classes."""
        raise NotImplementedError

    @property
    def has_chain(self) -> bool:
        return self.temporal.has_chain

    @property
    def has_decoder(self) -> bool:
        return self.temporal.has_decoder

    def chain(self, batch: Batch) -> "ChainBatch":
        return self.temporal.chain(self.inputs(batch), batch.lengths)

    def log_probabilities(self, batch: Batch) -> Tensor:
        return self.log_classes(self.temporal(self.inputs(batch), batch.lengths))

    def loss(self, batch: Batch) -> Tensor:
        return self.temporal.loss(self.inputs(batch), batch.lengths, ClassLabels(self, batch))

    def predict(self, batch: Batch) -> Tensor:
        inputs = self.inputs(batch)
        if (path := self.temporal.path(inputs, batch.lengths, self.decoder)) is not None:
            return self.state_classes[path]
        return self.log_classes(self.temporal(inputs, batch.lengths)).argmax(dim=-1)


class ClassLabels(NamedTuple):
    """The labels have no octave, but for a user's own loss."""

    system: StagedSystem
    batch: Batch

    def cross_entropy(self, probabilities: Tensor) -> Tensor:
        return cross_entropy(self.system.log_classes(probabilities), self.batch.classes)

    def allowed(self) -> Tensor:
        classes = self.batch.classes[..., None]
        return (classes == self.system.state_classes) | (classes == INACTIVE)

    def named(self) -> dict[str, Tensor]:
        pitches, features = self.batch.pitches, self.system.settings.features
        rests, bins = pitches == INACTIVE, (pitches - LOWEST_PITCH) * features.bins_per_semitone
        labels = {
            "pitches": pitches.masked_fill(rests, NO_LABEL),
            "classes": self.batch.classes.masked_fill(rests, NO_LABEL),
            "bins": bins.masked_fill(rests | (bins < 0) | (bins >= features.bins), NO_LABEL),
        }
        return labels | {"states": labels["classes" if self.system.pools_first else "bins"]}


class Network(StagedSystem):
    """The states are the frequency bins or, with `model.states: classes`, the twelve classes."""

    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        features, model = settings.features, settings.model
        self.pools_first = model.states == "classes"
        bins = features.bins
        self.front_end = own_front_end(settings, bins, bins) or FrontEnd(bins)
        self.temporal = TemporalStage(settings, States(12 if self.pools_first else bins), LABELS)
        self.pooling = PitchClassPooling(
            bins, features.bins_per_semitone, model.pooling_grid == "centred"
        )

    @property
    def state_classes(self) -> Tensor:
        classes = self.pooling.classes
        return classes.unique() if self.pools_first else classes

    def bin_scores(self, batch: Batch) -> Tensor:
        return self.front_end(batch.spectra, batch.lengths)

    def inputs(self, batch: Batch) -> Tensor:
        scores, settings = self.bin_scores(batch), self.settings
        scores = self.pooling(scores) if self.pools_first else scores
        if "model.lstm_context" not in settings.reads or not settings.model.lstm_context:
            return scores
        # Padding has no power, and shares do not depend on the recording's length.
        shares = nn.functional.normalize(power_of(batch.spectra, settings.features).sum(dim=1), p=1)
        context = (settings.features.bins * shares).log1p()[:, None].expand_as(batch.spectra)
        return torch.cat([scores, context], dim=-1)

    def log_classes(self, probabilities: Tensor) -> Tensor:
        pooled = (probabilities if self.pools_first else self.pooling(probabilities)) + FLOOR
        if self.settings.model.renormalise:
            pooled = pooled / pooled.sum(dim=-1, keepdim=True)
        return pooled.log()
