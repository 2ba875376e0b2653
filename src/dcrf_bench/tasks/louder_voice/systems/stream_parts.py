"""The two-stream model's templates over frequency: each voice's scores, and the gate."""

import torch
from torch import Tensor, nn

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.tasks.louder_voice.system import power_of
from dcrf_bench.temporal.layers import linear

UNISON, CROSSED = -4.0, -10.0  # where the scores of these intervals start
UNCLAIMED = 0.02  # energy that fits neither stream's template better than this goes to neither
START_SLOPE = 6.0
# Adam moves every weight at one pace, so a weight that is multiplied by one of these learns faster.
INTERVAL_PACE, TEMPLATE_PACE, SLOPE_PACE = 5.0, 3.0, 2.0


def semitones(features: FeatureSettings) -> int:
    return -(-features.bins // features.bins_per_semitone)


class Template(nn.Module):
    """A template has a weight for each distance from a pitch, and gives (semitones, bins)."""

    def __init__(self, features: FeatureSettings, start: Tensor) -> None:
        super().__init__()
        self.bins, self.step = features.bins, features.bins_per_semitone
        self.weight = nn.Parameter(start)

    def forward(self) -> Tensor:
        return self.weight.unfold(0, self.bins, 1).flip(0)[:: self.step]


def comb(features: FeatureSettings, partials: Tensor, decay: float, width: float = 1.0) -> Tensor:
    """Return peaks of height `partial ** -decay` at these multiples of a pitch.

    `width` is in thirds of a semitone.
    """
    distances = torch.arange(1 - features.bins, features.bins) * 3 / features.bins_per_semitone
    peaks = torch.exp(-0.5 * ((distances[:, None] - 36 * partials.log2()) / width) ** 2)
    return peaks @ partials**-decay


def pitch_evidence(features: FeatureSettings) -> Tensor:
    """Weigh for a pitch's partials, and against those between, which betray the octave below."""
    harmonics, between = torch.arange(1.0, 9), torch.arange(0.5, 6)
    return 0.5 * (comb(features, harmonics, 0.7) - 0.35 * comb(features, between, 0.5))


def log_spectrum(features: FeatureSettings) -> Tensor:
    """Return the log of how a plain tone spreads its energy."""
    return (comb(features, torch.arange(1.0, 17), 1.0, width=1.2) + 1e-3).log()


def noise(features: FeatureSettings) -> Tensor:
    """Return random weights, as the paper's front end starts."""
    taps = 2 * features.bins - 1
    return torch.empty(taps).uniform_(-(taps**-0.5), taps**-0.5)


class VoiceScores(nn.Module):
    """This maps spectra to scores (voices, batch, frames, semitones), the upper voice first.

    In a frame, a pair of pitches scores the evidence for each plus a score for their interval.
    A voice's scores are those of the pairs, with the other voice summed out.
    """

    def __init__(self, features: FeatureSettings, voices: int, harmonic: bool) -> None:
        super().__init__()
        start = pitch_evidence(features) if harmonic else noise(features)
        self.shared = Template(features, start)
        self.own = nn.ModuleList(Template(features, torch.zeros_like(start)) for _ in range(voices))
        self.states = semitones(features)
        intervals = torch.arange(1 - self.states, self.states)
        scores = UNISON * (intervals == 0) + CROSSED * (intervals < 0)
        self.intervals = nn.Parameter(scores / INTERVAL_PACE) if voices == 2 else None

    def forward(self, spectra: Tensor) -> list[Tensor]:
        filters = torch.cat([self.shared() + own() for own in self.own])
        evidence = list(linear(spectra, filters).split(self.states, dim=-1))
        if self.intervals is None:
            return evidence
        upper, lower = evidence
        pairs = (INTERVAL_PACE * self.intervals).exp().unfold(0, self.states, 1).flip(0)
        return [upper + _support(lower, pairs.T), lower + _support(upper, pairs)]


def _support(other_voice: Tensor, pairs: Tensor) -> Tensor:
    return (linear(other_voice.softmax(dim=-1), pairs) + 1e-9).log()


class Gate(nn.Module):
    """The gate tells which of two streams has more energy."""

    def __init__(self, features: FeatureSettings, harmonic: bool) -> None:
        super().__init__()
        self.features = features
        start = log_spectrum(features) if harmonic else noise(features)
        self.templates = nn.ModuleList(Template(features, start / TEMPLATE_PACE) for _ in range(2))
        self.emphasis = nn.Parameter(torch.zeros(semitones(features)))
        self.slope = nn.Parameter(torch.zeros(()))
        self.bias = nn.Parameter(torch.zeros(()))

    def energies(self, spectra: Tensor, streams: list[Tensor]) -> Tensor:
        """Share out each bin's power by the streams' expected spectra, as (2, batch, frames)."""
        emphasis = self.emphasis.repeat_interleave(self.features.bins_per_semitone)
        weights = (TEMPLATE_PACE * emphasis[: self.features.bins]).exp()
        upper, lower = (
            linear(stream, (TEMPLATE_PACE * template()).exp().T)
            for stream, template in zip(streams, self.templates, strict=True)
        )
        power = power_of(spectra, self.features) * weights / (upper + lower + UNCLAIMED)
        return torch.stack([(power * upper).sum(dim=-1), (power * lower).sum(dim=-1)])

    def forward(self, totals: Tensor) -> Tensor:
        """Return the log odds that the upper stream is louder, from summed energies (2, ...)."""
        upper, lower = (totals + 1e-6).log()
        return START_SLOPE * (SLOPE_PACE * self.slope).exp() * (upper - lower + self.bias)


def totals(energies: Tensor, window: int | None = None) -> Tensor:
    """Sum over the recording, as (2, batch, 1), or over so many frames around each frame."""
    if window is None:
        return energies.sum(dim=-1, keepdim=True)
    reach = min(window // 2, energies.shape[-1])
    return nn.functional.avg_pool1d(energies, 2 * reach + 1, 1, reach) * (2 * reach + 1)
