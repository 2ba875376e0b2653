"""Sequence training of the DNN-HMM, over every path of a graph and with no lattices.

That graph has a unigram of the training transcripts, so that each of them is a path in it.
"""

import math
from functools import cached_property

from torch import Tensor

from dcrf_bench.tasks.speech.graph import StateGraph
from dcrf_bench.tasks.speech.ngrams import END
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.tasks.speech.systems.dnn import Dnn, cross_entropy
from dcrf_bench.temporal.chain import ChainBatch
from dcrf_bench.training.fitting import fine_tuning
from dcrf_bench.training.progress import Progress, TrainingRun


class SequenceTrained(Dnn):
    def start_from(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict(weights)
        self._align = self.eval().align

    def count_priors(self) -> None:
        """Keep the priors of its first training."""

    def fit(self, run: TrainingRun) -> Progress:
        own = self.settings.sequence
        return super().fit(fine_tuning(run, lr=own.lr, epochs=own.epochs, validate_every=1))

    def loss(self, batch: list[Utterance]) -> Tensor:
        log_posteriors, graph = self(batch), self.decoding_graph("unigram")
        scores = (log_posteriors - self.log_priors).cpu()
        pairs = zip(scores, batch, strict=True)
        total = sum(self.sequence_loss(own[None, : len(each)], each, graph) for own, each in pairs)
        of_frames = cross_entropy(log_posteriors, self.labels(batch)[0]).cpu()
        return total / sum(map(len, batch)) + self.settings.sequence.frame_loss_weight * of_frames

    def sequence_loss(self, scores: Tensor, utterance: Utterance, graph: StateGraph) -> Tensor:
        raise NotImplementedError

    def through(self, graph: StateGraph, scores: Tensor) -> ChainBatch:
        """Return the graph as a chain, in which all but the language model is scaled down."""
        weight, of_states = (
            self.settings.sequence.lm_weight,
            scores.index_select(2, graph.tied_states),
        )
        return ChainBatch(of_states, gamma=weight, **graph.chain(self.stay, weight))


class DnnMmi(SequenceTrained):
    def sequence_loss(self, scores: Tensor, utterance: Utterance, graph: StateGraph) -> Tensor:
        """Return the negative log probability of the transcript, among all word sequences."""
        right = self.through(self.transcript_graph(utterance.words), scores)
        of_words = sum(self._of_words[word] for word in (*utterance.words, END))
        return self.through(graph, scores).mmi_loss(right) - of_words

    @cached_property
    def _of_words(self) -> dict[str, float]:
        return {words[0]: math.log(10) * log10 for words, log10, _ in self.ngrams("unigram")}


class DnnSmbr(SequenceTrained):
    def sequence_loss(self, scores: Tensor, utterance: Utterance, graph: StateGraph) -> Tensor:
        """Return the expected number of frames in which a path has the wrong tied state."""
        wrong = self.alignments[utterance][0][:, None] != graph.tied_states
        return self.through(graph, scores).smbr_loss(wrong)
