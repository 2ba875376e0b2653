"""Rough sketches of the sound of orchestral instruments and singers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Formant(NamedTuple):
    hz: float
    octaves: float  # width
    gain_db: float


@dataclass(frozen=True)
class Instrument:
    name: str
    slope_db: float  # fall for each doubling of the harmonic number
    low_cut_hz: float  # the body radiates little below this, so low notes have weak fundamentals
    high_cut_hz: float
    formants: tuple[Formant, ...] = ()
    second_harmonic_db: float = 0.0  # other even harmonics get less of this
    attack_seconds: float = 0.04
    vibrato_cents: float = 3.0
    noise_db: float = -32.0  # of breath or bow, against the tone

    def spectrum_db(self, fundamental_hz: float, harmonics: np.ndarray) -> np.ndarray:
        """Return the level of each of these harmonics, which are counted from 1."""
        hz = fundamental_hz * harmonics
        level = -self.slope_db * np.log2(harmonics)
        level -= 10 * np.log10(
            (1 + (self.low_cut_hz / hz) ** 4) * (1 + (hz / self.high_cut_hz) ** 6)
        )
        level += np.where(harmonics % 2 == 0, self.second_harmonic_db * 2 / harmonics, 0)
        for formant in self.formants:
            level += formant.gain_db * np.exp(
                -0.5 * (np.log2(hz / formant.hz) / formant.octaves) ** 2
            )
        return level


FLUTE = Instrument("flute", 9, 250, 2500, attack_seconds=0.06, vibrato_cents=12, noise_db=-24)
OBOE = Instrument(
    "oboe", 4, 500, 3500, (Formant(1100, 0.4, 10), Formant(2900, 0.3, 6)), vibrato_cents=7
)
CLARINET = Instrument("clarinet", 5, 150, 2200, (Formant(1400, 0.5, 5),), second_harmonic_db=-22)
SAXOPHONE = Instrument(
    "saxophone", 6, 200, 3000, (Formant(650, 0.5, 6),), vibrato_cents=9, noise_db=-27
)
BASSOON = Instrument("bassoon", 4, 220, 1500, (Formant(480, 0.4, 11), Formant(1150, 0.3, 5)))
TRUMPET = Instrument("trumpet", 3, 450, 2500, (Formant(1250, 0.6, 6),), attack_seconds=0.03)
HORN = Instrument("horn", 6, 200, 1100, (Formant(420, 0.6, 6),), attack_seconds=0.06)
TROMBONE = Instrument("trombone", 3, 230, 1400, (Formant(560, 0.6, 6),), attack_seconds=0.05)
TUBA = Instrument("tuba", 5, 110, 600, (Formant(240, 0.6, 6),), attack_seconds=0.07)
VIOLIN = Instrument(
    "violin",
    6,
    260,
    4000,
    (Formant(480, 0.2, 6), Formant(2400, 0.5, 8)),
    attack_seconds=0.08,
    vibrato_cents=18,
    noise_db=-27,
)
CELLO = Instrument(
    "cello",
    6,
    100,
    2500,
    (Formant(200, 0.3, 5), Formant(1200, 0.5, 5)),
    attack_seconds=0.09,
    vibrato_cents=14,
    noise_db=-27,
)
# A trained voice's vibrato reaches into the neighbouring semitones.
HIGH_VOICE = Instrument(
    "singer",
    9,
    200,
    3500,
    (Formant(750, 0.4, 10), Formant(1200, 0.3, 7), Formant(3000, 0.25, 9)),
    attack_seconds=0.06,
    vibrato_cents=80,
    noise_db=-28,
)
LOW_VOICE = Instrument(
    "singer",
    8,
    120,
    3200,
    (Formant(450, 0.4, 11), Formant(850, 0.3, 7), Formant(2600, 0.2, 12)),
    attack_seconds=0.06,
    vibrato_cents=60,
    noise_db=-28,
)
