"""Training segments: a lead and an accompaniment that have never met, varied at random."""

import numpy as np
import torch
from numpy.random import Generator

from dcrf_bench.audio.effects import drums, pink_noise
from dcrf_bench.audio.synthesis.timbres import improvise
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
    QUIET_SHARE,
    Excerpt,
    at_unit_level,
    coloured,
    gain,
    in_a_room,
    part_of,
    room_tone,
    with_a_quiet_part,
)
from dcrf_bench.tasks.task import SongFiles

USUAL_RANGE = 36, 80
COLOUR_DB = 2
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
        variety, mixed = self.variety, False
        sir_db = random.uniform(*self.training.sir_db)
        if made_up := random.random() < variety.instruments:
            lead, midi = self._instrument(random)
            sir_db = random.uniform(7, 25)  # or nothing would tell it from the band
        else:
            clip = self.leads[random.integers(len(self.leads))]
            (lead, excerpt), mixed = self._excerpt(clip.audio, random), clip.mixed
            midi = excerpt.pitches(clip.midi)
        if random.random() < variety.pauses and not mixed:
            kept, fade = part_of(self.frames, len(lead), random)
            sounds = random.random() < 0.6
            lead, midi = lead * fade * sounds, midi * kept * sounds
        if random.random() < variety.rooms:
            lead = in_a_room(lead, 1, random)
        if mixed or random.random() < variety.alone * (SOLO_INSTRUMENTS if made_up else 1):
            other, sir_db = (
                room_tone(self._excerpt(self.noise, random)[0], random),
                random.uniform(25, 90),
            )
        else:
            other = self._accompaniment(made_up, random)
        lead, other = (coloured(each, COLOUR_DB, random) for each in (lead, other))
        audio = lead + gain(-sir_db) * other
        if random.random() < QUIET_SHARE:
            audio = with_a_quiet_part(audio, random)
        return audio, midi[None]

    def _instrument(self, random: Generator) -> Segment:
        centre = random.uniform(*(WHOLE_RANGE if random.random() < 0.5 else USUAL_RANGE))
        audio, pitches = improvise((self.frames - 1) * HOP + 1, RATE, centre, WHOLE_RANGE, random)
        return at_unit_level(audio[:-1]), pitches[::HOP]

    def _accompaniment(self, of_an_instrument: bool, random: Generator) -> np.ndarray:
        draw = random.random()
        if of_an_instrument and draw > 0.5:
            return self._instrument(random)[0]
        if draw < self.variety.noise or not self.backings:
            source = self.noise if random.random() < 0.5 else self.drums
        else:
            source = self.backings[random.integers(len(self.backings))]
        return self._excerpt(source, random)[0]

    def _excerpt(self, audio: np.ndarray, random: Generator) -> tuple[np.ndarray, Excerpt]:
        shift = random.triangular(-1, 0, 1) * self.variety.shift_semitones
        excerpt = Excerpt(len(audio), self.frames, shift, random)
        return excerpt.play(excerpt.cut(audio)), excerpt
