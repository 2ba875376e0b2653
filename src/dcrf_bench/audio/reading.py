"""Reading the sound of a file or a pipe through FFmpeg: all of it, or an error that names it."""

import shutil
import signal
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, reduce
from itertools import chain, groupby
from pathlib import Path
from stat import S_ISREG
from threading import current_thread, main_thread
from typing import BinaryIO

import av
import numpy as np
import soxr

from dcrf_bench.audio.containers import CUT_OFF, DAMAGED, Pipe, Unreadable, parts
from dcrf_bench.audio.decoding import (
    TIMED_FORMATS,
    Block,
    decode,
    format_of,
    open_sound,
    overlong_seconds,
)
from dcrf_bench.common.errors import InputError

LONGEST_TRACK_MINUTES = 60


class StandardInput:
    """It stands for a path. Its bytes are copied to a file, and so give that file's samples."""

    def __init__(self) -> None:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("`-` reads audio from a pipe, as in: cat a.wav | dcrf-bench predict -")

    def __str__(self) -> str:
        return "standard input"

    def __fspath__(self) -> str:
        return "/dev/stdin"

    @cached_property
    def copy(self) -> BinaryIO:
        """Return a file that has no name, so that not even a kill leaves it behind."""
        file, folder = tempfile.TemporaryFile(), tempfile.gettempdir()  # noqa: SIM115
        weakref.finalize(self, file.close)
        room = shutil.disk_usage(folder).free // 2
        while data := sys.stdin.buffer.read(2**20):
            if file.tell() + len(data) > room:
                raise InputError(f"{self} would fill {folder}. Give --live, or set TMPDIR")
            file.write(data)
        if not file.tell():
            raise InputError(f"{self} is empty")
        return file


def read_blocks(
    path: Path | StandardInput, rate: int | None = None, most_minutes: float = LONGEST_TRACK_MINUTES
) -> Iterator[Block]:
    """Yield a few seconds at a time, with the channels apart, at `rate` or at the first rate.

    Samples lie at the container's times, with silence in its gaps. Some faults show only at the
    end, so read to the end. In files that were joined, the number of channels may change.
    """
    if isinstance(path, StandardInput):
        with _explained(path):
            path.copy.flush()  # first, since this can wait for long
    blocks = _decoded(path, most_minutes)
    return resampled(iter(lambda: _uninterrupted_next(blocks), None), rate)


def _uninterrupted_next(blocks: Iterator[Block]) -> Block | None:
    """Hold Ctrl-C back while FFmpeg reads, which would swallow it and take the file for damaged."""
    if current_thread() is not main_thread() or signal.getsignal(signal.SIGINT) is None:
        return next(blocks, None)
    held: list[int] = []
    usual = signal.signal(signal.SIGINT, lambda number, frame: held.append(number))
    try:
        return next(blocks, None)
    finally:
        signal.signal(signal.SIGINT, usual)
        if held:
            signal.raise_signal(signal.SIGINT)


def read_arriving(descriptor: int, name: object, rate: int) -> Iterator[Block]:
    """Yield a pipe's sound in short blocks as it arrives, for however long it lasts."""
    with _explained(name):
        if (pipe := Pipe(descriptor)).is_empty:
            raise InputError(f"{name} is empty")
        yield from resampled((_finite(block, name) for block in decode(pipe)), rate)
        if pipe.is_cut_off:
            raise Unreadable(CUT_OFF)


def read_mono(
    path: Path, rate: int | None = None, most_minutes: float = LONGEST_TRACK_MINUTES
) -> tuple[np.ndarray, int]:
    """Return the mean of the channels in float32 and its rate, by default the file's own."""
    samples = bytearray()  # grows in place, where joining the blocks would hold them twice
    for block in resampled(_mixed(read_blocks(path, None, most_minutes), path), rate):
        samples += block.samples.tobytes()
        rate = block.rate
    if not samples or rate is None:
        raise InputError(f"{path} is empty")
    return np.frombuffer(samples, np.float32), rate


def decoding_mark(path: Path) -> bytes:
    """Return what, beside the file's bytes, decides its samples. It goes into a track's digest.

    It is empty for a lossless WAV, FLAC or AIFF, from which any decoder gets the same samples.
    """
    with suppress(InputError), _opened(path) as file:
        with open_sound(next(parts(file))) as stream:
            kind, codec = format_of(stream), stream.codec_context.name
        if kind == "flac" or (kind in ("wav", "w64", "aiff") and codec.startswith("pcm_")):
            return b""
        if kind in TIMED_FORMATS and any(block.is_gap for block in _decoded(path)):
            return b"decoded by FFmpeg, at the container's times"
    return b"decoded by FFmpeg"


@contextmanager
def _opened(path: Path | StandardInput) -> Iterator[BinaryIO]:
    with _explained(path):
        if isinstance(path, StandardInput):
            yield path.copy
            return
        if not S_ISREG(path.stat().st_mode):
            raise Unreadable(f"it is {'a folder' if path.is_dir() else 'a stream'}, not a file")
        with path.open("rb") as file:
            yield file


@contextmanager
def _explained(path: object) -> Iterator[None]:
    try:
        yield
    except av.FFmpegError as error:
        raise InputError(f"cannot read {path} as audio: {DAMAGED}") from error
    except OSError as error:
        raise InputError(f"cannot read {path} as audio: {error.strerror}") from error
    except Unreadable as error:
        raise InputError(f"cannot read {path} as audio: {error}") from error


def _decoded(
    path: Path | StandardInput, most_minutes: float = LONGEST_TRACK_MINUTES
) -> Iterator[Block]:
    def too_long(minutes: str) -> InputError:
        return InputError(
            f"{path} lasts {minutes} minutes, and the limit is {most_minutes:g}; cut it into parts"
        )

    seconds = 0.0
    with _opened(path) as file:
        for part in parts(file):
            if stated := overlong_seconds(part, 60 * most_minutes):
                raise too_long(f"{stated / 60:,.0f}")
            for block in decode(part):
                seconds += len(block.samples) / block.rate
                if seconds > 60 * most_minutes + 1e-6:
                    raise too_long(f"more than {most_minutes:g}")
                yield _finite(block, path)
    if not seconds:
        raise InputError(f"{path} is empty")


def _finite(block: Block, name: object) -> Block:
    if not np.isfinite(block.samples).all():
        raise InputError(f"{name} has samples that are not finite")
    return block


def _mixed(blocks: Iterator[Block], path: Path) -> Iterator[Block]:
    apart = together = 0.0
    for block in blocks:
        channels = block.samples.shape[1]
        mono = reduce(np.add, block.samples.T) / np.float32(channels)  # faster than mean
        apart += float(np.square(block.samples, dtype=float).sum()) / channels
        together += float(np.square(mono, dtype=float).sum()) * channels
        yield block._replace(samples=mono[:, None])
    if together < 0.01 * apart:
        raise InputError(f"{path}: its channels cancel each other; save one of them alone")


def resampled(blocks: Iterator[Block], rate: int | None) -> Iterator[Block]:
    """Bring blocks to `rate`, or else to that of the first. A gap stays exactly silent."""
    seconds, given = 0.0, 0
    forms = groupby(blocks, lambda block: (block.rate, block.samples.shape[1], block.is_gap))
    for (source, channels, is_gap), alike in forms:
        rate = rate or source
        stream, end = soxr.ResampleStream(source, rate, channels), np.zeros((0, channels), "f")
        for samples in chain((block.samples for block in alike), [end]):
            seconds += len(samples) / source
            if is_gap:  # its length makes up for the rounding of what came before
                samples = np.zeros((max(0, round(seconds * rate) - given), channels), "f")
            elif source != rate:
                samples = stream.resample_chunk(samples, last=samples is end)
            given += len(samples)
            if len(samples):
                yield Block(samples, rate, is_gap)
