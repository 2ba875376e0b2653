"""Made-up instruments: random spectra, each played from a table of one period."""

import numpy as np
from numpy.random import Generator

TABLE = 8192  # samples of one period
_MOST_HARMONICS = 60


class Timbre:
    def __init__(self, random: Generator) -> None:
        self.slope_db = random.uniform(2, 14) if random.random() < 0.93 else 60  # or a pure tone
        self.even_db = -random.uniform(0, 25) * (random.random() < 0.25)
        self.low_cut_hz = random.uniform(20, 700 if self.slope_db < 10 else 100)
        self.high_cut_hz = np.exp(random.uniform(np.log(800), np.log(12_000)))
        self.formant_octaves = np.log2(random.uniform([250, 700, 1500], [1200, 2500, 4000]))
        self.formant_db = random.uniform(0, random.choice([12, 24]), 3) * [1, 0.7, 0.5]
        self.formant_width = random.uniform(0.2, 0.5)  # octaves
        self.own_db = random.normal(0, random.uniform(1, 6), _MOST_HARMONICS)

    def period(self, hz: float, most_harmonics: float, random: Generator) -> np.ndarray:
        """Return one period at RMS 1, so finely sampled that it needs no interpolation."""
        numbers = np.arange(1, int(np.clip(most_harmonics, 1, _MOST_HARMONICS)) + 1)
        partials = hz * numbers
        apart = (np.log2(partials)[:, None] - self.formant_octaves) / self.formant_width
        bumps = np.exp(-0.5 * apart**2)
        level = bumps @ self.formant_db - self.slope_db * np.log2(numbers)
        level += self.own_db[: len(numbers)] + self.even_db * (numbers % 2 == 0) * 2 / numbers
        level -= 10 * np.log10(
            (1 + (self.low_cut_hz / partials) ** 4) * (1 + (partials / self.high_cut_hz) ** 6)
        )
        gains = 10 ** (random.normal(level, 2) / 20) * np.exp(
            2j * np.pi * random.random(len(level))
        )
        period = np.fft.irfft(np.append(0, gains), TABLE)
        return period / period.std()
