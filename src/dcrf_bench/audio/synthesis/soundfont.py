"""Held notes and whole parts from a General MIDI SoundFont."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from dcrf_bench.audio.synthesis.performance import PlayedNote
from dcrf_bench.audio.synthesis.sampler import Player, Tone
from dcrf_bench.common.errors import InputError

# Programs that sustain and sound as written, each with the mean pitches that suit a phrase.
PROGRAMS = {
    20: (40, 80),  # reed organ
    22: (58, 80),  # harmonica
    40: (57, 90),  # violin
    41: (50, 78),  # viola
    42: (36, 68),  # cello
    43: (30, 54),  # double bass
    52: (42, 80),  # choir
    53: (42, 80),  # "ooh"
    56: (56, 80),  # trumpet
    57: (40, 68),  # trombone
    58: (30, 56),  # tuba
    60: (45, 72),  # horn
    64: (58, 82),  # the four saxophones
    65: (52, 76),
    66: (46, 70),
    67: (36, 62),
    68: (60, 86),  # oboe
    69: (54, 76),  # English horn
    70: (34, 64),  # bassoon
    71: (50, 84),  # clarinet
    73: (62, 90),  # flute
    74: (62, 90),  # recorder
}
# Further soloists: pianos, a vibraphone, organs, guitars, basses and synthesisers.
SOLO_PROGRAMS = PROGRAMS | {
    **dict.fromkeys((0, 1, 4, 6), (40, 90)),
    **dict.fromkeys((11, 21, 72, 75, 78, 79, 80, 81, 84), (55, 90)),
    **dict.fromkeys((24, 25, 26, 27, 29, 30), (45, 80)),
    **dict.fromkeys((32, 33, 34, 35), (30, 52)),
}
VOICE_PROGRAMS, DRUMS = (52, 53), 128
_RATE = 48_000  # its own resampling is coarse, so ours does the rest
_LONGEST_SKIP_SECONDS = 0.15  # of a slow attack, which a note in a slur does not have


class SoundFont:
    def __init__(self, path: Path) -> None:
        if not find_spec("tinysoundfont"):
            raise InputError(
                "a SoundFont is played by tinysoundfont: pip install --no-deps tinysoundfont. "
                "On Python 3.13, and on Linux with ARM, that needs a C++ compiler"
            )
        import tinysoundfont

        self.synth = tinysoundfont.Synth(samplerate=_RATE)
        try:
            self.font = self.synth.sfload(str(path))
        except RuntimeError as error:
            raise InputError(f"cannot read {path} as a SoundFont") from error
        self.programs = [n for n in PROGRAMS if self._has(n)]
        if not self.programs:
            raise InputError(f"{path} has none of General MIDI's strings, winds or voices")

    def _has(self, program: int) -> bool:
        return (
            self.synth.sfpreset_name(self.font, DRUMS * (program >= DRUMS), program % DRUMS)
            is not None
        )

    def part(
        self, program: int, notes: Iterable[PlayedNote], seconds: float, rate: int
    ) -> np.ndarray:
        """Play notes that may overlap, as a keyboard or the drums do."""
        if not self._has(program):
            raise InputError(f"the SoundFont lacks General MIDI's program {program % DRUMS + 1}")
        drums = program >= DRUMS
        self.synth.program_select(0, self.font, 0, program % DRUMS, is_drums=drums)
        self.synth.set_tuning(0, 0)
        events = [(seconds, 0, 0)]
        for note in notes:
            velocity = int(np.clip(100 + 5 * note.level_db, 20, 127))
            events += [
                (note.start_seconds, velocity, note.pitch),
                (note.end_seconds, 0, note.pitch),
            ]
        played, now = [], 0
        for time, velocity, key in sorted(events):
            if (samples := round(min(time, seconds) * _RATE) - now) > 0:
                played.append(np.frombuffer(self.synth.generate_simple(samples), np.float32))
                now += samples
            self.synth.noteon(0, key, velocity) if velocity else self.synth.noteoff(0, key)
        self._silence()
        stereo = np.concatenate(played)
        return soxr.resample(stereo[::2] + stereo[1::2], _RATE, rate, "MQ")

    def _silence(self) -> None:
        self.synth.sounds_off(0)
        self.synth.generate_simple(_RATE // 20)  # even that lets a note ring for a moment

    def player(self, pitch: float, random: Generator, soloist: bool = False) -> Player:
        """Choose an instrument for a phrase of this mean pitch. A soloist is never a voice."""
        ranges = {n: PROGRAMS[n] for n in self.programs}
        if soloist:
            ranges = {n: SOLO_PROGRAMS[n] for n in SOLO_PROGRAMS if n not in VOICE_PROGRAMS}
        suited = [n for n, (low, high) in ranges.items() if low <= pitch <= high and self._has(n)]
        program = int(random.choice(suited or self.programs))
        longest_skip = _LONGEST_SKIP_SECONDS * random.choice([0.1, 1]) * (program in PROGRAMS)

        def tone(pitch: int, seconds: float, rate: int, random: Generator) -> Tone:
            # A neighbouring key, retuned, sounds like another make of the instrument.
            key, skip = pitch + int(random.integers(-2, 3)), random.uniform(0, longest_skip)
            self.synth.program_select(0, self.font, 0, program)
            self.synth.set_tuning(0, pitch - key)
            self.synth.noteon(0, key, int(random.integers(60, 120)))
            played = self.synth.generate_simple(round((seconds + skip) * _RATE))
            self._silence()
            left, right = np.frombuffer(played, np.float32).reshape(-1, 2)[round(skip * _RATE) :].T
            louder = left if left.std() > right.std() else right
            return Tone(soxr.resample(louder, _RATE, rate, "MQ"), np.array([pitch]))

        return tone
