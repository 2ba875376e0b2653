"""Sequence training of the DNN-HMM, over every path of a graph and with no lattices.

That graph has a unigram of the training transcripts, so that each of them is a path in it.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar

from pydantic import Field
from torch import Tensor

from dcrf_bench.crf import soft_score, soft_viterbi
from dcrf_bench.settings.fields import Count, Number, Positive, Settings
from dcrf_bench.tasks.speech.graph import StateGraph
from dcrf_bench.tasks.speech.ngrams import END
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.tasks.speech.systems.dnn import Dnn, cross_entropy
from dcrf_bench.training.progress import Progress, TrainingRun

SEED_OFFSET = 2**32  # or it would hear again the batches that its first training began with


class SequenceSettings(Settings):
    epochs: Count = 3
    """Length of sequence training. Each epoch is validated."""
    lr: Positive = 0.0002
    """Adam's learning rate for it."""
    lm_weight: Positive = 6.0
    """The unigram's weight. It is the temperature too, so that wrong paths keep some chance."""
    frame_loss_weight: Annotated[Number, Field(ge=0)] = 0.02
    """The weight of the cross-entropy that is kept beside it, against overfitting."""


class SequenceTrained(Dnn):
    sections: ClassVar = Dnn.sections | {"sequence": SequenceSettings}
    starts_from = "dnn"

    @property
    def own(self) -> SequenceSettings:
        return self.settings.section(SequenceSettings)

    def start_from(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict(weights)
        self._align = self.eval().align

    def count_priors(self) -> None:
        """Those of its first training stay."""

    def fit(self, run: TrainingRun) -> Progress:
        loop = {"lr": self.own.lr, "epochs": self.own.epochs, "validate_every": 1}
        training = run.settings.training.model_copy(update=loop)
        settings = run.settings.model_copy(update={"training": training})
        return super().fit(replace(run, settings=settings, seed=run.seed + SEED_OFFSET))

    def loss(self, batch: list[Utterance]) -> Tensor:
        log_posteriors, graph = self(batch)[0], self.decoding_graph("unigram")
        scores = (log_posteriors - self.log_priors).cpu()
        pairs = zip(scores, batch, strict=True)
        total = sum(self.sequence_loss(own[None, : len(each)], each, graph) for own, each in pairs)
        of_frames = cross_entropy(log_posteriors, self.labels(batch)[0]).cpu()
        return total / sum(map(len, batch)) + self.own.frame_loss_weight * of_frames

    def sequence_loss(self, scores: Tensor, utterance: Utterance, graph: StateGraph) -> Tensor:
        raise NotImplementedError

    def through(self, graph: StateGraph, scores: Tensor) -> dict[str, Any]:
        """The layer's arguments. The language model then counts once, and all else is scaled."""
        weight, of_states = self.own.lm_weight, scores.index_select(2, graph.tied_states)
        return graph.chain(self.stay, weight) | {"scores": of_states, "gamma": weight}


class DnnMmi(SequenceTrained):
    def sequence_loss(self, scores: Tensor, utterance: Utterance, graph: StateGraph) -> Tensor:
        """Less the log probability of the transcript, among all word sequences."""
        every, right = (
            soft_score(**self.through(each, scores))[0] / self.own.lm_weight
            for each in (graph, self.transcript_graph(utterance.words))
        )
        return every - right - sum(self._of_words[word] for word in (*utterance.words, END))

    @cached_property
    def _of_words(self) -> dict[str, float]:
        return {words[0]: math.log(10) * log10 for words, log10, _ in self.ngrams("unigram")}


class DnnSmbr(SequenceTrained):
    def sequence_loss(self, scores: Tensor, utterance: Utterance, graph: StateGraph) -> Tensor:
        """The expected number of frames in which a path has the wrong tied state."""
        theta = soft_viterbi(**self.through(graph, scores))
        return (theta[0] * (self.alignments[utterance][0][:, None] != graph.tied_states)).sum()
