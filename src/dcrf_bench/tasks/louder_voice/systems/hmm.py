"""What the two hidden Markov baselines share: a state for each semitone, and Viterbi decoding."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.audio.grid import LOWEST_PITCH
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem
from dcrf_bench.tasks.louder_voice.systems.crf_network import counted
from dcrf_bench.temporal.chain import ChainBatch


class PitchHmm(PitchClassSystem):
    """A pitch that the training melodies lack is never predicted. There is no state for a rest."""

    pitches: Tensor  # (states,): MIDI
    frames: Tensor  # (states,): labelled training frames
    log_transitions: Tensor

    def __init__(self, settings: RunSettings, acoustic_scale: float) -> None:
        super().__init__(settings)
        features = settings.features
        self.acoustic_scale = acoustic_scale
        self.states = features.bins // features.bins_per_semitone
        self.register_buffer("pitches", LOWEST_PITCH + torch.arange(self.states), persistent=False)
        self.register_buffer("frames", torch.zeros(self.states))
        self.register_buffer("log_transitions", torch.zeros(self.states, self.states))

    def prepare(self, songs: Sequence[SongFeatures]) -> None:
        pitches = np.concatenate([song.pitches.ravel() for song in songs])
        states = self.states_of(torch.from_numpy(pitches).long())
        self.frames = states[states != INACTIVE].bincount(minlength=self.states).float()
        self.log_transitions = counted(songs, self.pitches)

    def states_of(self, pitches: Tensor) -> Tensor:
        """Return each pitch's state, or INACTIVE in a rest and outside the spectrogram."""
        states = pitches - LOWEST_PITCH
        return states.where((states >= 0) & (states < self.states), INACTIVE)

    def log_likelihoods(self, batch: Batch) -> Tensor:
        """Return them as (batch, frames, states), up to a constant in each frame."""
        raise NotImplementedError

    @property
    def state_classes(self) -> Tensor:
        return self.pitches % 12

    def chain(self, batch: Batch) -> ChainBatch:
        scores = self.acoustic_scale * self.log_likelihoods(batch)
        scores = scores.masked_fill(self.frames == 0, -torch.inf)
        return ChainBatch(scores, self.log_transitions, lengths=batch.lengths)

    def predict(self, batch: Batch) -> Tensor:
        decoder = "viterbi" if self.decoder == "own" else self.decoder
        return self.state_classes[self.chain(batch).decode(decoder)]

    def transition_count(self) -> int:
        return int((self.frames > 0).sum()) ** 2
