"""A file or an array, as overlapping windows of audio, so that memory does not grow with length."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dcrf_bench.audio.decoding import BLOCK_SAMPLES, Block
from dcrf_bench.audio.reading import StandardInput, read_blocks, resampled
from dcrf_bench.common.errors import InputError

LONGEST_MINUTES = 240
MOST_CHANNELS = 32
WINDOW_SECONDS, MARGIN_SECONDS = 120, 8  # both are whole steps of the networks' coarse layers
PICTURE_FRAMES = 3000  # the most that are kept for a picture


class Window(NamedTuple):
    audio: np.ndarray  # float32, (channels, samples), with a margin to each side
    kept: slice  # its frames that belong to no other window
    first: int  # the number, in the recording, of the first of those


class Sound:
    def __init__(
        self, audio: str | Path | StandardInput | ArrayLike, sample_rate: float | None = None
    ) -> None:
        self.source: Path | np.ndarray
        self._piped = audio if isinstance(audio, StandardInput) else None
        if isinstance(audio, str | os.PathLike):
            if sample_rate is not None:
                raise InputError("sample_rate is for an array; a file states its own")
            self.source, self.rate = Path(audio), 0.0
        elif (array := np.asarray(audio)).dtype.kind not in "fiu":
            raise InputError(
                f"expected one path or an array of samples (got {type(audio).__name__})"
            )
        else:
            self.rate = checked_rate(sample_rate)
            self.source = _as_columns(array, self.rate)

    @property
    def name(self) -> str:
        if self._piped:
            return "Standard input"
        return self.source.name if isinstance(self.source, Path) else "An array"

    def blocks(self, rate: int) -> Iterator[np.ndarray]:
        """Yield float32 blocks of (samples, channels) at this rate."""
        if isinstance(self.source, Path):
            blocks = read_blocks(self._piped or self.source, rate, LONGEST_MINUTES)
        else:
            blocks = resampled(_array_blocks(self.source, self.rate), rate)
        return (block.samples for block in blocks)

    def windows(self, rate: int, hop: int) -> Iterator[Window]:
        """Yield windows that are counted from the start, so that a file's end moves none."""
        frames, margin = (round(each * rate / hop) for each in (WINDOW_SECONDS, MARGIN_SECONDS))
        held, first, before = list[np.ndarray](), 0, 0
        for block in self.blocks(rate):
            held.append(block)
            while sum(map(len, held)) >= (needed := (before + frames + margin) * hop):
                audio = joined(held)
                yield Window(audio[:needed].T.copy(), slice(before, before + frames), first)
                held, first = [audio[(before + frames - margin) * hop :]], first + frames
                before = margin
        if not sum(map(len, held)):
            source = self.source if isinstance(self.source, Path) else "the array"
            raise InputError(f"{self._piped or source} is empty")
        yield Window(joined(held).T.copy(), slice(before, None), first)


def as_mono(audio: np.ndarray) -> np.ndarray:
    """Return the mean of (channels, samples), or the strongest channel if much would cancel."""
    mean, powers = audio.mean(axis=0), audio.var(axis=1)
    return mean if mean.var() * len(audio) >= 0.8 * powers.mean() else audio[powers.argmax()]


def joined(blocks: list[np.ndarray]) -> np.ndarray:
    """Join blocks, whose number of channels may change in files that were joined."""
    most = max(block.shape[1] for block in blocks)
    return np.vstack([np.pad(block, ((0, 0), (0, most - block.shape[1]))) for block in blocks])


def checked_rate(rate: float | None) -> float:
    if rate is None or not 1000 <= rate <= 1e6:
        raise InputError(f"an array needs its sample_rate, as in sample_rate=44100 (got {rate})")
    return rate


def arriving_blocks(arrays: Iterable[ArrayLike], rate: float) -> Iterator[Block]:
    """Check a caller's blocks. One may be shorter than its channels are many, so samples lead."""
    for array in map(np.asarray, arrays):
        channels = array.shape[1] if array.ndim == 2 else int(array.ndim == 1)
        if array.dtype.kind not in "fiu" or not 1 <= channels <= MOST_CHANNELS:
            wanted = "numbers of the shape (samples,) or (samples, channels)"
            raise InputError(f"a block must be {wanted} (got {array.dtype} of {array.shape})")
        yield from _array_blocks(array.reshape(-1, channels), rate)


def _array_blocks(columns: np.ndarray, rate: Any) -> Iterator[Block]:
    for first in range(0, len(columns), BLOCK_SAMPLES):
        samples = np.ascontiguousarray(columns[first : first + BLOCK_SAMPLES], np.float32)
        if not np.isfinite(samples).all():
            raise InputError("the array has samples that are not finite")
        yield Block(samples, rate)


def _as_columns(array: np.ndarray, rate: float) -> np.ndarray:
    if array.ndim not in (1, 2):
        raise InputError(f"expected samples with one or two axes, not the shape {array.shape}")
    if not array.size:
        raise InputError("the array is empty")
    columns = array.reshape(len(array), -1)
    columns = columns if len(columns) >= columns.shape[1] else columns.T
    if columns.shape[1] > MOST_CHANNELS:
        raise InputError(f"an array of shape {array.shape} has over {MOST_CHANNELS} channels")
    if (minutes := len(columns) / rate / 60) > LONGEST_MINUTES:
        raise InputError(f"the array lasts {minutes:.0f} minutes; the limit is {LONGEST_MINUTES}")
    return columns
