"""Training segments: any take of each voice, varied at random."""

import numpy as np
import torch
from numpy.random import Generator

from dcrf_bench.audio.effects import pink_noise
from dcrf_bench.tasks.f0.batches import RemixedData, Segment
from dcrf_bench.tasks.f0.ensemble.scoring import mixtures
from dcrf_bench.tasks.f0.ensemble.settings import (
    FEWEST_VOICES,
    MOST_VOICES,
    EnsembleCondition,
    EnsembleSettings,
)
from dcrf_bench.tasks.f0.ensemble.stems import Stems
from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE
from dcrf_bench.tasks.f0.measures import multipitch
from dcrf_bench.tasks.f0.scores import mean_of, predict
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD, Tracker
from dcrf_bench.tasks.f0.variation import (
    Excerpt,
    at_unit_level,
    coloured,
    gain,
    in_a_room,
    room_tone,
    with_a_quiet_part,
)
from dcrf_bench.tasks.task import SongFiles

COLOUR_DB = 4
NOISE_DB = -80, -15  # against one voice
LONGEST_ROOM_SECONDS = 1.2
QUIET_SHARE = 0.12  # of the segments, which have a quiet part
REST_SECONDS = 0.4, 20
APART_SHARE = (
    0.08  # of the segments, whose voices come from different bars and so form any interval
)


def load(settings: EnsembleSettings, songs: SongFiles, device: torch.device) -> "EnsembleData":
    train, validation = ([*map(Stems.load, paths)] for paths in (songs.train, songs.validation))
    return EnsembleData(settings, train, validation, device)


class EnsembleData(RemixedData):
    def __init__(
        self,
        settings: EnsembleSettings,
        train: list[Stems],
        validation: list[Stems],
        device: torch.device,
    ) -> None:
        super().__init__(settings.training, sum(len(song.names) for song in train))
        self.songs, self.variety = [(song, song.takes()) for song in train], settings.augmentation
        self.validation, self.device = validation, device
        self.by_height = settings.model.by_height
        self.most = min(MOST_VOICES, max(len(takes) for _, takes in self.songs))
        self.frames = max(2, round(settings.training.segment_seconds * FRAME_RATE))
        noise = pink_noise((self.frames + 500) * HOP, RATE, np.random.default_rng(0))
        self.noise = at_unit_level(noise)

    def validate(self, system: Tracker) -> float:
        found = predict(system, mixtures(self.validation, EnsembleCondition()), self.device)
        pitches = ((clip.midi, tracks.sounding(USUAL_THRESHOLD, 0)) for clip, tracks in found)
        return mean_of(multipitch(*pair)["f_measure"] for pair in pitches) or 0.0

    def draw(self, count: int, random: Generator) -> list[Segment]:
        """Mix segments that all have the same number of voices."""
        voices = self.most
        if voices > FEWEST_VOICES and random.random() < self.variety.fewer_voices:
            voices = int(random.integers(FEWEST_VOICES, voices))
        songs = [(song, takes) for song, takes in self.songs if len(takes) >= voices]
        chosen = (songs[place] for place in random.integers(len(songs), size=count))
        return [self._segment(song, takes, voices, random) for song, takes in chosen]

    def _segment(
        self, song: Stems, takes: list[list[int]], voices: int, random: Generator
    ) -> Segment:
        parts = np.sort(random.choice(len(takes), voices, replace=False))
        tracks = song.from_the_top([random.choice(takes[part]) for part in parts])
        shift = random.triangular(-1, 0, 1) * self.variety.shift_semitones
        excerpts = [Excerpt(song.audio.shape[1], self.frames, shift, random) for _ in tracks]
        if random.random() > APART_SHARE:
            excerpts = excerpts[:1] * voices
        cuts = [*zip(excerpts, tracks, strict=True)]
        stems = np.array([coloured(it.cut(song.audio[at]), COLOUR_DB, random) for it, at in cuts])
        midi = np.array([it.pitches(song.midi[at]) for it, at in cuts])
        onsets = np.array([it.onsets(song.notes_of(at)) for it, at in cuts])
        if random.random() < self.variety.pauses:
            _rest(stems, midi, onsets, random)
        gains = [gain(each) for each in random.normal(0, self.variety.level_db, voices)]
        audio = excerpts[0].play(gains @ stems)
        if random.random() < self.variety.rooms:
            audio = in_a_room(audio, LONGEST_ROOM_SECONDS, random)
        if random.random() < QUIET_SHARE:
            audio = with_a_quiet_part(audio, random)
        noise = self.noise[random.integers(len(self.noise) - len(audio)) :][: len(audio)]
        noise = coloured(room_tone(noise, random), 2 * COLOUR_DB, random)
        if self.by_height:
            order = by_height(midi)
            midi, onsets = (np.take_along_axis(each, order, axis=0) for each in (midi, onsets))
        return audio + gain(random.uniform(*NOISE_DB)) * noise, midi, onsets


def by_height(midi: np.ndarray) -> np.ndarray:
    """Order each frame's voices from the top, with those that rest just before the lowest.

    Which voice has a pitch cannot be heard in a moment, so the network is not asked for it.
    """
    lowest = np.where(midi > 0, midi, np.inf).argmin(axis=0) == np.arange(len(midi))[:, None]
    return np.argsort(np.where(lowest & ((midi > 0).sum(axis=0) > 1), 1, -midi), 0, kind="stable")


def _rest(stems: np.ndarray, midi: np.ndarray, onsets: np.ndarray, random: Generator) -> None:
    """Silence some voices, or all, for anything from a note to the whole segment."""
    frames, groups = midi.shape[1], np.flatnonzero(random.random(len(midi)) < 0.35)[:, None]
    for voices in [np.arange(len(midi))] if random.random() < 0.15 else groups:
        length = FRAME_RATE * np.exp(random.uniform(*np.log(REST_SECONDS)))
        edges = random.uniform(-length, frames) + np.array([0, length])
        if random.random() < 0.5 and len(starts := np.flatnonzero(onsets[voices[0]] > 0.9)):
            edges = np.array(
                [starts[abs(starts - e).argmin()] - 1 if 0 < e < frames else e for e in edges]
            )
        outside = np.abs(np.arange(frames) - edges.mean()) - np.ptp(edges) / 2
        fade = (0.5 + outside / 2).clip(0, 1)
        stems[voices] *= np.interp(np.linspace(0, frames - 1, stems.shape[1]), range(frames), fade)
        midi[voices] *= outside > 0
