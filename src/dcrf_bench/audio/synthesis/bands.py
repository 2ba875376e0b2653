"""Random accompaniments from a SoundFont: drums, a bass and chords, with no tune of their own."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import scipy.signal
from numpy.random import Generator

from dcrf_bench.audio.synthesis.performance import PlayedNote
from dcrf_bench.audio.synthesis.soundfont import DRUMS, SoundFont

_BASSES = (32, 33, 33, 34, 34, 35, 36, 38, 39)
_GUITARS, _KEYBOARDS = (24, 25, 26, 27, 28, 29, 30), (0, 1, 4, 5, 7, 16, 17, 18, 48, 50, 61, 89, 90)
_SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
_BAR = 8  # steps


def play_band(font: SoundFont, seconds: float, rate: int, random: Generator) -> np.ndarray:
    step, key = 30 / random.uniform(70, 200), int(random.integers(12))
    steps = int(seconds / step) + 1
    degrees = random.integers(7, size=steps).repeat(random.choice([_BAR // 2, _BAR, 2 * _BAR]))
    chords = key + _SCALE[np.add.outer(degrees[:steps], [0, 2, 4]) % 7]

    def played(keys: Callable[[int], Sequence[int]], density: float) -> Iterator[PlayedNote]:
        """Strike the keys of each step in a rhythm that repeats with the bar."""
        rhythm = random.random(_BAR) < density
        rhythm[random.choice([0, 0, 1])] = True
        hits, held = np.flatnonzero(np.resize(rhythm, steps)), random.choice([0.3, 0.7, 0.97, 0.97])
        for at, following in zip(hits, [*hits[1:], steps], strict=True):
            for each in keys(int(at)):
                start = step * at + random.uniform(0, 0.02)
                end = step * (at + held * (following - at))
                yield PlayedNote(start, end, int(each), 0, random.normal(0, 2))

    def harmony(lowest: int, kind: int) -> Callable[[int], Sequence[int]]:
        def keys(at: int) -> Sequence[int]:
            close = lowest + (chords[at] - lowest) % 12
            root = close[0]
            broken = [np.sort(close)[at % 3]]
            walking = [root if random.random() < 0.6 else random.choice(close)]
            return [walking, [*close], [*close, *close + 12], [root, root + 7, root + 12], broken][
                kind
            ]

        return keys

    def part(program: int, notes: Iterator[PlayedNote], driven: float = 0) -> np.ndarray:
        audio = font.part(program, notes, seconds, rate)
        if random.random() < driven:  # through an amplifier
            audio = np.tanh(audio * np.exp(random.uniform(0, 3)) / (audio.std() + 1e-9))
            cabinet = scipy.signal.butter(2, random.uniform(2000, 5000), fs=rate)
            audio = scipy.signal.lfilter(*cabinet, audio)
        return audio / (audio.std() + 1e-9) * 10 ** (random.normal(0, 3) / 20)

    def kit() -> Iterator[PlayedNote]:
        cymbal = int(random.choice([42, 42, 46, 51]))
        yield from played(lambda at: [36], 0.3)
        yield from played(lambda at: [38 if at % 4 == 2 else random.choice([cymbal, 45, 49])], 0.4)
        yield from played(lambda at: [cymbal], 0.8)

    bass = harmony(int(random.integers(28, 41)), 0)
    parts = [part(random.choice(_BASSES), played(bass, random.uniform(0.2, 1.2)), 0.2)]
    if random.random() < 0.85:
        parts.append(part(DRUMS + random.choice([0, 8, 16, 24, 25, 32]), kit()))
    for _ in range(random.choice([0, 1, 1, 1, 2, 2, 2, 3])):
        guitar = random.random() < 0.6
        keys = harmony(int(random.integers(40, 62)), int(random.integers(1, 5)))
        program = random.choice(_GUITARS if guitar else _KEYBOARDS)
        parts.append(part(program, played(keys, random.uniform(0, 1.1)), 0.5 * guitar))
    return np.array(parts, np.float32).sum(axis=0)
