"""What every recogniser is: a language, tied states, and a score for each of them in each frame."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from dcrf_bench.tasks.speech import ngrams
from dcrf_bench.tasks.speech.compiling import POSITIONS, Compiler
from dcrf_bench.tasks.speech.graph import StateGraph, side_by_side
from dcrf_bench.tasks.speech.settings import SpeechSettings
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.training.system import System

TOGETHER = 16  # utterances that share a call of the layer
FIRST_STAY = 0.75


class Recogniser(System):
    """Its sizes follow from the data, so it is empty until it is trained or loaded."""

    settings: SpeechSettings
    text: Tensor  # the lexicon, the dataset's n-grams and the training transcripts, as JSON
    tying: Tensor  # (left, phone, right, position): the tied state
    stay: Tensor  # each tied state's probability of lasting another frame

    def build_untied(self, language: dict[str, Any]) -> None:
        """Build it with three states for each phone, whatever its neighbours."""
        text = torch.frombuffer(bytearray(json.dumps(language).encode()), dtype=torch.uint8)
        phones = len(Compiler(language["lexicon"]).phones)
        states = torch.arange(phones * POSITIONS, dtype=torch.int16).view(phones, 1, POSITIONS)
        stay = torch.full((phones * POSITIONS,), FIRST_STAY)
        self.build(text, states.repeat(phones, 1, phones, 1), stay)

    def build(self, text: Tensor, tying: Tensor, stay: Tensor) -> None:
        """Take a language and its states. A subclass also makes its acoustic model here."""
        for name, value in {"text": text, "tying": tying, "stay": stay}.items():
            self.register_buffer(name, value)
        self.language = json.loads(text.cpu().numpy().tobytes())
        said = Counter(word for words in self.language["transcripts"] for word in words)
        # Of homophones that the language model cannot tell apart, the commoner in training wins.
        lexicon = sorted(self.language["lexicon"].items(), key=lambda entry: -said[entry[0]])
        self.compiler, self._tying = Compiler(dict(lexicon)), tying.cpu().numpy()
        self._graphs: dict[str | tuple[str, ...], StateGraph] = {}

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        self.build(*(state_dict[name].clone() for name in ("text", "tying", "stay")))
        return super().load_state_dict(state_dict, *args, **kwargs)

    def scores(self, utterance: Utterance) -> Tensor:
        """Return log-likelihoods but for a constant, as (frames, tied states) on the CPU."""
        raise NotImplementedError

    def graph_scores(self, utterance: Utterance, graph: StateGraph) -> Tensor:
        """Return those of a graph's states, as (frames, states)."""
        return self.scores(utterance)[:, graph.tied_states]

    def transcript_graph(self, words: tuple[str, ...]) -> StateGraph:
        if words not in self._graphs:
            self._graphs[words] = self.compiler.of_transcript(words, self._tying)
        return self._graphs[words]

    def decoding_graph(self, language_model: str) -> StateGraph:
        if language_model not in self._graphs:
            found = self.ngrams(language_model)
            self._graphs[language_model] = self.compiler.of_ngrams(found, self._tying)
        return self._graphs[language_model]

    def ngrams(self, language_model: str) -> Sequence[ngrams.Ngram]:
        given, said = self.language["ngrams"], self.language["transcripts"]
        if language_model == "unigram":
            return ngrams.unigram(said)
        if language_model == "bigram":  # which is not told the words of the test
            return ngrams.bigram(said, (words[0] for words, *_ in given))
        return given

    def in_batches(
        self, utterances: Sequence[Utterance]
    ) -> Iterator[tuple[Sequence[Utterance], list[StateGraph]]]:
        """Yield a few utterances at a time, with the graphs of their transcripts."""
        for first in range(0, len(utterances), TOGETHER):
            batch = utterances[first : first + TOGETHER]
            yield batch, [self.transcript_graph(each.words) for each in batch]

    @torch.no_grad()
    def align(self, utterances: Sequence[Utterance]) -> dict[Utterance, tuple[Tensor, Tensor]]:
        """Return each frame's tied state and phone, on the best path through its transcript."""
        found = {}
        for batch, graphs in self.in_batches(utterances):
            pairs = [*zip(batch, graphs, strict=True)]
            scores = [self.graph_scores(each, graph) for each, graph in pairs]
            paths = side_by_side(graphs, scores, self.stay).decode("viterbi")
            for (each, graph), path in zip(pairs, paths, strict=True):
                found[each] = graph.tied_states[path[: len(each)]], graph.phones[path[: len(each)]]
        return found
