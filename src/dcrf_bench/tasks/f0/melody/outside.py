"""Other people's trackers, as rows of the same tables."""

from functools import cached_property
from importlib.metadata import distribution
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dcrf_bench.datasets.labels import hz_to_midi
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.tracker import OutsideTracker

BETA_WEIGHT = 20  # the sum of the two parameters of librosa's default prior, (2, 18)
WINDOW, BINS = 1024, 360
LOWEST_CENTS, BIN_CENTS = 1997.379, 20  # above 10 Hz
REACH = 4  # bins to each side of the peak that count in its mean
LONGEST_MOVE = 11  # bins, from one frame of a path to the next
FRAMES_AT_ONCE = 24
NORM = "running_mean", "running_var", "weight", "bias"


class SwiftTracker(OutsideTracker):
    settings: MelodySettings

    @cached_property
    def detector(self) -> Any:
        from swift_f0 import SwiftF0

        return SwiftF0(threads=1, spin=False)

    def size(self) -> int:
        return 14_386  # as its makers state it; their file also holds the Fourier transforms

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Interpolate its frames, which are 16 ms apart, but not across a leap."""
        own = self.settings.outside
        found = self.detector.detect(samples, RATE, own.lowest_hz, own.highest_hz)
        times, midi = np.arange(1 + len(samples) // HOP) / FRAME_RATE, hz_to_midi(found.pitch_hz)
        places = np.interp(times, found.timestamps, np.arange(len(midi)))
        between = np.interp(times, found.timestamps, midi)
        nearest = midi[np.rint(places).astype(int)]
        voicing = np.interp(times, found.timestamps, found.confidence)
        return np.where(np.abs(between - nearest) < 1, between, nearest), voicing


class PyinTracker(OutsideTracker):
    settings: MelodySettings

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from dcrf_bench.patches.safe_librosa import librosa  # which the others can go without

        own = self.settings.pyin
        hz, voiced, probability = librosa.pyin(
            samples,
            fmin=own.lowest_hz,
            fmax=own.highest_hz,
            sr=RATE,
            frame_length=1024,
            hop_length=HOP,
            beta_parameters=BETA_WEIGHT * np.array([own.threshold, 1 - own.threshold]),
            resolution=0.25,
            fill_na=None,
        )
        # A threshold of 0.5 gives its own decision, and others move it by its probability.
        return hz_to_midi(hz), (voiced + probability) / 2


class CrepeTracker(OutsideTracker):
    """The smallest CREPE, with the weights that torchcrepe carries.

    That package is not imported: it loads torchaudio, which fails beside a CPU build of torch.
    """

    settings: MelodySettings
    capacity = "tiny"

    @cached_property
    def weights(self) -> dict[str, Tensor]:
        path = distribution("torchcrepe").locate_file(f"torchcrepe/assets/{self.capacity}.pth")
        return torch.load(str(path), "cpu", weights_only=True)

    @cached_property
    def spectra(self) -> dict[str, Tensor]:
        return {}  # of each layer's kernels, as (frequencies, inputs, outputs)

    def size(self) -> int:
        return sum(v.numel() for k, v in self.weights.items() if k.endswith(("weight", "bias")))

    def track(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        padded = functional.pad(torch.from_numpy(samples), (WINDOW // 2, WINDOW // 2))
        frames = padded.unfold(0, WINDOW, HOP)
        salience = torch.cat([self.salience(some) for some in frames.split(FRAMES_AT_ONCE)])
        peaks, bins = self.peaks(salience), torch.arange(BINS)
        heights = salience[range(len(peaks)), peaks]
        near = salience * ((bins - peaks[:, None]).abs() <= REACH)
        cents = LOWEST_CENTS + BIN_CENTS * (near * bins).sum(dim=1) / near.sum(dim=1)
        return hz_to_midi(10 * 2 ** (cents.numpy() / 1200)), heights.numpy()

    def peaks(self, salience: Tensor) -> Tensor:
        """Return each frame's bin within the range. The path is the one that torchcrepe takes."""
        own, bins = self.settings.outside, torch.arange(BINS)
        hz = 10 * 2 ** ((LOWEST_CENTS + BIN_CENTS * bins) / 1200)
        outside = (hz < (own.lowest_hz or 0)) | (hz > (own.highest_hz or torch.inf))
        salience = salience.masked_fill(outside, -torch.inf)
        if not own.viterbi:
            return salience.argmax(dim=1)
        from dcrf_bench.patches.safe_librosa import librosa

        moves = (LONGEST_MOVE + 1 - (bins - bins[:, None]).abs()).clamp(min=0).double().numpy()
        moves /= moves.sum(axis=1, keepdims=True)
        return torch.tensor(librosa.sequence.viterbi(salience.softmax(1).T.numpy(), moves)).long()

    def salience(self, frames: Tensor) -> Tensor:
        """Map (frames, WINDOW) to (frames, BINS)."""
        spread, mean = torch.std_mean(frames, dim=1, keepdim=True)
        hidden, weights = ((frames - mean) / spread.clamp(min=1e-10))[:, None], self.weights
        for number in range(1, 7):
            layer = f"conv{number}"
            if number == 1:
                hidden = functional.conv1d(hidden, weights["conv1.weight"][..., 0], None, 4, 254)
            else:
                hidden = self.convolved(hidden, layer)
            hidden = hidden + weights[f"{layer}.bias"][:, None]
            mean, variance, scale, shift = (weights[f"{layer}_BN.{name}"] for name in NORM)
            hidden = functional.batch_norm(hidden.relu_(), mean, variance, scale, shift, eps=1e-3)
            hidden = torch.maximum(hidden[..., 0::2], hidden[..., 1::2])
        last = weights["classifier.weight"], weights["classifier.bias"]
        return functional.linear(hidden.mT.flatten(1), *last).sigmoid()

    def convolved(self, hidden: Tensor, layer: str) -> Tensor:
        """Convolve by the FFT, which for kernels this long is several times as quick."""
        kernel, length = self.weights[f"{layer}.weight"][..., 0], hidden.shape[-1]
        size, lag = length + kernel.shape[-1], kernel.shape[-1] // 2
        if layer not in self.spectra:
            spectra = torch.fft.rfft(kernel.flip(-1), size)
            self.spectra[layer] = spectra.permute(2, 1, 0).contiguous()
        product = torch.fft.rfft(hidden, size).permute(2, 0, 1).contiguous() @ self.spectra[layer]
        return torch.fft.irfft(product.permute(1, 2, 0), size)[..., lag : lag + length]


class FullCrepeTracker(CrepeTracker):
    capacity = "full"
