"""The best word sequence through a graph, and its errors."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.crf import viterbi
from dcrf_bench.tasks.speech.graph import NO_WORD, StateGraph
from dcrf_bench.tasks.speech.settings import DecodingSettings
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.tasks.speech.systems.recogniser import Recogniser

EDITS = {"replace": "substitutions", "delete": "deletions", "insert": "insertions"}


class Weights(NamedTuple):
    lm_weight: float
    word_penalty: float


class Decoder:
    """A decoder scores some utterances once, to decode them in several ways."""

    @torch.no_grad()
    def __init__(self, system: Recogniser, utterances: Sequence[Utterance]) -> None:
        self.system, self.utterances = system, utterances
        self.scores = [system.scores(utterance) for utterance in utterances]

    def paths(self, graph: StateGraph, weights: Weights) -> Iterator[Tensor]:
        """Yield each utterance's best path. The search is exact, and prunes nothing."""
        chain = graph.chain(self.system.stay, *weights)
        for scores in self.scores:
            yield viterbi(scores.index_select(1, graph.tied_states)[None], **chain)[0]

    def words(self, graph: StateGraph, path: Tensor) -> list[str]:
        ended = graph.words[path.unique_consecutive()].tolist()
        return [self.system.compiler.words[word] for word in ended if word != NO_WORD]

    def error_rate(self, graph: StateGraph, weights: Weights) -> float:
        recognised = (self.words(graph, path) for path in self.paths(graph, weights))
        said = [utterance.words for utterance in self.utterances]
        errors = sum(
            sum(count_errors(*pair).values()) for pair in zip(said, recognised, strict=True)
        )
        return errors / sum(map(len, said))

    def best_weights(
        self, graph: StateGraph, lm_weights: Sequence[float], penalties: Sequence[float]
    ) -> tuple[Weights, float]:
        """Return the weights with the least word error rate, and that rate. The first wins ties."""
        grid = (Weights(weight, penalty) for penalty, weight in product(penalties, lm_weights))
        return min(((each, self.error_rate(graph, each)) for each in grid), key=lambda x: x[1])

    def validate(self, settings: DecodingSettings) -> tuple[Weights, float]:
        """Run the short search of weights by which epochs and trials are chosen."""
        graph = self.system.decoding_graph("arpa")
        return self.best_weights(graph, settings.lm_weights, settings.word_penalties[:1])


def count_errors(said: Sequence[str], recognised: Sequence[str]) -> dict[str, int]:
    """Count the fewest edits that turn one list of words into the other.

    >>> count_errors("a b c d e f".split(), "b c x e f g".split())
    {'substitutions': 1, 'deletions': 1, 'insertions': 1}
    """
    from rapidfuzz.distance import Levenshtein  # of the extra `speech`

    edits = Counter(edit.tag for edit in Levenshtein.editops(said, recognised))
    return {name: edits[tag] for tag, name in EDITS.items()}
