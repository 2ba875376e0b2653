"""Frame accuracy: correct frames over the frames in which the target is active."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from dcrf_bench.data.cache import INACTIVE, SongFeatures
from dcrf_bench.data.mixing import every_pair, mix
from dcrf_bench.errors import InputError
from dcrf_bench.models.network import Network
from dcrf_bench.settings.run import MixingSettings

PAIRS_PER_BATCH = 4


class PairCount(NamedTuple):
    song: str
    target: str
    interferer: str
    sir_db: float
    correct: int
    active: int


@torch.no_grad()
def count_frames(
    network: Network, songs: Sequence[SongFeatures], sir_db: float, mixing: MixingSettings
) -> list[PairCount]:
    """Score whole tracks in every ordered pair of different voices."""
    network.eval()
    device = network.front_end.weight.device
    counts = []
    for song in songs:
        pairs = every_pair(song, sir_db)
        for first in range(0, len(pairs), PAIRS_PER_BATCH):
            mixtures = pairs[first : first + PAIRS_PER_BATCH]
            batch = mix(mixtures, mixing, device)
            predicted = network(batch.spectra, batch.lengths).argmax(dim=-1)
            correct = (predicted == batch.classes).sum(dim=1).tolist()
            active = (batch.classes != INACTIVE).sum(dim=1).tolist()
            for pair, right, total in zip(mixtures, correct, active, strict=True):
                target, interferer = song.names[pair.target], song.names[pair.interferer]
                counts.append(PairCount(song.song, target, interferer, sir_db, right, total))
    return counts


def accuracy(counts: Sequence[PairCount]) -> float:
    """Pooled over frames, so a target that is never active has no weight."""
    active = sum(count.active for count in counts)
    if active == 0:
        songs = ", ".join(sorted({count.song for count in counts}))
        raise InputError(f"accuracy is undefined: no pair has an active target frame ({songs})")
    return sum(count.correct for count in counts) / active
