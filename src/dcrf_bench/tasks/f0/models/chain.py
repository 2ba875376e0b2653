"""The moves between the pitch states and the rest."""

import torch
from torch import Tensor, nn


def with_rest(between_pitches: Tensor, switch: Tensor | float) -> Tensor:
    """One more state. Entering or leaving it scores `switch`, and staying in it 0."""
    pitches = len(between_pitches)
    is_rest = torch.arange(pitches + 1, device=between_pitches.device) == pitches
    return nn.functional.pad(between_pitches, (0, 1, 0, 1)) + switch * (is_rest[:, None] ^ is_rest)
