"""librosa's pYIN on the mixture's audio, within the range of the training melodies."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.patches.safe_librosa import librosa
from dcrf_bench.tasks.louder_voice.mixing import Batch, Mixture, padded
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem

MARGIN_SEMITONES = 2
BETA_WEIGHT = 20  # the sum of the two parameters of librosa's default prior, (2, 18)


class Pyin(PitchClassSystem):
    pitch_range: Tensor  # lowest and highest MIDI pitch

    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        self.register_buffer("pitch_range", torch.zeros(2))

    def prepare(self, songs: Sequence[SongFeatures]) -> None:
        pitches = np.concatenate([song.pitches[song.pitches != INACTIVE] for song in songs])
        lowest, highest = int(pitches.min()), int(pitches.max())
        self.pitch_range = torch.tensor([lowest, highest]) + MARGIN_SEMITONES * torch.tensor(
            [-1.0, 1]
        )

    def predict(self, batch: Batch) -> Tensor:
        return padded([self._classes(mixture) for mixture in batch.mixtures])

    def _classes(self, mixture: Mixture) -> np.ndarray:
        settings, features = self.settings.pyin, self.settings.features
        rate, hop = features.sample_rate, features.hop
        lowest, highest = librosa.midi_to_hz(self.pitch_range.tolist())
        # librosa needs a period of the lowest pitch in the window, and no move beyond the range.
        window = max(round(settings.window_seconds * rate), round(rate / lowest) + 2)
        widest = (np.log2(highest / lowest) - 1 / 12) * features.frame_rate
        hz, *_ = librosa.pyin(
            mixture.waveform(hop),
            fmin=lowest,
            fmax=highest,
            sr=rate,
            frame_length=window + window % 2,
            hop_length=hop,
            beta_parameters=BETA_WEIGHT * np.array([settings.threshold, 1 - settings.threshold]),
            resolution=settings.resolution,
            max_transition_rate=min(settings.octaves_per_second, widest),
            fill_na=None,  # its best guess in unvoiced frames too, since only pitch is scored
        )
        return np.rint(librosa.hz_to_midi(hz)).astype(int) % 12
