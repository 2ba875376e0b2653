"""The mixtures that validation and tests score."""

import zlib
from collections.abc import Iterable, Iterator

import numpy as np
import scipy.signal

from dcrf_bench.audio.effects import room_response
from dcrf_bench.tasks.f0.ensemble.settings import MOST_VOICES, EnsembleCondition
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.grid import RATE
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
            audio = song.audio[tracks].sum(axis=0, dtype=np.float32)
            if condition.reverb_seconds:
                room = room_response(condition.reverb_seconds, RATE, random).astype(np.float32)
                audio = scipy.signal.oaconvolve(audio, room)[: len(audio)]
            yield (
                Clip(song.song, " + ".join(song.names[at] for at in tracks), song.midi[tracks]),
                audio,
            )
