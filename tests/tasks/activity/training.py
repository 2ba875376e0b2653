"""The task's systems, its batches and its scores. A larger task has a file for each."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from dcrf_bench.tasks.task import Evaluation, TimedSteps
from dcrf_bench.temporal.checked import own_front_end
from dcrf_bench.temporal.stage import States, TemporalStage
from dcrf_bench.training.progress import TrainingData
from dcrf_bench.training.system import System


class Song(NamedTuple):
    """One song is a batch, and gives the `Labels` of a temporal stage."""

    name: str
    levels: torch.Tensor  # (1, frames, 1)
    active: torch.Tensor  # (1, frames): 1 where a note sounds

    @classmethod
    def read(cls, path):
        with np.load(path) as song:
            levels, active = (torch.tensor(song[key])[None] for key in ("levels", "active"))
            return cls(str(song["song"]), levels[..., None], active.long())

    def cross_entropy(self, probabilities):
        return functional.nll_loss((probabilities + 1e-8).log().mT, self.active)

    def allowed(self):
        return functional.one_hot(self.active, 2).bool()

    def named(self):
        return {"states": self.active}


class Network(System):
    def __init__(self, settings):
        super().__init__(settings)
        self.front_end = own_front_end(settings, 1, 2) or torch.nn.Linear(1, 2)
        self.temporal = TemporalStage(settings, States(2, states_are_ordered=False), ("states",))

    def loss(self, batch):
        return self.temporal.loss(self.front_end(batch.levels), None, batch)

    def predict(self, song):
        scores = self.front_end(song.levels)
        path = self.temporal.path(scores, None, self.decoder)
        return self.temporal(scores).argmax(dim=-1) if path is None else path

    def made_up_batch(self, frames):
        return Song("", torch.rand(2, frames, 1), torch.randint(2, (2, frames)))


class Threshold(System):
    def __init__(self, settings):
        super().__init__(settings)
        self.level = torch.nn.Parameter(torch.tensor(settings.threshold.start))

    def loss(self, batch):
        odds = batch.levels[..., 0] - self.level
        return functional.binary_cross_entropy_with_logits(odds, batch.active.float())

    def predict(self, song):
        return song.levels[..., 0] > self.level


class Songs(TrainingData):
    def __init__(self, files):
        self.train, self.validation = [*map(Song.read, files.train)], files.validation

    def epoch(self, rng):
        return self.train

    def validate(self, system):
        return score(system, self.validation)["error"]


def load(settings, songs, device):
    return Songs(songs)


@torch.no_grad()
def score(system, paths):
    marks = {song.name: system.predict(song) != song.active for song in map(Song.read, paths)}
    items = [{"song": k, "frames": v.numel(), "wrong": int(v.sum())} for k, v in marks.items()]
    counts = {key: sum(item[key] for item in items) for key in ("frames", "wrong")}
    return {"error": counts["wrong"] / counts["frames"], "counts": counts, "items": items}


def evaluate(system, settings, validation, tests, device):
    scores = [{"split": "validation", "condition": "clean"} | score(system, validation)]
    for name, paths in tests.items():
        system.decoder = settings.evaluation.conditions[name].decoder
        scores.append({"split": "test", "condition": name} | score(system, paths))
    return Evaluation(scores)


def timed_steps(system, settings, song):
    song = Song.read(song)
    seconds = song.active.numel() / settings.features.frame_rate
    return TimedSteps(seconds, lambda: None, torch.no_grad()(lambda: system.predict(song)))
