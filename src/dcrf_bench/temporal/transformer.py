"""A Transformer with local attention and learned relative positions.

Training sees segments of a few seconds, and a test whole tracks. Full attention would meet
distances that it never learned, and its memory would grow with the square of the length.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dcrf_bench.temporal.layers import candidates

HEADS = 4


class Transformer(nn.Module):
    """It corrects the scores from `layers * reach` frames each way, and starts as no module."""

    def __init__(self, states: int, units: int, layers: int, reach: int) -> None:
        super().__init__()
        width = HEADS * units
        self.layers = nn.Sequential(
            nn.Linear(states, width),
            *(Layer(width, reach) for _ in range(layers)),
            nn.LayerNorm(width),
        )
        self.output = nn.Linear(width, states, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, scores: Tensor) -> Tensor:
        return (scores + self.output(self.layers(candidates(scores)))).softmax(dim=-1)


class Layer(nn.Module):
    """Self-attention within `reach` frames, and then a feed-forward network."""

    def __init__(self, width: int, reach: int) -> None:
        super().__init__()
        self.reach = reach
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        # Each head starts with its own liking for near frames.
        slopes = 4.0 ** -torch.arange(HEADS)[:, None]
        self.by_distance = nn.Parameter(-slopes * torch.arange(-reach, reach + 1).abs())

    def forward(self, hidden: Tensor) -> Tensor:
        heads = self.project(hidden).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        hidden = hidden + self.merge(self.attend(*heads).transpose(1, 2).flatten(2))
        return hidden + self.feed_forward(hidden)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Let each block of `reach` queries meet the keys of its own block and of its neighbours.

        All are (batch, heads, frames, units).
        """
        frames, reach = queries.shape[2], self.reach

        def blocks(rows: Tensor, margin: int) -> Tensor:
            padded = functional.pad(rows, (0, 0, margin, margin + -frames % reach))
            return padded.unfold(-2, reach + 2 * margin, reach).mT

        too_far = functional.pad(self.by_distance, (reach - 1, reach - 1), value=-torch.inf)
        bias = too_far.unfold(1, 3 * reach, 1).flip(1)[:, None]
        past_an_end = blocks(queries.new_ones(frames, 1), reach).log().mT
        attended = functional.scaled_dot_product_attention(
            blocks(queries, 0), blocks(keys, reach), blocks(values, reach), bias + past_an_end
        )
        return attended.flatten(2, 3)[:, :, :frames]
