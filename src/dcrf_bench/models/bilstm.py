"""A bidirectional LSTM, a linear layer back to the bins, and a softmax in each frame."""

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from dcrf_bench.models.network import Network
from dcrf_bench.models.products import linear
from dcrf_bench.settings.run import RunSettings


class BiLSTM(nn.Module):
    def __init__(self, states: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(states, units, batch_first=True, bidirectional=True)
        self.output = nn.Linear(2 * units, states)

    def forward(self, scores: Tensor, lengths: Tensor | None = None) -> Tensor:
        if lengths is None:
            hidden, _ = self.lstm(scores)
        else:
            packed = pack_padded_sequence(scores, lengths, batch_first=True, enforce_sorted=False)
            hidden, _ = pad_packed_sequence(
                self.lstm(packed)[0], batch_first=True, total_length=scores.shape[1]
            )
        return linear(hidden, self.output.weight, self.output.bias).softmax(dim=-1)


def build(settings: RunSettings) -> Network:
    return Network(settings, lambda states: BiLSTM(states, settings.model.lstm_units))
