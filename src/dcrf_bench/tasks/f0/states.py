"""From pitches to a network's states, and back."""

import torch
from torch import Tensor

from dcrf_bench.tasks.f0.grid import STEPS, PitchRange
from dcrf_bench.tasks.f0.system import Lines

SPREAD = 0.6  # of a label over the states beside it
REACH = 2  # states to each side of a peak that count in its mean
FLOOR = 1e-5  # of a probability, so that one wrong label cannot outweigh a batch


def nearest_states(midi: Tensor, compass: PitchRange) -> Tensor:
    nearest = (STEPS * (midi - compass.first)).round().clamp(0, compass.pitches - 1)
    return torch.where(midi > 0, nearest, compass.pitches).long()


def cross_entropy(probabilities: Tensor, midi: Tensor, compass: PitchRange) -> Tensor:
    """Each label is a narrow bell, whose mean is the exact pitch. One out of range is left out."""
    sung, states = (midi > 0)[..., None], torch.arange(compass.pitches, device=midi.device)
    apart = (states - STEPS * (midi[..., None] - compass.first)) / SPREAD
    bell = (-0.5 * apart**2).clamp(min=-30).softmax(dim=-1)
    inside = apart.abs().amin(dim=-1, keepdim=True) < 2
    targets = torch.cat([bell * (sung & inside), ~sung], dim=-1)
    return -((probabilities + FLOOR).log() * targets).sum(dim=-1).mean()


def read_lines(probabilities: Tensor, compass: PitchRange, path: Tensor | None = None) -> Lines:
    """From (voices, frames, states): the mean pitch around each peak, or around a path's state."""
    rest = compass.pitches
    peaks, voicing = probabilities[..., :rest].argmax(dim=-1), 1 - probabilities[..., rest]
    if path is not None:
        peaks, voicing = torch.where(path < rest, path, peaks), (path < rest).float()
    near = peaks[..., None] + torch.arange(-REACH, REACH + 1, device=peaks.device)
    inside = near.clamp(0, rest - 1)
    weights = (probabilities.gather(-1, inside) + 1e-30) * (near == inside)
    midi = compass.first + (weights * near).sum(dim=-1) / weights.sum(dim=-1) / STEPS
    shares = voicing.clamp(0, 1), weights.sum(dim=-1).clamp(max=1)
    return Lines(*(values.cpu().numpy() for values in (midi, *shares)))
