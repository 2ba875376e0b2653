"""`dcrf_streams`: follow the upper and the lower voice, and answer with the louder of the two."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from dcrf_bench.crf import DCRF
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import Batch, interferer_classes, target_is_upper
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem
from dcrf_bench.tasks.louder_voice.systems.stream_parts import Gate, VoiceScores, totals
from dcrf_bench.temporal.layers import linear, read_both_ways

FLOOR = 1e-6
# A segment's frames count as this many independent ones when they are weighed against the gate.
EVIDENCE = 10.0
MOVE_COST, COST_PER_SEMITONE, WIDEST_LEAP = 4.0, 0.15, 24  # where the transitions start


class Tracked(NamedTuple):
    streams: list[Tensor]  # each (batch, frames, semitones), the upper first
    energies: Tensor | None  # (2, batch, frames); None with one stream


class Streams(PitchClassSystem):
    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        features, own = settings.features, settings.streams
        harmonic, seconds = own.start == "harmonic", settings.evaluation.gate_seconds
        self.supervision = own.supervision
        self.window = None if seconds is None else round(seconds * features.frame_rate)
        self.scores = VoiceScores(features, own.count, harmonic)
        self.tracker = TRACKERS[own.tracker](settings, own.count, self.scores.states)
        self.gate = Gate(features, harmonic) if own.count == 2 else None

    def track(self, spectra: Tensor, lengths: Tensor | None = None) -> Tracked:
        streams = self.tracker(self.scores(spectra), lengths)
        return Tracked(streams, self.gate.energies(spectra, streams) if self.gate else None)

    def forward(self, spectra: Tensor, lengths: Tensor | None = None) -> Tensor:
        streams, energies = self.track(spectra, lengths)
        if self.gate is None or energies is None:
            return _log_classes(streams[0])
        upper_share = self.gate(totals(energies, self.window)).sigmoid()[..., None]
        return _log_classes(torch.lerp(streams[1], streams[0], upper_share))

    def loss(self, batch: Batch) -> Tensor:
        """Let one stream explain a whole segment, which is what makes the two take sides."""
        streams, energies = self.track(batch.spectra, batch.lengths)
        if self.gate is None or energies is None:
            return _segment_losses(streams[0], batch.classes).mean()
        odds = self.gate(totals(energies))[:, 0]
        misfits = torch.stack([_segment_losses(stream, batch.classes) for stream in streams])
        by_side = torch.stack([logsigmoid(odds), logsigmoid(-odds)]) - EVIDENCE * misfits
        if self.supervision == "target":
            return -by_side.logsumexp(dim=0).mean() / EVIDENCE
        upper = target_is_upper(batch)
        losses = -torch.where(upper, by_side[0], by_side[1]) / EVIDENCE
        if self.supervision == "both_voices":
            other = torch.where(upper[:, None, None], streams[1], streams[0])
            losses = losses + _segment_losses(other, interferer_classes(batch))
        return losses.mean()


def _log_classes(stream: Tensor) -> Tensor:
    """Sum the probabilities over octaves. State 0 is a C."""
    octaves = nn.functional.pad(stream, (0, -stream.shape[-1] % 12)).unflatten(-1, (-1, 12))
    return (octaves.sum(dim=-2) + FLOOR).log()


def _segment_losses(stream: Tensor, classes: Tensor) -> Tensor:
    """Return each segment's mean cross-entropy over its active frames."""
    frames = nn.functional.nll_loss(
        _log_classes(stream).mT, classes, ignore_index=INACTIVE, reduction="none"
    )
    return frames.sum(dim=1) / (classes != INACTIVE).sum(dim=1).clamp(min=1)


class CrfStreams(nn.Module):
    def __init__(self, settings: RunSettings, voices: int, states: int) -> None:
        super().__init__()
        moves = torch.arange(1 - states, states).abs()
        start = -MOVE_COST * (moves > 0) - COST_PER_SEMITONE * moves.clamp(max=WIDEST_LEAP)
        self.layers = nn.ModuleList(
            DCRF(states, gamma=settings.gamma, toeplitz=True, initial=start) for _ in range(voices)
        )

    def forward(self, scores: list[Tensor], lengths: Tensor | None) -> list[Tensor]:
        return [layer(voice, lengths) for layer, voice in zip(self.layers, scores, strict=True)]


class FrameTracker(nn.Module):
    def __init__(self, settings: RunSettings, voices: int, states: int) -> None:
        super().__init__()

    def forward(self, scores: list[Tensor], lengths: Tensor | None) -> list[Tensor]:
        return [voice.softmax(dim=-1) for voice in scores]


class LstmStreams(nn.Module):
    """The LSTM only corrects the scores, so that a state stays a pitch for the gate."""

    def __init__(self, settings: RunSettings, voices: int, states: int) -> None:
        super().__init__()
        units = settings.model.lstm_units
        self.lstm = nn.LSTM(voices * states, units, batch_first=True, bidirectional=True)
        self.output = nn.Parameter(torch.zeros(voices * states, 2 * units))

    def forward(self, scores: list[Tensor], lengths: Tensor | None) -> list[Tensor]:
        inputs = torch.cat([voice.softmax(dim=-1) for voice in scores], dim=-1)
        corrections = linear(read_both_ways(self.lstm, inputs, lengths), self.output)
        parts = zip(scores, corrections.chunk(len(scores), dim=-1), strict=True)
        return [(voice + correction).softmax(dim=-1) for voice, correction in parts]


TRACKERS = {"crf": CrfStreams, "none": FrameTracker, "bilstm": LstmStreams}
