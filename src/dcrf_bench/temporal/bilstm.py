"""A bidirectional LSTM."""

from torch import Tensor, nn

from dcrf_bench.temporal.layers import candidates, linear, read_both_ways


class BiLstm(nn.Module):
    """The LSTM corrects the scores, so that it starts as no module at all.

    With `replaces` it is the paper's, whose output takes the place of the scores. That one may
    be given `extra_inputs` further values in each frame, after the scores.
    """

    takes_lengths = True

    def __init__(
        self, states: int, units: int, replaces: bool = False, extra_inputs: int = 0
    ) -> None:
        super().__init__()
        self.replaces = replaces
        self.lstm = nn.LSTM(states + extra_inputs, units, batch_first=True, bidirectional=True)
        self.output = nn.Linear(2 * units, states, bias=replaces)
        if not replaces:
            nn.init.zeros_(self.output.weight)

    def forward(self, scores: Tensor, lengths: Tensor | None = None) -> Tensor:
        if self.replaces:
            hidden = read_both_ways(self.lstm, scores, lengths)
            return linear(hidden, self.output.weight, self.output.bias).softmax(dim=-1)
        hidden = read_both_ways(self.lstm, candidates(scores), lengths)
        return (scores + self.output(hidden)).softmax(dim=-1)
