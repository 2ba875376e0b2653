"""Held notes from a General MIDI SoundFont."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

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
        self.programs = [
            n for n in PROGRAMS if self.synth.sfpreset_name(self.font, 0, n) is not None
        ]
        if not self.programs:
            raise InputError(f"{path} has none of General MIDI's strings, winds or voices")

    def player(self, pitch: float, random: Generator) -> Player:
        suited = [n for n in self.programs if PROGRAMS[n][0] <= pitch <= PROGRAMS[n][1]]
        program = int(random.choice(suited or self.programs))

        def tone(pitch: int, seconds: float, rate: int, random: Generator) -> Tone:
            # A neighbouring key, retuned, sounds like another make of the instrument.
            key, skip = (
                pitch + int(random.integers(-2, 3)),
                random.uniform(0, _LONGEST_SKIP_SECONDS),
            )
            self.synth.program_select(0, self.font, 0, program)
            self.synth.set_tuning(0, pitch - key)
            self.synth.noteon(0, key, int(random.integers(60, 120)))
            played = self.synth.generate_simple(round((seconds + skip) * _RATE))
            self.synth.sounds_off(0)
            self.synth.generate_simple(_RATE // 20)  # even that lets the note ring for a moment
            left, right = np.frombuffer(played, np.float32).reshape(-1, 2)[round(skip * _RATE) :].T
            louder = left if left.std() > right.std() else right
            return Tone(soxr.resample(louder, _RATE, rate, "MQ"), np.array([pitch]))

        return tone
