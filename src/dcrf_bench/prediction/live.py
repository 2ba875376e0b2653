"""Following pitch while the audio still arrives.

The networks look both ways, so at each step a window of the recent past is scored afresh. Its
frames that have enough audio after them go on to the layer's `Stream`, which joins all steps.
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
from dcrf_bench.tasks.f0 import spectrum
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP
from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.f0.states import read_tracks
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD

USUAL_LAG, LEAST_LAG, MOST_LAG = 0.75, 0.3, 3.0  # seconds
INPUT_FRAMES = 8  # what a block of input and the resampler may hold back, which is most at 8 kHz
WINDOW_FRAMES = 6 * FRAME_RATE
LEAST_STEP = 5  # frames; each step costs a whole window


class Schedule(NamedTuple):
    """How a lag is spent, in frames."""

    step: int  # from one window to the next
    ahead: int  # that the network sees after a frame, at least
    chain: int  # that the stream then waits for
    window: int

    @classmethod
    def within(cls, lag: float, system: NetworkTracker) -> Self:
        if not LEAST_LAG <= lag <= MOST_LAG:
            raise InputError(f"the lag is from {LEAST_LAG} to {MOST_LAG:g} seconds (got {lag})")
        frames = int(lag * FRAME_RATE + 1e-6) - INPUT_FRAMES
        step = max(LEAST_STEP, frames // 3)
        wait = frames - (step - 1)  # of the last frame of a step; the first waits longest
        chain = wait // 4 if _is_streamed(system) else 0
        window = min(WINDOW_FRAMES, system.context + spectrum.REACH + step + wait)
        return cls(step, wait - chain, chain, window)


class _Window(NamedTuple):
    audio: np.ndarray  # (channels, samples)
    first: int  # the number of its first frame
    is_last: bool


def follow_live(
    blocks: Iterator[Block], system: NetworkTracker, voices: int, schedule: Schedule
) -> Iterator[tuple[int, Pitches]]:
    """Yield runs of frames as they are decided, each with the number of its first."""
    decoder, scored, answered = _Decoder(system, voices, schedule.chain), 0, 0
    for audio, first, is_last in _windows(blocks, schedule):
        ready = first + 1 + audio.shape[1] // HOP - (0 if is_last else schedule.ahead)
        due = ready - (0 if is_last else schedule.chain)
        if ready <= scored:
            continue
        new, owed = (
            slice(scored - first, ready - first),
            slice(answered - first, max(0, due - first)),
        )
        found = decoder.advance(audio, new, owed, is_last)
        if due > answered:
            yield answered, found
        scored, answered = ready, max(answered, due)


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

    def __init__(self, system: NetworkTracker, voices: int, lag: int) -> None:
        self.system, self.voices, self.lag = system, voices, lag
        self.stream: Stream | None = None

    @torch.no_grad()
    def advance(self, audio: np.ndarray, new: slice, owed: slice, is_last: bool) -> Pitches:
        """Score a window, pass on its `new` frames, and answer those that are `owed`."""
        samples = torch.from_numpy(np.ascontiguousarray(audio / (np.abs(audio).max() or 1)))
        inputs = self.system.inputs(samples[None], self.voices)
        if _is_streamed(self.system):
            tracks = self._streamed(inputs, new, owed, is_last)
        else:
            tracks = [values[:, owed] for values in self.system.decode(inputs)]
        midi, voicing, confidence = (values.numpy().astype(float) for values in tracks)
        sounding = np.where(voicing >= USUAL_THRESHOLD, [midi, confidence], np.nan)
        return Pitches(*np.where(has_signal(samples)[owed], [*sounding, midi], np.nan))

    def _streamed(self, inputs: Tensor, new: slice, owed: slice, is_last: bool) -> list[Tensor]:
        temporal, pitch_range = self.system.temporal, self.system.pitch_range
        chain, decoder = temporal.chain(inputs, None), temporal.chain_decoder(self.system.decoder)
        scores, best_path = chain.scores, decoder == "viterbi"
        if decoder:  # a second sequence, which may never rest, gives the guesses
            sounds = torch.arange(temporal.outputs) < pitch_range.pitches
            scores = torch.cat([scores, chain.only(sounds).scores])
        if self.stream is None:
            self.stream = Stream(
                chain.transitions, self.lag, gamma=chain.gamma, best_path=best_path
            )
        found = self.stream.push(scores[:, new])
        if is_last:
            found = torch.cat([found, self.stream.flush()], dim=1)
        if not decoder:
            return list(read_tracks(found, pitch_range))
        path, guesses = (found if best_path else found.argmax(dim=-1)).chunk(2)
        return list(read_tracks(temporal(inputs)[:, owed], pitch_range, path, guesses))


def _is_streamed(system: NetworkTracker) -> bool:
    """Tell whether a stream can decode it. Any other is decoded within each window.

    A user's chain may have transitions that depend on the window, or another output than Θ.
    """
    temporal = system.temporal
    if not temporal.has_chain or system.settings.model.temporal in system.settings.models:
        return False
    return temporal.chain_decoder(system.decoder) != "frame"
