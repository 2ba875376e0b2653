"""The mixtures that validation and tests score."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import scipy.signal

from dcrf_bench.audio.effects import room_response
from dcrf_bench.tasks.f0.ensemble.settings import MOST_VOICES, EnsembleCondition
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE
from dcrf_bench.tasks.f0.scores import Clip


def mixtures(
    songs: Iterable[Stems], condition: EnsembleCondition
) -> Iterator[tuple[Clip, np.ndarray]]:
    """Mix each voice's first take with the others' first, and so on, at their own levels."""
    for song in songs:
        takes, random = (
            song.takes(condition.takes),
            np.random.default_rng(zlib.crc32(song.song.encode())),
        )
        if len(takes) < condition.least_voices:
            continue
        count = condition.voices or min(len(takes), MOST_VOICES)
        parts = [takes[at] for at in np.sort(random.choice(len(takes), count, replace=False))]
        for number in range(max(map(len, parts))):
            tracks = song.from_the_top([part[number % len(part)] for part in parts])
            stems, midi = song.audio[tracks].astype(np.float32), song.midi[tracks]
            notes = [song.notes_of(at) for at in tracks]
            for voice, span in _rests(count, midi.shape[1], condition.rest_seconds, random):
                _silence(stems[voice], slice(span.start * HOP, span.stop * HOP))
                midi[voice, span], notes = 0, [np.zeros((0, 3))]  # since some are now cut
            audio = stems.sum(axis=0)
            if condition.reverb_seconds:
                room = room_response(condition.reverb_seconds, RATE, random).astype(np.float32)
                audio = scipy.signal.oaconvolve(audio, room)[: len(audio)]
            name = " + ".join(song.names[at] for at in tracks)
            yield Clip(song.song, name, midi, np.vstack(notes)), audio


def _rests(
    voices: int, frames: int, seconds: float, random: np.random.Generator
) -> Iterator[tuple[int, slice]]:
    """Yield each voice that rests, with its frames. One voice always plays on."""
    length = round(seconds * FRAME_RATE)
    for turn, first in enumerate(range(length // 2, frames, 2 * length) if length else ()):
        for voice in random.choice(voices, min(1 + turn % 2, voices - 1), replace=False):
            yield voice, slice(first, first + length)


def _silence(audio: np.ndarray, samples: slice) -> None:
    """Silence these samples, with a fade so that there is no click."""
    knots = np.repeat([samples.start, samples.stop], 2) + np.array([-HOP, 0, -HOP, 0])
    audio *= np.interp(np.arange(len(audio)), knots, [1, 0, 0, 1])
