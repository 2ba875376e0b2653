"""Audio for a person to listen to: pitch tracks as plain tones, and MP3."""

import io

import numpy as np
import soundfile

PARTIALS = {1: 1, 2: 0.4, 3: 0.2}
_MP3_COMPRESSION = 0.8  # 40 kbit/s at 16 kHz


class Tones:
    """Plays `midi`, which is (voices, frames) with NaN in a rest, a block at a time."""

    def __init__(self, midi: np.ndarray, rate: int, hop: int) -> None:
        self.hop, self.sounding = hop, np.isfinite(midi)
        self.steps = 2 * np.pi * 440 * 2 ** ((_held(midi) - 69) / 12) / rate
        self.first, self.phases = 0, np.zeros(len(midi))

    def play(self, samples: int) -> np.ndarray:
        """Return the next samples of all voices, each with a fundamental of amplitude 1."""
        frames = np.arange(self.steps.shape[1])
        places, audio = (self.first + np.arange(samples)) / self.hop, np.zeros(samples)
        nearest = np.rint(places).astype(int).clip(max=frames[-1])
        for voice, step in enumerate(self.steps[:, nearest]):
            phase = self.phases[voice] + np.cumsum(step)
            tone = sum(
                gain * np.sin(k * phase) * (k * step < np.pi) for k, gain in PARTIALS.items()
            )
            audio += tone * np.interp(places, frames, self.sounding[voice])
            self.phases[voice] = phase[-1] % (2 * np.pi)
        self.first += samples
        return audio


def _held(midi: np.ndarray) -> np.ndarray:
    """Give the edge of a rest the pitch beside it, at which its fade is played."""
    for shift in (1, -1):
        midi = np.where(np.isnan(midi), np.roll(midi, shift, axis=1), midi)
    return np.nan_to_num(midi)


def as_mp3(samples: np.ndarray, rate: int) -> bytes:
    """Encode audio as MP3, which every browser plays. Equal samples give equal bytes."""
    file = io.BytesIO()
    soundfile.write(
        file,
        samples,
        rate,
        format="MP3",
        bitrate_mode="CONSTANT",
        compression_level=_MP3_COMPRESSION,
    )
    return file.getvalue()
