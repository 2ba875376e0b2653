"""The GMM-HMMs, trained by Baum-Welch: monophones from a flat start, then tied triphones."""

import json
import math
from collections.abc import Sequence
from itertools import product
from typing import ClassVar, cast

import torch
from torch import Tensor

from dcrf_bench.crf import soft_score
from dcrf_bench.settings.fields import Count, Settings
from dcrf_bench.tasks.speech.batches import SpeechData
from dcrf_bench.tasks.speech.compiling import POSITIONS, SILENCE, Compiler
from dcrf_bench.tasks.speech.front_end import MFCCS
from dcrf_bench.tasks.speech.speakers import Speaker, Utterance
from dcrf_bench.tasks.speech.systems import tree
from dcrf_bench.tasks.speech.systems.gaussians import NEGLIGIBLE, Gaussians, moments
from dcrf_bench.tasks.speech.systems.recogniser import Recogniser
from dcrf_bench.training import checkpoints
from dcrf_bench.training.progress import Progress, TrainingRun

FIRST_STAY, VALIDATE_EVERY = 0.75, 6


class MonophoneSettings(Settings):
    iterations: Count = 18
    """Rounds of Baum-Welch. The Gaussians are split in the first two thirds."""
    components: Count = 12
    """The most Gaussians for one state."""


class TriphoneSettings(MonophoneSettings):
    iterations: Count = 12
    """Rounds of Baum-Welch after the tying."""
    components: Count = 6
    """The most Gaussians for one tied state."""
    states: Count = 300
    """The trees stop growing at so many tied states in all. Each phone has at least three."""


class Monophone(Recogniser):
    sections: ClassVar = {"monophone": MonophoneSettings}
    seeded = False

    @property
    def own(self) -> MonophoneSettings:
        return getattr(self.settings, type(self).__name__.lower())

    def prepare(self, songs: Sequence[Speaker]) -> None:
        said = [words for speaker in songs for words in speaker.transcripts.values()]
        text = bytearray(json.dumps(songs[0].language | {"transcripts": said}).encode())
        phones = len(Compiler(songs[0].language["lexicon"]).phones)
        states = torch.arange(phones * POSITIONS, dtype=torch.int16).view(phones, 1, POSITIONS)
        stay = torch.full((phones * POSITIONS,), FIRST_STAY)
        self.build(
            torch.frombuffer(text, dtype=torch.uint8), states.repeat(phones, 1, phones, 1), stay
        )

    def build(self, text: Tensor, tying: Tensor, stay: Tensor) -> None:
        super().build(text, tying, stay)
        self.gaussians = Gaussians(len(stay), self.own.components, MFCCS).to(stay.device)

    def scores(self, utterance: Utterance) -> Tensor:
        return self.gaussians(utterance.mfccs)[0].T.contiguous().cpu()

    def size(self) -> int:
        return self.gaussians.size() + len(self.stay)

    def fit(self, run: TrainingRun) -> Progress:
        (progress, _), own = checkpoints.resume(run, self), self.own
        began = run.clock() - progress.seconds
        for iteration in range(progress.epoch + 1, own.iterations + 1):
            loss, frames = self.reestimate(cast(SpeechData, run.data).utterances)
            progress.epoch = progress.steps = iteration
            if validates := iteration % VALIDATE_EVERY == 0 or iteration == own.iterations:
                progress.validate(self, run, loss)
            grown = min(1, 1.5 * iteration / own.iterations)
            self.gaussians.split(frames, round(own.components**grown))
            if validates:
                progress.seconds = run.clock() - began
                checkpoints.save(run, self, progress)
                run.report(progress, own.iterations)
        return progress

    def reestimate(self, utterances: Sequence[Utterance]) -> tuple[float, Tensor]:
        """One round. Returns the loss of a frame before it, and each tied state's frames."""
        statistics = self.gaussians.empty_statistics()
        loops, loss = torch.zeros(len(self.stay)), 0.0
        for utterance in utterances:
            graph = self.transcript_graph(utterance.words)
            used, places = graph.tied_states.unique(return_inverse=True)
            scores, shares = self.gaussians(utterance.mfccs, used)
            scores, chain = scores.cpu().requires_grad_(), graph.chain(self.stay)
            weights = chain["transitions"].weights.requires_grad_()
            total = soft_score(scores.index_select(0, places).T[None], **chain)
            # The gradients of the log-likelihood are the expected counts of states and of arcs.
            occupancy, moves = torch.autograd.grad(total, (scores, weights))
            occupancy = occupancy * (occupancy > math.exp(NEGLIGIBLE))
            shares *= occupancy[:, None].to(shares.device)
            statistics[used] += shares @ moments(utterance.mfccs).to(shares.device)
            loops.index_add_(0, graph.tied_states, moves[: len(graph)])
            loss -= total.item()
        self.gaussians.update(statistics)
        counts = statistics[..., 0].sum(dim=1).float().cpu()
        self.stay.copy_((loops + FIRST_STAY) / (counts + 1))
        return loss / sum(map(len, utterances)), counts


class Triphone(Monophone):
    sections: ClassVar = Monophone.sections | {"triphone": TriphoneSettings}
    starts_from = "monophone"

    def start_from(self, weights: dict[str, Tensor]) -> None:
        self._monophone = [Monophone(self.settings)]  # in a list, to stay out of its weights
        self._monophone[0].load_state_dict(weights)

    def fit(self, run: TrainingRun) -> Progress:
        began, monophone = run.clock(), self._monophone.pop()
        statistics = context_statistics(monophone, cast(SpeechData, run.data).utterances)
        most = self.settings.section(TriphoneSettings).states
        tying, sums = tree.grow(statistics, len(monophone.tying), most)
        self.build(monophone.text, tying, torch.full((len(sums),), FIRST_STAY))
        start = self.gaussians.empty_statistics()
        start[:, 0] = sums
        self.gaussians.update(start)
        tied = run.clock() - began
        progress = Monophone.fit(self.to(run.device), run)
        progress.seconds += tied
        return progress


def context_statistics(monophone: Monophone, utterances: Sequence[Utterance]) -> tree.Statistics:
    """The aligned frames of each state of each triphone, summed."""
    phones = len(monophone.tying)
    sums = torch.zeros(phones * POSITIONS, phones, phones, 1 + 2 * MFCCS, dtype=torch.float64)
    for utterance in utterances:
        states, _ = monophone.align(utterance)
        begins = (states % POSITIONS == 0) & (states != states.roll(1))
        edge, place = torch.tensor([SILENCE]), begins.cumsum(0)
        said = torch.cat([edge, states[begins] // POSITIONS, edge])
        contexts = states, said[place - 1], said[place + 1]
        sums.index_put_(contexts, moments(utterance.mfccs).double(), accumulate=True)
    return dict(zip(product(range(phones), range(POSITIONS)), sums, strict=True))
