"""Following each voice's pitch through a whole recording, at any level."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch.nn import functional

from dcrf_bench.datasets.labels import midi_to_hz
from dcrf_bench.prediction.sound import Sound, as_mono
from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD, PitchTracks, Tracker

WINDOW, PARTIALS = 1024, 8  # the samples and the partials that a voice's level is taken from
VOICE_SHARE = 0.25  # of the sounding frames, in which so many voices must sound at once to count


class Pitches(NamedTuple):
    """Each array is (voices, frames). The first two have NaN in a rest."""

    midi: np.ndarray
    confidence: np.ndarray
    guesses: np.ndarray  # the pitch also in a rest, but not in digital silence
    onsets: np.ndarray  # the probability that a note starts; NaN if the model has none
    decibels: np.ndarray  # each voice's own level; NaN unless it was asked for

    @classmethod
    def of(cls, tracks: PitchTracks, signal: np.ndarray) -> Self:
        """Blank the rests, and the frames with no `signal`."""
        confidence = tracks.voicing if tracks.confidence is None else tracks.confidence
        sounding = np.where(tracks.voicing >= USUAL_THRESHOLD, [tracks.midi, confidence], np.nan)
        unknown = np.full(tracks.midi.shape, np.nan)
        heard = np.where(signal, [*sounding, tracks.midi], np.nan).astype(float)
        return cls._make([*heard, unknown if tracks.onsets is None else tracks.onsets, unknown])

    def count_voices(self) -> int:
        """Return the most voices that often sound at once. An overtone is taken for one briefly."""
        counts = np.isfinite(self.midi).sum(axis=0)
        return int(np.quantile(counts[counts > 0], 1 - VOICE_SHARE)) if counts.any() else 1


@torch.no_grad()
def follow(sound: Sound, system: Tracker, voices: int, levels: bool = False) -> Pitches:
    """Find each voice's pitch in every frame, and with `levels` how loud it is."""
    pieces = []
    for audio, kept, _ in sound.windows(RATE, HOP):
        peak = np.abs(audio).max() or 1
        audio = audio / peak  # so that no power leaves the range of float32
        heard = audio if isinstance(system, NetworkTracker) else as_mono(audio)[None]
        tracks = system.predict(torch.from_numpy(heard), voices)
        found = Pitches.of(tracks, has_signal(torch.from_numpy(audio)).numpy())
        if levels:
            found = found._replace(decibels=_levels(audio, tracks.midi) + 20 * np.log10(peak))
        pieces.append(np.array(found)[..., kept])
    return Pitches(*np.concatenate(pieces, axis=-1))


def has_signal(audio: torch.Tensor) -> torch.Tensor:
    """Tell for each frame that it is not digital silence, which no model was trained on."""
    changes = functional.pad(audio.diff().abs().sum(dim=0), (HOP // 2 + 1, HOP // 2))
    return changes.unfold(0, HOP, HOP).amax(dim=1) > 0


def _levels(audio: np.ndarray, midi: np.ndarray) -> np.ndarray:
    """Return the power of each pitch's first partials in dB, so that other voices count little."""
    frames = functional.pad(torch.from_numpy(audio), (WINDOW // 2, WINDOW // 2))
    power = torch.zeros(midi.shape[1], WINDOW // 2 + 1)
    for channel in frames.unfold(1, WINDOW, HOP):
        power += torch.fft.rfft(channel * torch.hann_window(WINDOW)).abs().square()
    lobes = functional.pad(functional.avg_pool1d(power, 3, 1, 1), (0, 1)).numpy()
    numbers = np.arange(1, PARTIALS + 1)
    bins = np.rint(midi_to_hz(midi)[..., None] * numbers * WINDOW / RATE)
    own = lobes[np.arange(len(lobes))[:, None], bins.clip(0, WINDOW // 2 + 1).astype(int)]
    return 10 * np.log10(own @ (1 / numbers) + 1e-20)  # the high ones are the most shared
