"""A compiled graph in the form that the layer takes: scores on states, and `Arcs` between them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from dcrf_bench.crf import Arcs
from dcrf_bench.temporal.chain import ChainBatch

NO_WORD = -1
FstArc = tuple[int, int, int, float]  # source, target, label, cost
Meaning = tuple[int, int, int]  # of a label: its tied state, its phone, and the word that it ends


@dataclass(frozen=True)
class StateGraph:
    """The first arcs are the states' loops. A cost is a negative log probability of words."""

    tied_states: Tensor  # for each state: the model's output that scores it
    phones: Tensor
    words: Tensor  # the word that ends in it, or NO_WORD
    start_costs: Tensor
    end_costs: Tensor
    sources: Tensor
    targets: Tensor
    costs: Tensor

    @classmethod
    def of_acceptor(
        cls,
        arcs: Iterable[FstArc],
        start: int,
        finals: Mapping[int, float],
        meanings: Mapping[int, Meaning],
    ) -> Self:
        """Move an acceptor's labels from arcs to states: one for each label and target."""
        states: dict[tuple[int, int], int] = {}
        onward: dict[int, dict[int, float]] = defaultdict(dict)
        for source, target, label, cost in arcs:
            state = states.setdefault((label, target), len(states))
            onward[source][state] = min(cost, onward[source].get(state, math.inf))
        moves = [(state, state, 0.0) for state in states.values()]
        for (_, target), state in states.items():
            moves += [(state, *move) for move in onward[target].items()]
        tied_states, phones, words = torch.tensor([meanings[label] for label, _ in states]).T
        start_costs = torch.tensor(
            [onward[start].get(state, math.inf) for state in states.values()]
        )
        end_costs = torch.tensor([finals.get(target, math.inf) for _, target in states])
        sources, targets, costs = map(torch.tensor, zip(*moves, strict=True))
        return cls(tied_states, phones, words, start_costs, end_costs, sources, targets, costs)

    def __len__(self) -> int:
        return len(self.tied_states)

    def chain(self, stay: Tensor, lm_weight: float = 1, penalty: float = 0) -> dict[str, Any]:
        """Return the layer's arguments. `stay` is the probability of each tied state's loop."""
        stay = stay.cpu()[self.tied_states]
        leave = (1 - stay).log() - penalty * (self.words != NO_WORD)
        moves = (leave[self.sources] - lm_weight * self.costs)[len(self) :]
        return {
            "transitions": Arcs(self.sources, self.targets, torch.cat([stay.log(), moves])),
            "start": -lm_weight * self.start_costs,
            "end": leave - lm_weight * self.end_costs,
        }


def side_by_side(
    graphs: Sequence[StateGraph], scores: Sequence[Tensor], stay: Tensor, lm_weight: float = 1
) -> ChainBatch:
    """Return a batch in which each item has its own graph, and scores as (frames, its states)."""
    chains, lengths = [graph.chain(stay, lm_weight) for graph in graphs], [*map(len, scores)]
    start, end = (
        pad_sequence([chain[name] for chain in chains], True, -math.inf)
        for name in ("start", "end")
    )
    padded = [
        pad(own, (0, start.shape[1] - own.shape[1], 0, max(lengths) - len(own)), value=-math.inf)
        for own in scores
    ]
    arcs = [chain["transitions"] for chain in chains]
    return ChainBatch(torch.stack(padded), arcs, lm_weight, torch.tensor(lengths), start, end)
