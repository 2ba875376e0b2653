"""Rooms, noise and percussion."""

import numpy as np

LOWEST_NOISE_HZ = 30
BEAT_SECONDS = 0.5


def room_response(seconds: float, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Return the direct sound, and a tail of equal energy that falls by 60 dB in `seconds`."""
    time = np.arange(1, max(2, round(seconds * rate))) / rate
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * (time - time[0]) / seconds)
    return np.concatenate([[1], tail / np.linalg.norm(tail)])


def pink_noise(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    hz = np.fft.rfftfreq(samples, 1 / rate)
    slope = (hz >= LOWEST_NOISE_HZ) / np.sqrt(hz.clip(min=LOWEST_NOISE_HZ))
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(samples)) * slope, samples)


def drums(samples: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Play kick and snare in turn on the beat, with a hi-hat on each half beat."""
    time = np.arange(samples) / rate
    since_hat, since_kick = time % (BEAT_SECONDS / 2), time % (2 * BEAT_SECONDS)
    since_snare = (time + BEAT_SECONDS) % (2 * BEAT_SECONDS)
    noise = rng.standard_normal(samples)
    # The kick's pitch falls from 150 to 50 Hz.
    kick = np.sin(2 * np.pi * (50 * since_kick + 3 * (1 - np.exp(-since_kick / 0.03))))
    snare = 0.5 * noise + 0.5 * np.sin(2 * np.pi * 190 * since_snare)
    return (
        kick * np.exp(-since_kick / 0.08)
        + snare * np.exp(-since_snare / 0.06)
        + 0.15 * np.diff(noise, prepend=0) * np.exp(-since_hat / 0.02)
    )
