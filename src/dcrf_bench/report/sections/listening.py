"""One mixture to listen to, and each system's answer played over it."""

import re

import numpy as np

from dcrf_bench.audio.playback import Tones, as_mp3
from dcrf_bench.report.page import EXAMPLES, Block, Playable, Section
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.results.example import SoundExample

ANSWER_GAIN = 2.0  # about 4 dB above the mixture, whose RMS is 1
PEAK = 0.8  # decoded MP3 overshoots a little


def listening(study: ReportedStudy) -> Section | None:
    """Return the section with the example's sounds, if the results hold one."""
    example = SoundExample.stored_in(study.illustrations)
    if example is None:
        return None
    tracks = {
        ("mixture", "The mixture"): example.mixture,
        ("right-answer", "The right answer"): _over_the_mixture(example.truth, example),
    }
    for number, (name, variant) in enumerate(study.leading.variants.items(), 1):
        if name in example.answers:
            words = re.findall("[a-z0-9]+", variant.system.lower())
            names = "-".join(["answer", str(number), *words]), variant.label
            tracks[names] = _over_the_mixture(example.answers[name], example)
    # One gain for all, so that the mixture is equally loud in each.
    gain = PEAK / max(np.abs(audio).max() for audio in tracks.values())
    blocks: list[Block] = [
        Playable(name, label, as_mp3(gain * audio, example.rate))
        for (name, label), audio in tracks.items()
    ]
    origin = "The audio is rendered by this project's synthesiser, and is not the study's data."
    finding = f"{example.description} {origin}"
    return Section("the.sound", "Hear an example", finding, blocks, group=EXAMPLES, rendered=True)


def _over_the_mixture(midi: np.ndarray, example: SoundExample) -> np.ndarray:
    tones = Tones(midi, example.rate, example.hop).play(len(example.mixture))
    return example.mixture + ANSWER_GAIN * tones / np.sqrt(len(example.truth))
