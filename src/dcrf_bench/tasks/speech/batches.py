"""The training and validation speakers."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.tasks.speech.compiling import POSITIONS
from dcrf_bench.tasks.speech.decoding import Decoder
from dcrf_bench.tasks.speech.settings import SpeechSettings
from dcrf_bench.tasks.speech.speakers import Speaker, Utterance, utterances_of
from dcrf_bench.tasks.speech.systems.recogniser import Recogniser
from dcrf_bench.tasks.task import SongFiles
from dcrf_bench.training.progress import TrainingData


class SpeechData(TrainingData):
    train: list[Speaker]

    def __init__(self, settings: SpeechSettings, train: list[Path], validation: list[Path]) -> None:
        self.settings, self.train = settings, [Speaker(path) for path in train]
        self.utterances = [each for speaker in self.train for each in speaker.utterances()]
        self.validation = utterances_of(validation)

    @cached_property
    def versions(self) -> list[list[Utterance]]:
        """Return each training utterance at each speed that leaves room for its phones."""
        played = (
            [each for speaker in self.train for each in speaker.utterances(speed)]
            for speed in self.settings.augmentation.speeds
        )
        return [list(filter(self._fits, own)) for own in zip(self.utterances, *played, strict=True)]

    def epoch(self, rng: np.random.Generator) -> Iterator[list[Utterance]]:
        """Yield batches of utterances of about one length, so that little is padding."""
        training, versions = self.settings.training, self.versions
        turns = np.resize(
            rng.permutation(len(versions)), training.segments_per_epoch or len(versions)
        )
        drawn = [versions[turn][rng.integers(len(versions[turn]))] for turn in turns]
        drawn.sort(key=lambda each: len(each) * rng.uniform(0.9, 1.1))
        for first in rng.permutation(range(0, len(drawn), training.batch_size)):
            yield drawn[first : first + training.batch_size]

    def validate(self, system: Recogniser) -> float:
        return Decoder(system, self.validation).validate(self.settings.decoding)[1]

    def _fits(self, utterance: Utterance) -> bool:
        lexicon = self.train[0].language["lexicon"]
        phones = sum(min(map(len, lexicon[word])) for word in utterance.words)
        return len(utterance) >= POSITIONS * phones


def load(settings: SpeechSettings, speakers: SongFiles, device: torch.device) -> SpeechData:
    """Load the speakers. They stay on the CPU, where the graphs are searched."""
    return SpeechData(settings, speakers.train, speakers.validation)
