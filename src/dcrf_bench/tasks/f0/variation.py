"""Ways to make a recording sound like another one, for training."""

import numpy as np
import scipy.fft
import scipy.signal
import soxr
from numpy.random import Generator

from dcrf_bench.audio.effects import room_response
from dcrf_bench.tasks.f0.grid import HOP, RATE

QUIET_SHARE, MOST_QUIET_DB = 0.06, 45  # of the segments that have a quiet part
HUM_SHARE = 0.25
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


def in_a_room(audio: np.ndarray, longest_seconds: float, random: Generator) -> np.ndarray:
    room = room_response(random.uniform(0.1, longest_seconds), RATE, random)
    room[1:] *= random.uniform(0.1, 0.7)
    return scipy.signal.oaconvolve(audio, room.astype(np.float32))[: len(audio)]


def coloured(audio: np.ndarray, spread_db: float, random: Generator) -> np.ndarray:
    """Pass audio through a random equaliser, at the level that it had."""
    size = scipy.fft.next_fast_len(len(audio), real=True)
    knots = np.geomspace(40, RATE / 2, 9)
    gains = 10 ** (random.normal(0, spread_db, len(knots)) / 20)
    curve = np.interp(scipy.fft.rfftfreq(size, 1 / RATE), knots, gains).astype(np.float32)
    changed = scipy.fft.irfft(scipy.fft.rfft(audio, size) * curve, size)[: len(audio)]
    return changed * (audio.std() / (changed.std() + 1e-12))


def part_of(frames: int, samples: int, random: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Choose all before or after a random moment: its frames, and a quick fade for samples."""
    moment, side = random.random(), random.choice([-1, 1])
    fade = 0.5 + side * (np.linspace(0, 1, samples, dtype=np.float32) - moment) * frames / 2
    return side * (np.linspace(0, 1, frames) - moment) > 0, fade.clip(0, 1).astype(np.float32)


def with_a_quiet_part(audio: np.ndarray, random: Generator) -> np.ndarray:
    fade = part_of(len(audio) // HOP, len(audio), random)[1]
    return audio * 10 ** (fade * random.uniform(-MOST_QUIET_DB, 0) / 20)


def room_tone(noise: np.ndarray, random: Generator) -> np.ndarray:
    """Return the sound of a pause: this noise, and at times the hum of the mains."""
    if random.random() > HUM_SHARE:
        return noise
    phases = 2 * np.pi * random.choice([50, 60]) / RATE * np.arange(len(noise), dtype=np.float32)
    gains = 10 ** (random.normal(-3 * np.arange(5), 10) / 20)
    hum = sum(each * np.sin(number * phases) for number, each in enumerate(gains, 1))
    return at_unit_level(noise * gain(random.uniform(-40, 0)) + at_unit_level(np.array(hum)))
