"""An epoch of segments, on their way to a device."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from dcrf_bench.tasks.f0.system import Segments

Part = tuple[np.ndarray, np.ndarray]  # audio, and the pitches of its frames


def in_batches(
    draw: Callable[[int], list[Part]], segments: int, batch_size: int, device: torch.device
) -> Iterator[Segments]:
    for first in range(0, segments, batch_size):
        parts = zip(*draw(min(batch_size, segments - first)), strict=True)
        yield Segments(*(torch.from_numpy(np.array(each, np.float32)).to(device) for each in parts))
