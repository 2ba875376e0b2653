"""Training segments: a lead and an accompaniment that have never met, varied at random."""

import numpy as np
import torch
from numpy.random import Generator

from dcrf_bench.audio.effects import drums, pink_noise
from dcrf_bench.audio.synthesis import tunes
from dcrf_bench.audio.synthesis.performance import PlayedNote
from dcrf_bench.audio.synthesis.sampler import Manner
from dcrf_bench.tasks.f0.batches import RemixedData, Segment
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE, WHOLE_RANGE
from dcrf_bench.tasks.f0.melody.clips import Clips
from dcrf_bench.tasks.f0.melody.scoring import (
    mean_accuracy,
    threshold_for,
    validation_mixtures,
    with_leads,
)
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.scores import predict
from dcrf_bench.tasks.f0.tracker import Tracker
from dcrf_bench.tasks.f0.variation import (
    Excerpt,
    at_unit_level,
    coloured,
    distorted,
    gain,
    in_a_room,
    mains,
    overdriven,
    part_of,
    room_tone,
    with_a_quiet_part,
)
from dcrf_bench.tasks.task import SongFiles

USUAL_RANGE, BASS_RANGE, DUET_RANGE = (45, 82), (28, 50), (36, 82)
COLOUR_DB, LOUDER_DB = 3, 9
MAINS_SHARE = 0.4  # of the drones
MOST_VIBRATO = 1.6  # semitones to each side
BASS_SHARE, SECOND_TUNE_SHARE = 0.08, 0.12  # of accompaniments: bass and drums; a tune in the band
DUET_SHARE = 0.25  # of an instrument's accompaniments, which are another one that is quieter
SOLO_INSTRUMENTS = 3  # times as often alone, or a low one is taken for the band's bass


def load(settings: MelodySettings, songs: SongFiles, device: torch.device) -> "MelodyData":
    train, validation = with_leads(songs.train, "train"), with_leads(songs.validation, "validation")
    return MelodyData(settings, train, validation, device)


class MelodyData(RemixedData):
    def __init__(
        self, settings: MelodySettings, train: Clips, validation: Clips, device: torch.device
    ) -> None:
        self.training = training = settings.training
        super().__init__(training, len(train.leads + train.backings))
        self.leads, self.backings = train
        self.variety, self.validation, self.device = settings.augmentation, validation, device
        self.frames = max(2, round(training.segment_seconds * FRAME_RATE))
        fixed = np.random.default_rng(0)
        self.noise = at_unit_level(pink_noise(20 * RATE, RATE, fixed))
        self.drums = at_unit_level(drums(20 * RATE, RATE, fixed))

    def validate(self, system: Tracker) -> float:
        clips = validation_mixtures(self.validation, self.training.validation_sir_db)
        predictions = predict(system, clips, self.device)
        return mean_accuracy(predictions, threshold_for(system, predictions))

    def draw(self, count: int, random: Generator) -> list[Segment]:
        return [self.segment(random) for _ in range(count)]

    def segment(self, random: Generator) -> Segment:
        variety, mixed, sung = self.variety, False, False
        if drone := variety.drones and random.random() < variety.drones:
            lead, midi, onsets = self._drone(random)
        elif random.random() < variety.instruments:
            centre = random.uniform(*(WHOLE_RANGE if random.random() < 0.5 else USUAL_RANGE))
            lead, midi, onsets = self._instrument(centre, random)
        else:
            clip = self.leads[random.integers(len(self.leads))]
            (lead, excerpt), mixed, sung = self._excerpt(clip.audio, random), clip.mixed, clip.sung
            midi, onsets = excerpt.pitches(clip.midi), excerpt.onsets(clip.notes)
        height = midi.sum() / max(1, np.count_nonzero(midi))
        if variety.guitars and not (sung or drone) and random.random() < variety.guitars:
            lead = overdriven(in_a_room(lead, 0.2, random), random)
        if random.random() < variety.distortion:
            lead = distorted(lead, random)
        if random.random() < variety.pauses and not mixed:
            kept, fade = part_of(self.frames, len(lead), random)
            sounds = random.random() < 0.5
            lead, midi = lead * fade * sounds, midi * kept * sounds
        if random.random() < variety.rooms:
            lead = in_a_room(lead, 1.5, random)
        if mixed or drone or random.random() < variety.alone * (1 if sung else SOLO_INSTRUMENTS):
            other = room_tone(self._excerpt(self.noise, random)[0], random)
            sir_db = random.uniform(20, 80)
        else:
            other, sir_db = self._accompaniment(sung, height, random)
        lead, other = (coloured(each, COLOUR_DB, random) for each in (lead, other))
        audio = lead + gain(-sir_db) * other
        if random.random() < variety.quiet_parts:
            audio = with_a_quiet_part(audio, random)
        labels = np.array([midi, midi * sung])  # for any lead, and for a singer
        return audio, labels, np.broadcast_to(onsets, labels.shape)

    def _instrument(self, centre: float, random: Generator) -> Segment:
        """Return a made-up instrument's audio, with its pitches and onsets as one row each."""
        notes = tunes.invent(seconds := self.frames / FRAME_RATE, centre, WHOLE_RANGE, random)
        line = tunes.shape(notes, seconds, Manner(MOST_VIBRATO, random, soloist=True), random)
        return self._played(line, notes, random)

    def _drone(self, random: Generator) -> Segment:
        """Return one pitch as `_instrument` does. It is mostly low, and often perfectly steady.

        Some are the mains, and so a rest, from which only their exact pitch tells the others.
        """
        seconds, pitch = self.frames / FRAME_RATE, round(random.triangular(24, 43, 80))
        length = random.choice([seconds, seconds, random.uniform(0.15, 1)])
        notes = [
            PlayedNote(start, min(start + length, seconds), pitch, 0, 0)
            for start in np.arange(0, seconds - 0.05, length)
        ]
        line = tunes.shape(notes, seconds, Manner(MOST_VIBRATO / 2, random, soloist=True), random)
        if random.random() < MAINS_SHARE:
            hum = mains(HOP * (self.frames - 1), random)
            return hum, np.zeros(self.frames), np.zeros(self.frames)
        if random.random() < 0.6:
            line.midi[:] = pitch + random.normal(0, 0.04)
            line.loudness[:] = line.loudness if notes[1:] else 1
        return self._played(line, notes, random)

    def _played(self, line: tunes.Contour, notes: list[PlayedNote], random: Generator) -> Segment:
        whole = Excerpt(0, self.frames, 0, random)
        audio = at_unit_level(tunes.play_made_up(line, notes, whole.samples, RATE, random))
        midi = (line.midi * line.sounding)[:: round(1 / FRAME_RATE / tunes.STEP_SECONDS)]
        return audio, midi[: self.frames], whole.onsets(np.array(notes))

    def _accompaniment(
        self, sung: bool, height: float, random: Generator
    ) -> tuple[np.ndarray, float]:
        """Return what a lead of this mean pitch is mixed with, and how far above that it lies."""
        sir_db, draw = random.uniform(*self.training.sir_db), random.random()
        if not sung and draw > 1 - DUET_SHARE:
            return self._instrument(random.uniform(*DUET_RANGE), random)[0], random.uniform(6, 20)
        if draw < BASS_SHARE * (1 if sung else 3) and height > BASS_RANGE[1]:
            bass = self._instrument(random.uniform(*BASS_RANGE), random)[0]
            drums = self._excerpt(self.drums, random)[0] * gain(random.normal(0, 4))
            return at_unit_level(bass + drums), sir_db
        if random.random() < self.variety.noise or not self.backings:
            source = self.noise if random.random() < 0.5 else self.drums
            return self._excerpt(source, random)[0], sir_db
        other = self._excerpt(self.backings[random.integers(len(self.backings))], random)[0]
        if random.random() < SECOND_TUNE_SHARE:
            tune = self._instrument(random.uniform(*USUAL_RANGE), random)[0]
            other = at_unit_level(other + tune * gain(random.uniform(-12, 0)))
        # Only its level tells an instrument from those of the band.
        return other, sir_db if sung and random.random() > 0.1 else sir_db + LOUDER_DB

    def _excerpt(self, audio: np.ndarray, random: Generator) -> tuple[np.ndarray, Excerpt]:
        shift = random.triangular(-1, 0, 1) * self.variety.shift_semitones
        excerpt = Excerpt(len(audio), self.frames, shift, random)
        return excerpt.play(excerpt.cut(audio)), excerpt
