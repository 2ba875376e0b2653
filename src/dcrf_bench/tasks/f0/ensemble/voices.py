"""Gives each frame's pitches to voices, by the best path through the sets of voices that sound."""

import torch
from torch import Tensor
from torch.nn import functional

from dcrf_bench.crf import viterbi
from dcrf_bench.tasks.f0.grid import FRAME_RATE

HIGHEST, LOWEST = 71, 50  # the usual mean pitches of the outer voices
AROUND = 10 * FRAME_RATE  # frames to each side in which a voice's own mean pitch is found
REGISTER_COST = 0.0005  # of each frame, for a squared semitone from that mean
FARTHEST_MOVE, ENTRY_COST = 12, 12  # a move costs its semitones; a voice's entry or exit this
SAME_PITCH, UNISON = 0.6, 1.3  # semitones; and how many voices must be expected on it
STEADY = 2  # frames to each side that have as many pitches as a steady one
NEW = 3  # the cost of a voice that is not in the steady chord
IMPOSSIBLE = 1e4


def without_echoes(midi: Tensor, sounding: Tensor, confidence: Tensor) -> Tensor:
    """Return which rows sound, if two share a pitch only where both are sure of it.

    Where the number of pitches is in doubt, one pitch can be the likeliest in two rows.
    """
    alike = ((midi[:, None] - midi).abs() < SAME_PITCH) & sounding[:, None] & sounding
    expected = _running_mean((alike * confidence).sum(dim=1), 5)
    rows = torch.arange(len(midi), device=midi.device)
    echo = (alike & (rows[:, None] > rows)[..., None]).any(dim=1)
    return sounding & ~(echo & (expected < UNISON))


def places_of_voices(midi: Tensor, sounding: Tensor) -> Tensor:
    """Return the row that each voice takes in each frame. All are (voices, frames).

    The rows hold the pitches by height. Voices keep that order, so only their rests are chosen.
    """
    voices = len(midi)
    bits = [[number >> voice & 1 for voice in range(voices)] for number in range(2**voices)]
    members = torch.tensor(bits, device=midi.device)
    rows = functional.one_hot(_ranks(sounding.T.long()), voices).argmax(dim=1)  # by their rank
    places = rows[:, _ranks(members)]  # (frames, sets, voices)
    pitches = midi.T.gather(1, places.flatten(1)).view(places.shape) * members
    counts, registers = sounding.sum(dim=0), _registers(midi, sounding).T[:, None]
    impossible = IMPOSSIBLE * (members.sum(dim=1) != counts[:, None])
    scores = -REGISTER_COST * ((pitches - registers).square() * members).sum(dim=-1) - impossible
    # Through a breath, and while the number of pitches changes, the last steady chord stands.
    usual = _running_mean(counts.float()[None], STEADY)[0]
    held = _last_true((counts > 0) & ((counts - usual).abs() < 0.01))
    chords = pitches[held]
    moves = (chords[:-1, :, None] - chords[1:, None]).abs().clamp(max=FARTHEST_MOVE)
    costs = torch.where(members[:, None] == members, moves, ENTRY_COST).sum(dim=-1)
    steady = viterbi(scores[held][None], -costs[None])[0]
    # Each frame then takes the set that is nearest to its steady chord.
    chord = chords.gather(1, steady[:, None, None].expand(-1, 1, voices))
    apart = torch.where(chord > 0, (pitches - chord).abs(), (pitches - registers).abs() / 2 + NEW)
    path = ((apart * members).sum(dim=-1) + impossible).argmin(dim=1)
    return places.gather(1, path[:, None, None].expand(-1, 1, voices))[:, 0].T


def _ranks(chosen: Tensor) -> Tensor:
    """Number the chosen ones of each row from 0, and then the others."""
    after = chosen.sum(dim=1, keepdim=True) + (1 - chosen).cumsum(dim=1)
    return torch.where(chosen > 0, chosen.cumsum(dim=1), after) - 1


def _registers(midi: Tensor, sounding: Tensor) -> Tensor:
    """Return each voice's mean pitch in the nearby frames where all sound, or its usual one."""
    whole = sounding.all(dim=0, keepdim=True).float()
    means = _running_mean(torch.cat([whole, whole * midi]), AROUND)
    usual = torch.linspace(HIGHEST, LOWEST, len(midi), device=midi.device)[:, None]
    return (means[1:] + 0.02 * usual) / (means[:1] + 0.02)


def _running_mean(rows: Tensor, reach: int) -> Tensor:
    return functional.avg_pool1d(rows[None], 2 * reach + 1, 1, reach, count_include_pad=False)[0]


def _last_true(marks: Tensor) -> Tensor:
    """Return for each frame the latest one that is marked, or frame 0."""
    counts, frames = marks.long().cumsum(dim=0), torch.arange(marks.shape[0], device=marks.device)
    marked = functional.pad(0 * frames, (0, 1)).scatter(0, counts * marks, frames * marks)
    return marked[counts]
