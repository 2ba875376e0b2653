"""From a grammar, a lexicon and tied states to one graph: Kaldi's H ∘ C ∘ L ∘ G, by kaldifst.

A word's last phone carries the word's number. So homophones need no symbols to tell them apart,
and the result is an acceptor whose words can be read off its states.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from dcrf_bench.tasks.speech.grammar import BACK_OFF, EPSILON, FIRST_LABEL, grammar_text
from dcrf_bench.tasks.speech.graph import NO_WORD, FstArc, Meaning, StateGraph
from dcrf_bench.tasks.speech.ngrams import Ngram

SILENCE, POSITIONS = 0, 3  # its phone; the states of each phone
_EXACTLY = 1e-6
_TIE_BREAK = 0.01  # the cost of a homophone, for each that the lexicon lists before it
Fst = Any


class Compiler:
    def __init__(self, lexicon: Mapping[str, Sequence[Sequence[str]]]) -> None:
        import kaldifst  # of the extra `speech`, which the settings ask for by name

        self.fst = kaldifst
        self.words = list(lexicon)
        phones = {phone for ways in lexicon.values() for way in ways for phone in way}
        self.phones = ["(silence)", *sorted(phones)]
        self._word_labels = {word: label for label, word in enumerate(lexicon, FIRST_LABEL)}
        self._phone_labels: dict[tuple[int, int], int] = {}
        self._lexicon = self._of_lexicon(lexicon)
        self._phone_of = {label: pair for pair, label in self._phone_labels.items()}

    def of_transcript(self, words: Sequence[str], tying: np.ndarray) -> StateGraph:
        """Build the graph of every way to say these words, with any silence between them."""
        labels = (self._word_labels[word] for word in words)
        arcs = [(place, place + 1, label, label, 0) for place, label in enumerate(labels)]
        return self._graph(self._fst(arcs, {len(arcs): 0}), tying)

    def of_ngrams(self, ngrams: Sequence[Ngram], tying: np.ndarray) -> StateGraph:
        return self._graph(self.fst.compile(grammar_text(ngrams, self.words)), tying)

    def _of_lexicon(self, lexicon: Mapping[str, Sequence[Sequence[str]]]) -> Fst:
        """Build L, from phones to words. Each word leaves state 0 and returns to it."""
        arcs = [(0, 0, _label(self._phone_labels, (SILENCE, NO_WORD)), EPSILON, 0.0)]
        arcs.append((0, 0, BACK_OFF, BACK_OFF, 0))
        homophones = Counter[tuple[str, ...]]()
        for number, (word, ways) in enumerate(lexicon.items()):
            for way in ways:
                source, output = 0, self._word_labels[word]
                cost = _TIE_BREAK * homophones[tuple(way)]
                homophones[tuple(way)] += 1
                for place, phone in enumerate(way, start=1):
                    target, ends = (0, number) if place == len(way) else (len(arcs), NO_WORD)
                    label = _label(self._phone_labels, (self.phones.index(phone), ends))
                    arcs.append((source, target, label, output, cost))
                    source, output, cost = target, EPSILON, 0
        fst = self._fst(arcs, {0: 0})
        self.fst.arcsort(fst, "olabel")
        return fst

    def _graph(self, grammar: Fst, tying: np.ndarray) -> StateGraph:
        """Compose a grammar's graph. `tying[left, phone, right]` has that triphone's states."""
        phones = self.fst.compose(self._lexicon, grammar)
        self.fst.determinize_star(phones, _EXACTLY)
        triphones, contexts = self.fst.compose_context([BACK_OFF], 3, 1, phones)
        states, meanings = self._with_states(triphones, contexts, tying)
        states = self.fst.determinize(states, _EXACTLY)
        self.fst.minimize_encoded(states, _EXACTLY)
        states = self._without_back_off(states)
        arcs, finals = self._arcs(states), self._finals(states)
        return StateGraph.of_acceptor(arcs, states.start, finals, meanings)

    def _with_states(
        self, triphones: Fst, contexts: list[list[int]], tying: np.ndarray
    ) -> tuple[Fst, dict[int, Meaning]]:
        """Apply H, by which each triphone's arc becomes one for each of its tied states."""
        labels: dict[Meaning, int] = {}
        arcs, spare = [], triphones.num_states
        for source, target, label, cost in self._arcs(triphones):
            if len(contexts[label]) < 3:  # it backs off, or waits for its first right context
                arcs.append((source, target, BACK_OFF, BACK_OFF, cost))
                continue
            (left, _), (phone, word), (right, _) = (
                self._phone_of.get(each, (SILENCE, NO_WORD)) for each in contexts[label]
            )
            way = source, spare, spare + 1, target
            for place, state in enumerate(tying[left, phone, right].tolist()):
                label = _label(labels, (state, phone, word if place == POSITIONS - 1 else NO_WORD))
                arcs.append((way[place], way[place + 1], label, label, 0 if place else cost))
            spare += 2
        meanings = {label: meaning for meaning, label in labels.items()}
        return self._fst(arcs, self._finals(triphones), triphones.start), meanings

    def _without_back_off(self, fst: Fst) -> Fst:
        """Drop the label that kept the histories apart while the graph was made deterministic."""
        arcs = []
        for source, target, label, cost in self._arcs(fst):
            kept = EPSILON if label == BACK_OFF else label
            arcs.append((source, target, kept, kept, cost))
        fst = self._fst(arcs, self._finals(fst), fst.start)
        self.fst.rmepsilon(fst)
        return fst

    def _fst(
        self, arcs: Iterable[Sequence[float]], finals: Mapping[int, float], start: int = 0
    ) -> Fst:
        # In OpenFst's text, the first line names the start.
        lines = [f"{start} inf", *(" ".join(map(str, row)) for row in [*arcs, *finals.items()])]
        return self.fst.compile("\n".join(lines))

    def _arcs(self, fst: Fst) -> Iterator[FstArc]:
        for state in range(fst.num_states):
            for arc in self.fst.ArcIterator(fst, state):
                yield state, arc.nextstate, arc.ilabel, arc.weight.value

    def _finals(self, fst: Fst) -> dict[int, float]:
        costs = ((state, fst.final(state).value) for state in range(fst.num_states))
        return {state: cost for state, cost in costs if cost < np.inf}


def _label(labels: dict[Any, int], meaning: object) -> int:
    return labels.setdefault(meaning, FIRST_LABEL + len(labels))
