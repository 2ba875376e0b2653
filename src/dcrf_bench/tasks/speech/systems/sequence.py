"""Sequence training of the DNN-HMM, over every path of a graph and with no lattices.

That graph has a unigram of the training transcripts, so that each of them is a path in it.
"""

import math
from functools import cached_property

import torch
from torch import Tensor

from dcrf_bench.tasks.speech.graph import side_by_side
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
        log_posteriors = self(batch)
        total = self.sequence_loss((log_posteriors - self.log_priors).cpu(), batch)
        of_frames = cross_entropy(log_posteriors, self.labels(batch)[0]).cpu()
        return total / sum(map(len, batch)) + self.settings.sequence.frame_loss_weight * of_frames

    def sequence_loss(self, scores: Tensor, batch: list[Utterance]) -> Tensor:
        """Return the loss summed over the batch, given scores as (batch, frames, tied states)."""
        raise NotImplementedError

    def every_path(self, scores: Tensor, batch: list[Utterance]) -> ChainBatch:
        """Return the graph as a chain, in which all but the language model is scaled down."""
        graph, weight = self.decoding_graph("unigram"), self.settings.sequence.lm_weight
        of_states = scores.gather(2, graph.tied_states.expand(*scores.shape[:2], -1))
        lengths = torch.tensor([*map(len, batch)])
        return ChainBatch(
            of_states, gamma=weight, lengths=lengths, **graph.chain(self.stay, weight)
        )


class DnnMmi(SequenceTrained):
    def sequence_loss(self, scores: Tensor, batch: list[Utterance]) -> Tensor:
        """Return the negative log probability of the transcripts, among all word sequences."""
        graphs = [self.transcript_graph(each.words) for each in batch]
        of_states = [
            own[: len(each)].index_select(1, graph.tied_states)
            for own, each, graph in zip(scores, batch, graphs, strict=True)
        ]
        right = side_by_side(graphs, of_states, self.stay, self.settings.sequence.lm_weight)
        of_words = sum(self._of_words[word] for each in batch for word in (*each.words, END))
        return self.every_path(scores, batch).mmi_loss(right) - of_words

    @cached_property
    def _of_words(self) -> dict[str, float]:
        return {words[0]: math.log(10) * log10 for words, log10, _ in self.ngrams("unigram")}


class DnnSmbr(SequenceTrained):
    def sequence_loss(self, scores: Tensor, batch: list[Utterance]) -> Tensor:
        """Return the expected number of frames in which a path has the wrong tied state."""
        wrong = self.labels(batch)[0].cpu()[..., None] != self.decoding_graph("unigram").tied_states
        return self.every_path(scores, batch).smbr_loss(wrong)
