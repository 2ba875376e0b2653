"""The front end that all modules share: a score for each pitch, and for a rest."""

import torch
from torch import Tensor, nn

from dcrf_bench.crf import DCRF, soft_viterbi
from dcrf_bench.tasks.f0.ensemble.settings import FEWEST_VOICES, MOST_VOICES
from dcrf_bench.tasks.f0.ensemble.voices import places_of_voices, without_echoes
from dcrf_bench.tasks.f0.grid import STEPS, PitchRange
from dcrf_bench.tasks.f0.layers import (
    Harmonics,
    Nearby,
    Phrases,
    for_every_semitone,
    pointwise,
    strongest,
    with_onsets,
)
from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.f0.settings import TrackerSettings
from dcrf_bench.tasks.f0.spectrum import views
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD
from dcrf_bench.temporal.dcrf import with_rest

RANGE = PitchRange(33, 93)  # A1 to A6
CONTEXT = 15  # frames to each side that can move a score
# Which of the outputs for the top, second, third and bottom voice an ensemble uses.
OUTPUTS = {1: [0], 2: [0, 3], 3: [0, 1, 3], 4: [0, 1, 2, 3]}
LEAST = 1e-7  # of a probability
CROSSING, UNISON, BESIDE_A_REST = -4.0, -2.0, -1.0  # first scores of two neighbouring voices


class Across(nn.Module):
    """This layer adds to each semitone what all others hold, weighed by their interval to it."""

    def __init__(self, units: int, kinds: int = 8) -> None:
        super().__init__()
        self.narrow, self.wide = pointwise(units, kinds), pointwise(kinds, units)
        intervals = torch.arange(1 - RANGE.semitones, RANGE.semitones)
        start = 0.05 * torch.randn(kinds, len(intervals))
        # Two kinds begin by counting what lies above and below, which tells a voice its place.
        start[0], start[1] = 0.2 * (intervals > 0), 0.2 * (intervals < 0)
        self.intervals = nn.Parameter(start)

    def forward(self, hidden: Tensor) -> Tensor:
        matrices = self.intervals.unfold(1, RANGE.semitones, 1).flip(1)
        found = (2 * self.narrow(hidden) - 2).sigmoid().contiguous() @ matrices
        return self.wide(found.contiguous(memory_format=torch.channels_last)).add_(hidden)


class VoiceFrontEnd(nn.Module):
    def __init__(self, model: TrackerSettings) -> None:
        super().__init__()
        units = model.units
        self.before = nn.Sequential(
            Harmonics(units, RANGE), Nearby(units, 1), Across(units), Nearby(units, 2)
        )
        self.phrases = Phrases(units, model.phrase_units) if model.phrase_units else None
        self.count = nn.Parameter(torch.zeros(len(OUTPUTS), units, 1))
        self.scene = nn.Sequential(
            nn.Conv1d(units + 1, units, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(units, units, 3, padding=4, dilation=4),
        )
        self.after = nn.Sequential(Nearby(units, 4), Across(units), Nearby(units, 1))
        self.pitches = nn.Linear(units, len(OUTPUTS) * STEPS)
        self.rests = nn.Conv1d(2 * units, len(OUTPUTS), 1)
        self.onsets = nn.Linear(units, 1) if model.onsets else None
        rise = torch.arange(1 - RANGE.pitches, RANGE.pitches)
        start = torch.where(rise.abs() < STEPS, UNISON, CROSSING * (rise > 0))
        self.order = DCRF(RANGE.pitches, toeplitz=True, initial=start)

    def forward(self, power: Tensor, voices: int) -> Tensor:
        """Map `spectrum.powers` to (batch * voices, frames, states), with any onsets after them."""
        spectra, levels = views(power)
        hidden = self.before(spectra)
        hidden = self.phrases(hidden, spectra) if self.phrases else hidden
        scene = self.scene(torch.cat([strongest(hidden), levels[:, None]], dim=1))
        hidden = self.after(
            (hidden + for_every_semitone(scene + self.count[voices - 1].to(scene))).relu_()
        )
        pitches = self.pitches(hidden.permute(0, 2, 3, 1)).unflatten(-1, (-1, STEPS))
        rests = self.rests(torch.cat([scene, strongest(hidden)], dim=1)).mT[..., None]
        scores = 2 * torch.cat([pitches.transpose(2, 3).flatten(3), rests], dim=-1)
        scores = self._in_order(scores[:, :, OUTPUTS[voices]].float()).transpose(1, 2)
        if self.onsets:
            scores = with_onsets(
                scores, 2 * self.onsets(hidden.permute(0, 2, 3, 1))[:, None, ..., 0]
            )
        return scores.flatten(0, 1)

    def _in_order(self, scores: Tensor) -> Tensor:
        """Run an exact chain from the top voice to the bottom, in each frame."""
        intervals = with_rest(self.order.transitions, BESIDE_A_REST)
        return (soft_viterbi(scores.flatten(0, 1), intervals) + LEAST).log().view(scores.shape)


class VoiceNetwork(NetworkTracker):
    built_in, context, outputs, pitch_range = VoiceFrontEnd, CONTEXT, OUTPUTS, RANGE
    voices = range(FEWEST_VOICES, MOST_VOICES + 1)

    def in_voices(self, tracks: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        if not self.settings.model.by_height:
            return tracks
        midi, voicing, *others = tracks
        sounding = without_echoes(midi, voicing >= USUAL_THRESHOLD, others[0])
        places = places_of_voices(midi, sounding)
        return tuple(each.gather(0, places) for each in (midi, voicing * sounding, *others))
