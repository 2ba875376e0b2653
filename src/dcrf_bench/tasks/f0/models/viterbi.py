"""The network with no temporal module, followed by Viterbi over a hand-set band."""

import math
from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor

from dcrf_bench.crf import Band, viterbi
from dcrf_bench.settings.fields import Positive, Settings
from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.settings import F0Settings
from dcrf_bench.tasks.f0.states import read_lines
from dcrf_bench.tasks.f0.system import Lines


class MoveCosts(Settings):
    cost_per_state: Positive = 0.5
    """`none_viterbi`: what a move costs for each third of a semitone."""
    leap_cost: Positive = 6.0
    """The most that a move can cost."""
    rest_cost: Positive = 3.0
    """What it costs to start or end a rest."""
    sounding_bonus: Positive = 1.0
    """Added to each pitch's score, since a note's probability is shared by several states."""


class ViterbiTracker(NetworkTracker):
    sections: ClassVar = {"band": MoveCosts}
    starts_from, learns = "none", False

    def __init__(self, settings: F0Settings) -> None:
        super().__init__(settings)
        self.costs = settings.section(MoveCosts)

    def follow(self, audio: Tensor, voices: int = 1) -> Lines:
        scores, costs, rest = self.track_scores(audio, voices), self.costs, self.compass.pitches
        probabilities, reach = (
            scores.softmax(dim=-1),
            math.ceil(min(costs.leap_cost / costs.cost_per_state, rest)),
        )
        sizes = torch.arange(-reach, reach + 1, device=audio.device).abs()
        moves = Band(-(costs.cost_per_state * sizes).clamp(max=costs.leap_cost), -costs.leap_cost)
        switches = scores.new_full((rest + 1,), -costs.rest_cost)
        switches[rest] = 0
        scores[..., :rest] += costs.sounding_bonus
        path = viterbi(scores, replace(moves, rows=switches[None], columns=switches[:rest, None]))
        # In its rests, the pitch is that of the best path that never rests.
        sung = viterbi(scores[..., :rest], moves)
        lines = read_lines(probabilities, self.compass, torch.where(path < rest, path, sung))
        return lines._replace(voicing=(path < rest).float().cpu().numpy())
