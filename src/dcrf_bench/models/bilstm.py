"""A bidirectional LSTM, a linear layer back to the bins, and a softmax in each frame."""

import torch
from torch import Tensor, nn

from dcrf_bench.models.network import Network
from dcrf_bench.models.power import power_of
from dcrf_bench.models.products import linear
from dcrf_bench.models.recurrent import read_both_ways
from dcrf_bench.settings.run import RunSettings


class BiLSTM(nn.Module):
    def __init__(self, states: int, units: int, extra_inputs: int = 0) -> None:
        super().__init__()
        self.lstm = nn.LSTM(states + extra_inputs, units, batch_first=True, bidirectional=True)
        self.output = nn.Linear(2 * units, states)

    def forward(self, scores: Tensor, lengths: Tensor | None = None) -> Tensor:
        hidden = read_both_ways(self.lstm, scores, lengths)
        return linear(hidden, self.output.weight, self.output.bias).softmax(dim=-1)


class ContextNetwork(Network):
    """The BiLSTM also reads, in each frame, the spectrum of the whole recording."""

    def __init__(self, settings: RunSettings) -> None:
        features, units = settings.features, settings.model.lstm_units
        super().__init__(settings, lambda states: BiLSTM(states, units, features.bins))
        self.features = features

    def scores(self, spectra: Tensor) -> Tensor:
        # Padding has no power, and shares do not depend on the recording's length.
        shares = nn.functional.normalize(power_of(spectra, self.features).sum(dim=1), p=1)
        context = (self.features.bins * shares).log1p()[:, None].expand_as(spectra)
        return torch.cat([super().scores(spectra), context], dim=-1)


def build(settings: RunSettings) -> Network:
    if settings.model.lstm_context:
        return ContextNetwork(settings)
    return Network(settings, lambda states: BiLSTM(states, settings.model.lstm_units))
