"""The benchmark's question: a temporal module over phones, in the middle of the network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dcrf_bench.tasks.speech.compiling import POSITIONS
from dcrf_bench.tasks.speech.front_end import BANDS, MFCCS
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.tasks.speech.systems.dnn import STRIDE, Dnn, cross_entropy
from dcrf_bench.temporal.stage import NO_LABEL, States, TemporalStage
from dcrf_bench.training.progress import Progress, TrainingRun
from dcrf_bench.training.system import System

MADE_UP_PHONES = 40


class PhoneLabels(NamedTuple):
    phones: Tensor  # (batch, steps), as they were aligned
    kinds: int  # of phones

    def cross_entropy(self, probabilities: Tensor) -> Tensor:
        return cross_entropy((probabilities + 1e-8).log(), self.phones)

    def allowed(self) -> Tensor:
        phones = self.phones[..., None]
        return (phones == torch.arange(self.kinds, device=phones.device)) | (phones == NO_LABEL)

    def named(self) -> dict[str, Tensor]:
        return {"states": self.phones}


class PhoneNetwork(Dnn):
    """The upper layers are told the module's probabilities, or the path of its decoder."""

    def build(self, text: Tensor, tying: Tensor, stay: Tensor) -> None:
        super().build(text, tying, stay)
        width, phones = self.settings.network.width, len(tying)
        self.to_phones, self.from_phones = nn.Linear(width, phones), nn.Embedding(phones, width)
        states = States(phones, states_are_ordered=False)
        self.temporal = TemporalStage(self.settings, states, ("states",))

    def start_from(self, weights: dict[str, Tensor]) -> None:
        if self.settings.system.learns:
            super().start_from(weights)
        else:  # from `none`, which lacks the weights of this module
            self.build(weights["text"], weights["tying"], weights["stay"])
            System.start_from(self, weights)

    def fit(self, run: TrainingRun) -> Progress:
        return super().fit(run) if self.settings.system.learns else System.fit(self, run)

    def forward(self, batch: list[Utterance]) -> Tensor:
        hidden, steps = self.below(batch), self.steps(batch)
        scores = self.to_phones(hidden)
        if (path := self.temporal.path(scores, steps, self.decoder)) is not None:
            return self.above(hidden + self.from_phones(path.clamp(min=0)), batch)
        return self.above(hidden + self.temporal(scores, steps) @ self.from_phones.weight, batch)

    def loss(self, batch: list[Utterance]) -> Tensor:
        """Add the module's objective on the aligned phones to the loss of the tied states."""
        hidden, steps, (states, phones) = self.below(batch), self.steps(batch), self.labels(batch)
        scores = self.to_phones(hidden)
        probabilities = self.temporal(scores, steps)
        log_posteriors = self.above(hidden + probabilities @ self.from_phones.weight, batch)
        labels = PhoneLabels(phones[:, ::STRIDE], self.temporal.outputs)
        of_phones = self.temporal.loss(scores, steps, labels, probabilities)
        weight = self.settings.phone_layer.loss_weight
        return cross_entropy(log_posteriors, states) + weight * of_phones

    def temporal_size(self) -> int:
        """Count the whole network, as the other recognisers do."""
        return self.size()

    def made_up_batch(self, frames: int) -> list[Utterance]:
        """Build it for a made-up language, and return two utterances with random alignments."""
        lexicon = {"word": [[str(phone) for phone in range(1, MADE_UP_PHONES)]]}
        self.build_untied({"lexicon": lexicon, "transcripts": []})
        features = ((torch.randn(frames, BANDS), torch.zeros(frames, MFCCS)) for _ in range(2))
        batch = [Utterance("", "", (), *each) for each in features]
        phones = torch.randint(MADE_UP_PHONES, (frames,))
        self.alignments = dict.fromkeys(batch, (POSITIONS * phones, phones))
        return batch
