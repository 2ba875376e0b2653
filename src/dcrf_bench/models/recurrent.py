"""An LSTM over a padded batch."""

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence


def read_both_ways(lstm: nn.LSTM, frames: Tensor, lengths: Tensor | None) -> Tensor:
    """Its hidden states, with each backward pass starting at its own sequence's end."""
    if lengths is None:
        return lstm(frames)[0]
    packed = pack_padded_sequence(frames, lengths, batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0], batch_first=True, total_length=frames.shape[1])[0]
