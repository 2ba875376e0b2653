"""Following pitch while the audio still arrives.

The networks look both ways, so at each step a window of the recent past is scored afresh. The
layer's `Stream` carries the chain over the frames that were answered, and peeks at all after them.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.audio.decoding import Block
from dcrf_bench.common.errors import InputError
from dcrf_bench.crf import Stream
from dcrf_bench.prediction.following import Pitches, has_signal
from dcrf_bench.prediction.sound import joined
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP
from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.f0.states import read_tracks
from dcrf_bench.tasks.f0.tracker import PitchTracks

USUAL_LAG, LEAST_LAG, MOST_LAG = 0.75, 0.3, 3.0  # seconds
INPUT_FRAMES = 8  # what a block of input and the resampler may hold back, which is most at 8 kHz
WINDOW_FRAMES = 6 * FRAME_RATE
PAST_FRAMES = 15 * FRAME_RATE  # by which a resting voice is remembered
LEAST_STEP = 5  # frames; each step costs a whole window


class Schedule(NamedTuple):
    """How a lag is spent, in frames."""

    step: int  # from one window to the next
    ahead: int  # that follow a frame before it is answered, at least
    window: int

    @classmethod
    def within(cls, lag: float, system: NetworkTracker) -> Self:
        if not LEAST_LAG <= lag <= MOST_LAG:
            raise InputError(f"the lag is from {LEAST_LAG} to {MOST_LAG:g} seconds (got {lag})")
        frames = int(lag * FRAME_RATE + 1e-6) - INPUT_FRAMES
        step = max(LEAST_STEP, frames // 3)
        ahead = frames - (step - 1)  # of the last frame of a step; the first waits longest
        return cls(step, ahead, min(WINDOW_FRAMES, system.margin + step + ahead))


class _Window(NamedTuple):
    audio: np.ndarray  # (channels, samples)
    first: int  # the number of its first frame
    is_last: bool


def follow_live(
    blocks: Iterator[Block], system: NetworkTracker, voices: int, schedule: Schedule
) -> Iterator[tuple[int, Pitches]]:
    """Yield runs of frames as they are decided, each with the number of its first."""
    decoder, answered = _Decoder(system, voices), 0
    for audio, first, is_last in _windows(blocks, schedule):
        due = first + 1 + audio.shape[1] // HOP - (0 if is_last else schedule.ahead)
        if due > answered:
            yield answered, decoder.answer(audio, slice(answered - first, due - first))
            answered = due


def _windows(blocks: Iterator[Block], schedule: Schedule) -> Iterator[_Window]:
    """Yield the recent past at each step, and at the end, also if that comes with an error."""
    held, first, end = np.zeros((0, 1), np.float32), 0, schedule.step
    try:
        for block in blocks:
            held = joined([held, block.samples])
            while len(held) >= (end - first) * HOP:
                yield _Window(held[: (end - first) * HOP].T, first, False)
                end += schedule.step
                past = max(0, end - schedule.window - first)
                held, first = held[past * HOP :], first + past
    except InputError:
        if len(held):
            yield _Window(held.T, first, True)
        raise
    if not len(held):
        raise InputError("the input is empty")
    yield _Window(held.T, first, True)


class _Decoder:
    """This is `StagedTracker.predict` in steps, and the only part that calls the tracker."""

    def __init__(self, system: NetworkTracker, voices: int) -> None:
        self.system, self.voices = system, voices
        self.stream: Stream | None = None
        self.past: list[Tensor] = []  # the last pitches that were answered, before they had voices

    @torch.no_grad()
    def answer(self, audio: np.ndarray, due: slice) -> Pitches:
        """Score a window, and decide its frames that are due."""
        samples = torch.from_numpy(np.ascontiguousarray(audio / (np.abs(audio).max() or 1)))
        inputs = self.system.inputs(samples[None], self.voices)
        if _is_streamed(self.system):
            scores = self.system.split(self.system.of_its_lead(inputs))[0]
            tracks = self._in_voices(self._streamed(scores, due), due.stop - due.start)
        else:
            tracks = [values[:, due] for values in self.system.decode(inputs)]
        found = PitchTracks(*(values.numpy() for values in tracks))
        return Pitches.of(found, has_signal(samples)[due].numpy())

    def _in_voices(self, tracks: tuple[Tensor, ...], count: int) -> list[Tensor]:
        """Give the first `count` frames to voices, in the light of those before and after."""
        past = self.past or [each[:, :0] for each in tracks]
        joined = tuple(torch.cat(pair, dim=1) for pair in zip(past, tracks, strict=True))
        stop = past[0].shape[1] + count
        self.past = [each[:, :stop][:, -PAST_FRAMES:] for each in joined]
        return [each[:, stop - count : stop] for each in self.system.in_voices(joined)]

    def _streamed(self, inputs: Tensor, due: slice) -> tuple[Tensor, ...]:
        """Return the tracks from the first frame that is due to the window's end."""
        temporal, pitch_range = self.system.temporal, self.system.pitch_range
        chain, decoder = temporal.chain(inputs, None), temporal.chain_decoder(self.system.decoder)
        scores, best_path = chain.scores, decoder == "viterbi"
        if decoder:  # a second sequence, which may never rest, gives the guesses
            sounds = torch.arange(temporal.outputs) < pitch_range.pitches
            scores = torch.cat([scores, chain.only(sounds).scores])
        if self.stream is None:
            self.stream = Stream(chain.transitions, 0, gamma=chain.gamma, best_path=best_path)
        found = self.stream.peek(scores[:, due.start :])
        self.stream.push(scores[:, due])
        if not decoder:
            return read_tracks(found, pitch_range)
        path, guesses = (found if best_path else found.argmax(dim=-1)).chunk(2)
        return read_tracks(temporal(inputs)[:, due.start :], pitch_range, path, guesses)


def _is_streamed(system: NetworkTracker) -> bool:
    """Tell whether a stream can decode it. Any other is decoded within each window.

    A user's chain may have transitions that depend on the window, or another output than Θ.
    """
    temporal = system.temporal
    if not temporal.has_chain or system.settings.model.temporal in system.settings.models:
        return False
    if getattr(temporal.module, "follower", None):  # its band differs from frame to frame
        return False
    return temporal.chain_decoder(system.decoder) != "frame"
