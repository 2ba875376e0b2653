"""Test mixtures, and their measures on frames of 20 ms."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import scipy.signal

from dcrf_bench.audio.effects import room_response
from dcrf_bench.tasks.f0.ensemble.settings import MOST_VOICES, Lineup
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.scores import TOLERANCE, Clip, share
from dcrf_bench.tasks.f0.system import Lines


def mixtures(songs: Iterable[Stems], way: Lineup) -> Iterator[tuple[Clip, np.ndarray]]:
    """Each voice's first take with the others' first, and so on, at their own levels."""
    for song in songs:
        takes, random = song.takes(way.takes), np.random.default_rng(zlib.crc32(song.song.encode()))
        if len(takes) < way.least_voices:
            continue
        count = way.voices or min(len(takes), MOST_VOICES)
        parts = [takes[at] for at in np.sort(random.choice(len(takes), count, replace=False))]
        for number in range(max(map(len, parts))):
            tracks = song.from_the_top([part[number % len(part)] for part in parts])
            audio = song.audio[tracks].sum(axis=0, dtype=np.float32)
            if way.reverb_seconds:
                room = room_response(way.reverb_seconds, RATE, random).astype(np.float32)
                audio = scipy.signal.oaconvolve(audio, room)[: len(audio)]
            yield (
                Clip(song.song, " + ".join(song.names[at] for at in tracks), song.midi[tracks]),
                audio,
            )


def measures(
    midi: np.ndarray, lines: Lines, threshold: float, named: bool = True
) -> dict[str, float]:
    """Those of mir_eval's multipitch task, and, if the lines are `named` voices, their accuracy."""
    found = np.where(lines.voicing >= threshold, lines.midi, 0)
    hits, true, said = _matches(midi, found), np.count_nonzero(midi), np.count_nonzero(found)
    right = np.abs(found - midi) < TOLERANCE if named else np.full(midi.shape, np.nan)
    return {
        "f_measure": 2 * hits / (true + said) if true + said else np.nan,
        "voice_accuracy": share(right[midi > 0]),
        "precision": hits / said if said else np.nan,
        "recall": hits / true if true else np.nan,
        **{
            f"voice{at + 1}_accuracy": share(right[at, midi[at] > 0]) if at < len(midi) else np.nan
            for at in range(MOST_VOICES)
        },
    }


def _matches(true: np.ndarray, found: np.ndarray) -> int:
    """The most pairs of one true and one found pitch. On a line, pairing from below finds them."""
    free, frames, hits = np.sort(found, axis=0), np.arange(true.shape[1]), 0
    for pitch in np.sort(true, axis=0):
        near = (np.abs(free - pitch) <= TOLERANCE) & (pitch > 0)
        paired = near.any(axis=0)
        free[near.argmax(axis=0)[paired], frames[paired]] = 0
        hits += int(paired.sum())
    return hits
