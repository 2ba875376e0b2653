"""Training segments: a lead and an accompaniment that have never met, varied at random."""

import numpy as np
from numpy.random import Generator

from dcrf_bench.audio.effects import drums, pink_noise
from dcrf_bench.audio.synthesis.timbres import improvise
from dcrf_bench.tasks.f0.batches import Part
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE, WHOLE_RANGE
from dcrf_bench.tasks.f0.melody.clips import Clips
from dcrf_bench.tasks.f0.melody.settings import RemixingSettings, VarietySettings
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

USUAL_RANGE = 36, 80
COLOUR_DB = 2
SOLO_INSTRUMENTS = 3  # times as often alone, or a low one is taken for the band's bass


class Remixer:
    def __init__(self, clips: Clips, training: RemixingSettings, variety: VarietySettings) -> None:
        self.leads, self.backings = clips
        self.training, self.variety = training, variety
        self.frames = max(2, round(training.segment_seconds * FRAME_RATE))
        fixed = np.random.default_rng(0)
        self.noise = at_unit_level(pink_noise(20 * RATE, RATE, fixed))
        self.drums = at_unit_level(drums(20 * RATE, RATE, fixed))

    def segment(self, random: Generator) -> Part:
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

    def _instrument(self, random: Generator) -> Part:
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
