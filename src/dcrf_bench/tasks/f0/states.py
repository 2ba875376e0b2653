"""From pitches to a network's states, and back. The last state is the rest."""

from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.tasks.f0.grid import STEPS, PitchRange

SPREAD = 0.6  # of a label over the states beside it
REACH = 2  # states to each side of a peak that count in its mean
FLOOR = 1e-5  # of a probability, so that one wrong label cannot outweigh a batch


class PitchLabels(NamedTuple):
    """Exact pitches as labels of the states. One that is out of range teaches nothing."""

    midi: Tensor  # (sequences, frames), and 0 in a rest
    pitch_range: PitchRange

    def cross_entropy(self, probabilities: Tensor) -> Tensor:
        """Take each label as a narrow bell, whose mean is the exact pitch."""
        sung, apart = (self.midi > 0)[..., None], self._states_apart() / SPREAD
        bell = (-0.5 * apart**2).clamp(min=-30).softmax(dim=-1)
        inside = apart.abs().amin(dim=-1, keepdim=True) < 2
        targets = torch.cat([bell * (sung & inside), ~sung], dim=-1)
        return -((probabilities + FLOOR).log() * targets).sum(dim=-1).mean()

    def allowed(self) -> Tensor:
        """Allow the two states around the exact pitch."""
        sung = (self.midi > 0)[..., None]
        allowed = torch.cat([sung & (self._states_apart().abs() < 1), ~sung], dim=-1)
        return allowed | ~allowed.any(dim=-1, keepdim=True)

    def named(self) -> dict[str, Tensor]:
        rest = self.pitch_range.pitches
        nearest = (STEPS * (self.midi - self.pitch_range.first)).round().clamp(0, rest - 1)
        return {"states": torch.where(self.midi > 0, nearest, rest).long(), "midi": self.midi}

    def _states_apart(self) -> Tensor:
        states = torch.arange(self.pitch_range.pitches, device=self.midi.device)
        return states - STEPS * (self.midi[..., None] - self.pitch_range.first)


def read_tracks(
    probabilities: Tensor,
    pitch_range: PitchRange,
    path: Tensor | None = None,
    guesses: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Take the mean pitch around each peak of (voices, frames, states), or around a path.

    Where the path rests, the pitch is taken around `guesses`, or else around the peak. The
    three results are the fields of `PitchTracks`.
    """
    rest = pitch_range.pitches
    peaks = probabilities[..., :rest].argmax(dim=-1) if guesses is None else guesses
    voicing = 1 - probabilities[..., rest]
    if path is not None:
        peaks, voicing = torch.where(path < rest, path, peaks), (path < rest).float()
    near = peaks[..., None] + torch.arange(-REACH, REACH + 1, device=peaks.device)
    inside = near.clamp(0, rest - 1)
    weights = (probabilities.gather(-1, inside) + 1e-30) * (near == inside)
    midi = pitch_range.first + (weights * near).sum(dim=-1) / weights.sum(dim=-1) / STEPS
    return midi, voicing.clamp(0, 1), weights.sum(dim=-1).clamp(max=1)
