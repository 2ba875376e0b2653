"""The benchmark's question: a dCRF over phones in the middle of the network.

Its control has the same layer and loss, but judges each step alone.
"""

from typing import Annotated, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from dcrf_bench.crf import DCRF
from dcrf_bench.settings.fields import Number, Positive, Settings
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.tasks.speech.systems.dnn import STRIDE, Dnn, NetworkSettings, cross_entropy


class PhoneLayerSettings(Settings):
    gamma: Positive = 1.0
    """The temperature of the dCRF, or of the softmax in its place."""
    loss_weight: Annotated[Number, Field(ge=0)] = 0.3
    """The weight of a second loss, which holds that layer's output to the aligned phones."""


class DnnSoftmax(Dnn):
    sections: ClassVar = Dnn.sections | {"phone_layer": PhoneLayerSettings}

    def build(self, text: Tensor, tying: Tensor, stay: Tensor) -> None:
        super().build(text, tying, stay)
        self.own = self.settings.section(PhoneLayerSettings)
        width, phones = self.settings.section(NetworkSettings).width, len(tying)
        self.to_phones, self.from_phones = nn.Linear(width, phones), nn.Embedding(phones, width)

    def middle(self, hidden: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
        phones = self.probabilities(self.to_phones(hidden), steps)
        return hidden + phones @ self.from_phones.weight, phones

    def probabilities(self, scores: Tensor, steps: Tensor) -> Tensor:
        return (scores / self.own.gamma).softmax(dim=-1)

    def loss(self, batch: list[Utterance]) -> Tensor:
        (log_posteriors, heard), (states, phones) = self(batch), self.labels(batch)
        of_phones = cross_entropy((heard + 1e-8).log(), phones[:, ::STRIDE])
        return cross_entropy(log_posteriors, states) + self.own.loss_weight * of_phones


class DnnCrf(DnnSoftmax):
    def build(self, text: Tensor, tying: Tensor, stay: Tensor) -> None:
        super().build(text, tying, stay)
        # It starts as its control, since transitions of 0 give a softmax.
        still = torch.zeros(len(tying), len(tying))
        self.crf = DCRF(len(tying), gamma=self.own.gamma, initial=still)

    def probabilities(self, scores: Tensor, steps: Tensor) -> Tensor:
        return self.crf(scores, steps)
