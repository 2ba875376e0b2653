"""The smallest CREPE, with the weights that torchcrepe carries.

That package is not imported: it loads torchaudio, which fails beside a CPU build of torch.
"""

from functools import cached_property
from importlib.metadata import distribution

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dcrf_bench.datasets.labels import hz_to_midi
from dcrf_bench.tasks.f0.grid import HOP
from dcrf_bench.tasks.f0.outside import OutsideTracker

WINDOW, BINS = 1024, 360
LOWEST_CENTS, BIN_CENTS = 1997.379, 20  # above 10 Hz
REACH = 4  # bins to each side of the peak that count in its mean
FRAMES_AT_ONCE = 64
NORM = "running_mean", "running_var", "weight", "bias"


class CrepeTracker(OutsideTracker):
    packages = ("torchcrepe",)
    trained_on = (
        "CREPE was trained on MIR-1K, Bach10, MedleyDB, RWC-Synth, MDB-stem-synth and NSynth, so "
        "it may have heard any singer of MIR-1K. This is the smallest of its five sizes, with no "
        "smoothing, which is its makers' default."
    )

    @cached_property
    def weights(self) -> dict[str, Tensor]:
        path = distribution("torchcrepe").locate_file("torchcrepe/assets/tiny.pth")
        return torch.load(str(path), "cpu", weights_only=True)

    def size(self) -> int:
        return sum(v.numel() for k, v in self.weights.items() if k.endswith(("weight", "bias")))

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        padded = functional.pad(torch.from_numpy(samples), (WINDOW // 2, WINDOW // 2))
        frames = padded.unfold(0, WINDOW, HOP)
        salience = torch.cat([self.salience(some) for some in frames.split(FRAMES_AT_ONCE)])
        (heights, peaks), bins = salience.max(dim=1), torch.arange(BINS)
        near = salience * ((bins - peaks[:, None]).abs() <= REACH)
        cents = LOWEST_CENTS + BIN_CENTS * (near * bins).sum(dim=1) / near.sum(dim=1)
        return hz_to_midi(10 * 2 ** (cents.numpy() / 1200)), heights.numpy()

    def salience(self, frames: Tensor) -> Tensor:
        """(frames, WINDOW) to (frames, BINS)."""
        spread, mean = torch.std_mean(frames, dim=1, keepdim=True)
        hidden, weights = ((frames - mean) / spread.clamp(min=1e-10))[:, None], self.weights
        for number in range(1, 7):
            layer = f"conv{number}"
            padding, stride = ((254, 254), 4) if number == 1 else ((31, 32), 1)
            kernel, bias = weights[f"{layer}.weight"][..., 0], weights[f"{layer}.bias"]
            hidden = functional.conv1d(functional.pad(hidden, padding), kernel, bias, stride)
            mean, variance, scale, shift = (weights[f"{layer}_BN.{name}"] for name in NORM)
            hidden = functional.batch_norm(hidden.relu_(), mean, variance, scale, shift, eps=1e-3)
            hidden = torch.maximum(hidden[..., 0::2], hidden[..., 1::2])
        last = weights["classifier.weight"], weights["classifier.bias"]
        return functional.linear(hidden.mT.flatten(1), *last).sigmoid()
