"""A cached speaker, and the utterances that a recogniser hears."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
from torch import Tensor

from dcrf_bench.tasks.speech import front_end


@dataclass(frozen=True, eq=False)
class Utterance:
    speaker: str
    name: str
    words: tuple[str, ...]
    filter_banks: Tensor
    mfccs: Tensor

    def __len__(self) -> int:
        return len(self.mfccs)


class Speaker:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            text = json.loads(stored["text"].tobytes())
            self.waves = np.split(stored["audio"], stored["ends"][:-1])
        self.name, self.language = text["speaker"], text["language"]
        self.transcripts = {name: tuple(words) for name, words in text["transcripts"]}

    def utterances(self, speed: float = 1.0) -> list[Utterance]:
        """Return the utterances at a speed. Pitch and formants move too, as in another voice."""
        played = (soxr.resample(wave, speed, 1) if speed != 1 else wave for wave in self.waves)
        banks = [front_end.filter_banks(wave) for wave in played]
        features = map(front_end.normalised, (banks, [front_end.mfccs(each) for each in banks]))
        return [
            Utterance(self.name, *transcript, *frames)
            for transcript, *frames in zip(self.transcripts.items(), *features, strict=True)
        ]


def utterances_of(paths: list[Path]) -> list[Utterance]:
    return [utterance for path in paths for utterance in Speaker(path).utterances()]
