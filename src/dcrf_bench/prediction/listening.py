"""The answer, played beside its recording."""

import wave
from typing import BinaryIO

import numpy as np

from dcrf_bench.audio.playback import Tones
from dcrf_bench.prediction.sound import Sound, as_mono
from dcrf_bench.tasks.f0.grid import HOP, RATE

LEVEL = 0.35  # of the answer, whose three partials must not clip


def write_listening(sound: Sound, midi: np.ndarray, file: BinaryIO) -> None:
    """`midi` is (voices, frames), with NaN in a rest."""
    peak, length = 1e-30, 0
    for block in sound.blocks(RATE):
        peak, length = max(peak, np.abs(block).max(initial=0)), length + len(block)
    answer = Tones(midi, RATE, HOP)
    with wave.open(file, "wb") as written:
        written.setparams((2, 2, RATE, length, "NONE", ""))
        for block in filter(len, sound.blocks(RATE)):
            both = np.c_[0.9 * as_mono(block.T) / peak, LEVEL * answer.play(len(block)) / len(midi)]
            written.writeframesraw((32_767 * both).astype("<i2").tobytes())
