"""Made-up instruments: random spectra, played from a table of one period, and random tunes."""

import numpy as np
from numpy.random import Generator

TABLE = 8192  # samples of one period
_MOST_HARMONICS = 60
_CONTROL = 32  # samples between the points of a curve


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


def improvise(
    samples: int, rate: int, centre: float, limits: tuple[float, float], random: Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a random tune's audio, and its MIDI pitch at each sample, which is 0 in a rest.

    It is quick enough to be made anew for each training segment.
    """
    audio, pitches = np.zeros(samples + rate, np.float32), np.zeros(samples + rate, np.float32)
    timbre, pace = Timbre(random), random.uniform(0.12, 0.9)
    vibrato = random.choice([0, 0.15, 1.0]) * random.random()
    glide = random.choice([0.002, 0.002, 0.03, 0.08])
    attack, release = random.uniform(0.004, 0.06), random.uniform(0.01, 0.08)
    decay = random.choice([0, 0, random.uniform(0.5, 4)])  # a plucked or struck note dies away
    start, pitch = round(random.uniform(0, 0.3) * rate * (random.random() < 0.4)), centre
    while start < samples:
        before = pitch
        pitch = np.clip(pitch + round(random.normal(0.3 * (centre - pitch), 3.5)), *limits)
        held = min(round(pace * random.uniform(0.5, 2) * rate), samples - start)
        length = held + round(release * rate)
        time = np.arange(0, length + _CONTROL, _CONTROL) / rate
        curve = pitch + random.normal(0, 0.06) + (before - pitch) * np.exp(-time / glide)
        curve += vibrato * np.sin(2 * np.pi * (random.uniform(4.5, 7) * time + random.random()))
        loudness = np.minimum(time / attack, (time[-1] - time) / release).clip(0, 1)
        loudness *= np.exp(random.normal(0, 0.3) - decay * time)
        midi, envelope = (
            np.interp(np.arange(length) / rate, time, each) for each in (curve, loudness)
        )
        hz = 440 * np.exp2((midi - 69) / 12)
        period = timbre.period(float(hz[held // 2]), 0.48 * rate / hz[held // 2 :].max(), random)
        places = (np.cumsum(hz) / rate % 1 * len(period)).astype(int)
        audio[start : start + length] += envelope * period[places]
        pitches[start : start + held] = midi[:held]
        start += held + round((random.random() < 0.2) * random.uniform(0.05, 0.8) * rate)
    return audio[:samples], pitches[:samples]
