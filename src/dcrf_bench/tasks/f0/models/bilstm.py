"""The network, with a BiLSTM that corrects its scores."""

from typing import ClassVar

from torch import Tensor, nn

from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.settings import F0Settings


class LstmTracker(NetworkTracker):
    reads: ClassVar = (*NetworkTracker.reads, "model.lstm_units")

    def __init__(self, settings: F0Settings) -> None:
        super().__init__(settings)
        units, states = settings.model.lstm_units, self.compass.pitches + 1
        self.lstm = nn.LSTM(states, units, batch_first=True, bidirectional=True)
        self.correction = nn.Linear(2 * units, states, bias=False)
        nn.init.zeros_(self.correction.weight)  # it starts as the network alone

    def forward(self, scores: Tensor) -> Tensor:
        # Square roots of the probabilities, in which weaker candidates still show.
        candidates = (scores.log_softmax(dim=-1) / 2).exp()
        return (scores + self.correction(self.lstm(candidates)[0])).softmax(dim=-1)
