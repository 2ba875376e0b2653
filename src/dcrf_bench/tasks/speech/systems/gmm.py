"""The GMM-HMMs, trained by Baum-Welch: monophones from a flat start, then tied triphones."""

from collections.abc import Sequence
from itertools import product
from typing import cast

import torch
from torch import Tensor

from dcrf_bench.crf import Arcs
from dcrf_bench.tasks.speech.batches import SpeechData
from dcrf_bench.tasks.speech.compiling import POSITIONS, SILENCE
from dcrf_bench.tasks.speech.front_end import MFCCS
from dcrf_bench.tasks.speech.graph import StateGraph, side_by_side
from dcrf_bench.tasks.speech.settings import MonophoneSettings
from dcrf_bench.tasks.speech.speakers import Speaker, Utterance
from dcrf_bench.tasks.speech.systems import tree
from dcrf_bench.tasks.speech.systems.recogniser import FIRST_STAY, Recogniser
from dcrf_bench.training import checkpoints
from dcrf_bench.training.gaussians import Gaussians, moments, statistics_of
from dcrf_bench.training.progress import Progress, TrainingRun

VALIDATE_EVERY = 6
FRAMES_TO_UPDATE, FRAMES_TO_SPLIT = 3, 20  # the fewest, for one Gaussian


class Monophone(Recogniser):
    @property
    def own(self) -> MonophoneSettings:
        return self.settings.monophone

    def prepare(self, speakers: Sequence[Speaker]) -> None:
        said = [words for speaker in speakers for words in speaker.transcripts.values()]
        self.build_untied(speakers[0].language | {"transcripts": said})

    def build(self, text: Tensor, tying: Tensor, stay: Tensor) -> None:
        super().build(text, tying, stay)
        self.gaussians = Gaussians(len(stay), self.own.components, MFCCS).to(stay.device)

    def scores(self, utterance: Utterance) -> Tensor:
        return self.gaussians(utterance.mfccs)[0].T.contiguous().cpu()

    def graph_scores(self, utterance: Utterance, graph: StateGraph) -> Tensor:
        return self._scored(utterance, graph)[-1]  # a transcript uses few of the tied states

    def size(self) -> int:
        return int(self.gaussians.log_weights.isfinite().sum()) * (1 + 2 * MFCCS) + len(self.stay)

    def fit(self, run: TrainingRun) -> Progress:
        (progress, _), own = checkpoints.resume(run, self), self.own
        began = run.clock() - progress.seconds
        for iteration in range(progress.epoch + 1, own.iterations + 1):
            loss, frames = self.reestimate(cast(SpeechData, run.data).utterances)
            progress.epoch = progress.steps = iteration
            if validates := iteration % VALIDATE_EVERY == 0 or iteration == own.iterations:
                progress.validate(self, run, loss)
            grown = min(1, 1.5 * iteration / own.iterations)
            self.gaussians.split((frames // FRAMES_TO_SPLIT).clamp(1, round(own.components**grown)))
            if validates:
                progress.seconds = run.clock() - began
                checkpoints.save(run, self, progress)
                run.report(progress, own.iterations)
        return progress

    def reestimate(self, utterances: Sequence[Utterance]) -> tuple[float, Tensor]:
        """Run one round, and return the loss of a frame before it, and each tied state's frames."""
        statistics = self.gaussians.empty_statistics()
        loops, loss = torch.zeros(len(self.stay)), 0.0
        for batch, graphs in self.in_batches(utterances):
            used, scores, shares, of_states = zip(*map(self._scored, batch, graphs), strict=True)
            chain = side_by_side(graphs, of_states, self.stay)
            weights = [
                arcs.weights.requires_grad_() for arcs in cast(list[Arcs], chain.transitions)
            ]
            total = chain.log_total().sum()
            # The gradients of the log-likelihood are the expected counts of states and of arcs.
            counted = torch.autograd.grad(total, [*scores, *weights])
            for item, graph in enumerate(graphs):
                occupancy, moves = counted[item], counted[len(batch) + item]
                statistics[used[item]] += statistics_of(batch[item].mfccs, shares[item], occupancy)
                loops.index_add_(0, graph.tied_states, moves[: len(graph)])
            loss -= total.item()
        self.gaussians.update(statistics, tree.LEAST_VARIANCE, FRAMES_TO_UPDATE)
        counts = statistics[..., 0].sum(dim=1).float().cpu()
        self.stay.copy_((loops + FIRST_STAY) / (counts + 1))
        return loss / sum(map(len, utterances)), counts

    def _scored(self, utterance: Utterance, graph: StateGraph) -> tuple[Tensor, ...]:
        """Return the tied states in use, their scores and shares, and the graph's own scores."""
        used, places = graph.tied_states.unique(return_inverse=True)
        scores, shares = self.gaussians(utterance.mfccs, used)
        scores = scores.cpu().requires_grad_()
        return used, scores, shares, scores.index_select(0, places).T


class Triphone(Monophone):
    @property
    def own(self) -> MonophoneSettings:
        return self.settings.triphone

    def start_from(self, weights: dict[str, Tensor]) -> None:
        self._monophone = [Monophone(self.settings)]  # in a list, to stay out of its weights
        self._monophone[0].load_state_dict(weights)

    def fit(self, run: TrainingRun) -> Progress:
        began, monophone = run.clock(), self._monophone.pop()
        statistics = context_statistics(monophone, cast(SpeechData, run.data).utterances)
        most = self.settings.triphone.states
        tying, sums = tree.grow(statistics, len(monophone.tying), most)
        self.build(monophone.text, tying, torch.full((len(sums),), FIRST_STAY))
        start = self.gaussians.empty_statistics()
        start[:, 0] = sums
        self.gaussians.update(start, tree.LEAST_VARIANCE, FRAMES_TO_UPDATE)
        tied = run.clock() - began
        progress = Monophone.fit(self.to(run.device), run)
        progress.seconds += tied
        return progress


def context_statistics(monophone: Monophone, utterances: Sequence[Utterance]) -> tree.Statistics:
    """Sum the aligned frames of each state of each triphone."""
    phones = len(monophone.tying)
    sums = torch.zeros(phones * POSITIONS, phones, phones, 1 + 2 * MFCCS, dtype=torch.float64)
    for utterance, (states, _) in monophone.align(utterances).items():
        begins = (states % POSITIONS == 0) & (states != states.roll(1))
        edge, place = torch.tensor([SILENCE]), begins.cumsum(0)
        said = torch.cat([edge, states[begins] // POSITIONS, edge])
        contexts = states, said[place - 1], said[place + 1]
        sums.index_put_(contexts, moments(utterance.mfccs).double(), accumulate=True)
    return dict(zip(product(range(phones), range(POSITIONS)), sums, strict=True))
