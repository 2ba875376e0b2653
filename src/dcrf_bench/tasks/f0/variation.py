"""Ways to make a recording sound like another one, for training."""

import numpy as np
import scipy.fft
import scipy.signal
import soxr
from numpy.random import Generator

from dcrf_bench.audio.effects import room_response
from dcrf_bench.audio.synthesis.timbres import Timbre
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE

MOST_QUIET_DB = 45
HUM_SHARE = 0.35
ONSET_FRAMES = 1.2  # the spread of an onset's label
LEAP = 2  # semitones between two frames, across which a pitch is not interpolated


def at_unit_level(audio: np.ndarray) -> np.ndarray:
    return (audio / (audio.std(dtype=float) + 1e-20)).astype(np.float32)


def gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


class Excerpt:
    """A random stretch of a recording, played at another speed and so pitch, as a tape is."""

    def __init__(self, length: int, frames: int, semitones: float, random: Generator) -> None:
        self.semitones, self.speed = semitones, 2 ** (semitones / 12)
        self.samples = (frames - 1) * HOP
        self.needed = round(self.samples * self.speed) + 8
        self.first = int(random.integers(max(1, (length - self.needed) // HOP + 1)))
        self.places = self.first + self.speed * np.arange(frames)

    def cut(self, audio: np.ndarray) -> np.ndarray:
        """Cut the stretch out, still at its own speed. Silence follows the recording's end."""
        cut = audio[self.first * HOP :][: self.needed].astype(np.float32)
        return np.pad(cut, (0, self.needed - len(cut)))

    def play(self, cut: np.ndarray) -> np.ndarray:
        return (soxr.resample(cut, self.speed, 1, "LQ") if self.semitones else cut)[: self.samples]

    def pitches(self, midi: np.ndarray) -> np.ndarray:
        midi, below = np.append(midi, 0), self.places.astype(int)
        nearest = midi.take(np.rint(self.places).astype(int), mode="clip")
        low, high = midi.take(below, mode="clip"), midi.take(below + 1, mode="clip")
        between = np.where(
            np.abs(high - low) < LEAP, low + (high - low) * (self.places % 1), nearest
        )
        return np.where(nearest > 0, between + self.semitones, 0)

    def onsets(self, notes: np.ndarray) -> np.ndarray:
        """Return a peak at each note's start. With no notes, nothing is known."""
        apart = (self.places[:, None] - FRAME_RATE * notes[:, 0]) / self.speed
        peaks = np.exp(-0.5 * np.abs(apart / ONSET_FRAMES).clip(max=9) ** 2)
        return peaks.max(axis=1) if len(notes) else np.full(len(self.places), np.nan)


def in_a_room(audio: np.ndarray, longest_seconds: float, random: Generator) -> np.ndarray:
    room = room_response(random.uniform(0.1, longest_seconds), RATE, random)
    room[1:] *= random.uniform(0.1, 0.7)
    return scipy.signal.oaconvolve(audio, room.astype(np.float32))[: len(audio)]


def coloured(audio: np.ndarray, spread_db: float, random: Generator) -> np.ndarray:
    """Pass audio through a random equaliser, at the level that it had.

    It has broad slopes, narrow peaks as an instrument's body has, and at times a cut of the bass.
    """
    size = scipy.fft.next_fast_len(len(audio), real=True)
    knots = np.geomspace(40, RATE / 2, 65)
    decibels = np.interp(range(65), range(0, 65, 8), random.normal(0, spread_db, 9))
    decibels += random.normal(0, spread_db * random.random(), len(knots))
    lowest_hz = random.uniform(100, 450) * (random.random() < 0.3)
    gains = 10 ** (decibels / 20) / np.hypot(1, (lowest_hz / knots) ** 2)
    curve = np.interp(scipy.fft.rfftfreq(size, 1 / RATE), knots, gains).astype(np.float32)
    changed = scipy.fft.irfft(scipy.fft.rfft(audio, size) * curve, size)[: len(audio)]
    return changed * (audio.std() / (changed.std() + 1e-12))


def distorted(audio: np.ndarray, random: Generator) -> np.ndarray:
    """Clip audio at unit level softly, which also evens out its loudness."""
    drive = np.float32(np.exp(random.uniform(-1, 1.2)))
    return np.tanh(drive * audio) / min(1, drive)


def overdriven(audio: np.ndarray, random: Generator) -> np.ndarray:
    """Clip audio hard and unevenly, and pass it through a loudspeaker."""
    clipped = np.tanh(np.exp(random.uniform(0.5, 3)) * audio + random.uniform(0, 0.5))
    speaker = scipy.signal.butter(2, [120, random.uniform(2500, 6000)], "bandpass", fs=RATE)
    return at_unit_level(scipy.signal.lfilter(*speaker, clipped))


def part_of(frames: int, samples: int, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Choose all before or after a random moment: its frames, and a quick fade for samples."""
    moment, side = random.random(), random.choice([-1, 1])
    fade = 0.5 + side * (np.linspace(0, 1, samples, dtype=np.float32) - moment) * frames / 2
    return side * (np.linspace(0, 1, frames) - moment) > 0, fade.clip(0, 1).astype(np.float32)


def with_a_quiet_part(audio: np.ndarray, random: Generator) -> np.ndarray:
    fade = part_of(len(audio) // HOP, len(audio), random)[1]
    return audio * 10 ** (fade * random.uniform(-MOST_QUIET_DB, 0) / 20)


def room_tone(noise: np.ndarray, random: Generator) -> np.ndarray:
    """Return the sound of a pause: this noise, and at times the hum or buzz of the mains."""
    if random.random() > HUM_SHARE:
        return noise
    hum = mains(len(noise), random)
    return at_unit_level(noise * gain(random.uniform(-70, 0)) + hum)


def mains(samples: int, random: Generator) -> np.ndarray:
    hz = random.choice([50, 60, 100, 120]) * random.normal(1, 0.001)
    period = Timbre(random).period(hz, random.choice([3, 8, 60]), random)
    return period[(np.arange(samples) * (hz / RATE * len(period))).astype(int) % len(period)]
