"""Playing a part from any source of held notes, with vibrato and glides, and with exact labels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from numpy.random import Generator

from dcrf_bench.audio.synthesis.performance import PlayedNote
from dcrf_bench.audio.synthesis.timbres import Timbre

LABEL_SECONDS = 0.01
_BREATH_SECONDS = 0.1  # a shorter gap between two notes is no rest
_SLOWEST_END = 7  # times the usual release, at the end of a phrase
_SPARE = 1.3  # of a tone's length, since a bend upwards reads it faster


class Tone(NamedTuple):
    audio: np.ndarray
    midi: np.ndarray  # its true pitch, a value every LABEL_SECONDS; the last one holds


# It gives a held note, from a MIDI pitch, a length in seconds, the sample rate and a generator.
Player = Callable[[int, float, int, Generator], Tone]


def made_up_player(random: Generator) -> Player:
    timbre, breath = Timbre(random), 10 ** (random.uniform(-55, -22) / 20)

    def tone(pitch: int, seconds: float, rate: int, random: Generator) -> Tone:
        hz, samples = 440 * 2 ** ((pitch - 69) / 12), round(seconds * rate)
        places = np.arange(samples) * (hz / rate) % 1
        first, last = (timbre.period(hz, 0.44 * rate / hz, random) for _ in range(2))
        at = (places * len(first)).astype(int)
        audio = first[at] + np.linspace(0, random.uniform(0, 0.6), samples) * last[at]
        return Tone(audio + breath * random.standard_normal(samples), np.array([pitch]))

    return tone


class Manner:
    """Shapes the notes of one phrase, as one player would."""

    def __init__(self, most_vibrato: float, random: Generator, soloist: bool = False) -> None:
        """A soloist may also scoop into notes, or pluck them."""
        self.vibrato = most_vibrato * random.choice([0.05, 0.3, 1.0]) * random.uniform(0.3, 1)
        self.glide = random.choice([0.002, 0.002, 0.015, 0.04])
        self.attack, self.release = random.uniform(0.01, 0.07), random.uniform(0.02, 0.09)
        self.legato, self.detuning = random.random() < 0.6, random.normal(-0.06, 0.07)
        self.vibrato_hz, self.delay = random.uniform(4.5, 7.5), random.uniform(0.01, 0.4)
        self.tremolo_db = random.uniform(0, 2.5) * (random.random() < 0.4)
        self.scoops = soloist * random.choice([0, 0, 0, 0.3, 1])  # the share of such notes
        self.decay = soloist * (random.random() < 0.25) * random.uniform(0.5, 7)

    def bend(self, time: np.ndarray, step: int, random: Generator) -> np.ndarray:
        """Return a note's bend in semitones. `step` leads back to the note before."""
        knots = np.arange(0, time[-1] + 0.15, 0.15)
        start = (np.clip(step, -5, 5) + random.normal(-0.1, 0.25)) * np.exp(-time / self.glide)
        if random.random() < self.scoops and time[-1] > 0.2:
            left = (1 - time / random.uniform(0.05, min(0.25, time[-1] / 2))).clip(min=0)
            start = -random.uniform(0.7, 3) * left ** random.uniform(1, 2)
        # A note of a run or a trill is too short for vibrato.
        depth = self.vibrato * min(1, (time[-1] / 0.35) ** 2) * np.minimum(time / self.delay, 1)
        drift = np.interp(time, knots, random.normal(0, random.uniform(0, 0.07), len(knots)))
        return self.detuning + depth * self._wave(time, random) + drift + start

    def swell(self, time: np.ndarray, random: Generator) -> np.ndarray:
        """Return a note's gain between its attack and its release."""
        knots = random.normal(0, min(1.5, 4 * time[-1]), 4)
        decibels = np.interp(time, np.linspace(0, time[-1], 4), knots)
        decibels += self.tremolo_db * self._wave(time, random)
        return 10 ** (decibels / 20) * np.exp(-np.minimum(self.decay * time, 3))

    def envelope(self, time: np.ndarray, random: Generator) -> np.ndarray:
        attack = self.attack / (10 if self.decay else 1)
        ramp = np.minimum(time / attack, (time[-1] - time) / self.release).clip(0, 1)
        return np.sin(np.pi / 2 * ramp) * self.swell(time, random)

    def _wave(self, time: np.ndarray, random: Generator) -> np.ndarray:
        return np.sin(2 * np.pi * (self.vibrato_hz * time + random.random()))


def play(
    notes: list[PlayedNote],
    cast: Callable[[float], tuple[Player, Manner]],
    seconds: float,
    rate: int,
    random: Generator,
) -> Tone:
    """Play a part. After each breath, `cast` gives a new player for the phrase's mean pitch."""
    audio = np.zeros(round(seconds * rate), np.float32)
    midi, step = np.zeros(int(seconds / LABEL_SECONDS)), round(LABEL_SECONDS * rate)
    for phrase in _phrases(notes):
        player, manner = cast(float(np.mean([note.pitch for note in phrase])))
        # A note's label begins where it grows louder than the one before.
        late = round(1 / (1 / manner.attack + 1 / manner.release) / LABEL_SECONDS)
        for place, note in enumerate(phrase):
            first, following = round(note.start_seconds / LABEL_SECONDS), phrase[place + 1 :]
            end, release = note.end_seconds, manner.release
            if following:
                stop = round((start := following[0].start_seconds) / LABEL_SECONDS) + late
                end = start if manner.legato else end
                if following[0].pitch == note.pitch:  # or it would sound as one note
                    parted = min(end, start - release * random.uniform(0.4, 1))
                    end = max(parted, (note.start_seconds + start) / 2)
            else:  # it dies away, and its label ends at about a third of its loudness
                release *= random.uniform(1, _SLOWEST_END)
                end = max(end - release / 2, (note.start_seconds + end) / 2)
                stop = round((end + release / 2) / LABEL_SECONDS) + 1
            back = phrase[max(place - 1, 0)].pitch - note.pitch
            length = end - note.start_seconds + release
            sound, pitches = _sound(note, player, manner, length, back, rate, random)
            if not following:
                fading = min(len(sound), round(release * rate))
                sound[-fading:] *= np.linspace(1, 0, fading) ** 1.5
            audio[first * step :][: len(sound)] += sound[: len(audio) - first * step]
            if sound.any():  # a SoundFont may lack this note
                frames = np.arange(first + (late if place else 1), min(stop + 1, len(midi)))
                midi[frames] = pitches.take(frames - first, mode="clip")
    return Tone(audio, midi)


def _phrases(notes: list[PlayedNote]) -> list[list[PlayedNote]]:
    phrases = [[notes[0]]]
    for note in notes[1:]:
        if note.start_seconds - phrases[-1][-1].end_seconds > _BREATH_SECONDS:
            phrases.append([])
        phrases[-1].append(note)
    return phrases


def _sound(
    note: PlayedNote,
    player: Player,
    manner: Manner,
    seconds: float,
    back: int,
    rate: int,
    random: Generator,
) -> Tone:
    """Play one note. The player's tone is read at a changing speed, which bends its pitch."""
    tone = player(note.pitch, _SPARE * seconds, rate, random)
    samples, step = np.arange(round(seconds * rate)), round(LABEL_SECONDS * rate)
    coarse = np.append(samples[: -1 : step // 5], samples[-1])
    bend = manner.bend(coarse / rate, back, random) + note.cents / 100
    places = np.cumsum(np.interp(samples, coarse, np.exp2(bend / 12)))
    audio = scipy.ndimage.map_coordinates(tone.audio, places[None], order=3)
    level = 10 ** (note.level_db / 20) / (audio.std() + 1e-9)
    audio *= np.interp(samples, coarse, level * manner.envelope(coarse / rate, random))
    own = np.interp(places[::step] / step, np.arange(len(tone.midi)), tone.midi)
    return Tone(audio, own + np.interp(samples[::step], coarse, bend))
