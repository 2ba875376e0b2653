"""The network under a dCRF, whose transitions may start from a band or from the labels."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.audio.grid import LOWEST_PITCH
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import Batch, target_is_upper
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.systems.network import FrontEnd, Network
from dcrf_bench.temporal.dcrf import Dcrf, band


class CrfNetwork(Network):
    @property
    def transition_start(self) -> str:
        model = self.settings.model
        return model.transition_start if model.transitions == "learned" else model.transitions

    def prepare(self, songs: Sequence[SongFeatures]) -> None:
        module, states = cast(Dcrf, self.temporal.module), self.temporal.outputs
        match self.transition_start:
            case "zeros":
                module.start_at(torch.zeros(states, states))
            case "band":
                module.start_at(band(states))
            case "counted" if self.pools_first:
                module.start_at(counted(songs, self.state_classes, circular=True))
            case "counted":
                module.start_at(counted(songs, LOWEST_PITCH + self.pooling.semitones))


class BandStart(CrfNetwork):
    """This is `dcrf_t` with `model.transition_start: band`, as a row of its own."""

    transition_start = "band"


class ToldSide(CrfNetwork):
    """An oracle, which is told also at test whether the target is the upper voice.

    A second front end is added for an upper target, and taken away for a lower one.
    """

    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        self.by_side = FrontEnd(settings.features.bins)
        torch.nn.init.zeros_(self.by_side.weight)

    def bin_scores(self, batch: Batch) -> Tensor:
        sign = 2.0 * target_is_upper(batch)[:, None, None] - 1
        return super().bin_scores(batch) + sign * self.by_side(batch.spectra)


def counted(songs: Sequence[SongFeatures], pitches: Tensor, circular: bool = False) -> Tensor:
    """Count the log-probabilities of moving between states of these pitches, frame to frame.

    A row is its pitch's own counts, plus one note's worth of the intervals of all pitches, so
    that no move is impossible. States of one pitch share its probability equally.
    """
    before, after = _neighbours(songs)
    period = 12 if circular else 256  # no two MIDI pitches are 256 apart
    counts = np.zeros((period, period))
    np.add.at(counts, (before % period, after % period), 1)
    intervals = np.bincount((after - before) % period, minlength=period) + 1 / period
    note_frames = max(len(before), 1) / max((before != after).sum(), 1)

    states = pitches.cpu().numpy() % period
    prior = note_frames * (intervals / intervals.sum())[(states - states[:, None]) % period]
    weights = (counts[np.ix_(states, states)] + prior) / np.bincount(states)[states]
    return torch.from_numpy(np.log(weights / weights.sum(axis=1, keepdims=True))).float()


def _neighbours(songs: Sequence[SongFeatures]) -> tuple[np.ndarray, np.ndarray]:
    """Return the pitches of each two active frames in a row. A rest between them is skipped."""
    lines = [line[line != INACTIVE].astype(int) for song in songs for line in song.pitches]
    return (
        np.concatenate([line[:-1] for line in lines]),
        np.concatenate([line[1:] for line in lines]),
    )
