"""From a dataset's files to its manifest. Quick, since no audio is decoded."""

import logging

from dcrf_bench.datasets.manifest import Manifest, SongEntry
from dcrf_bench.datasets.splitting import assign_splits
from dcrf_bench.datasets.tracks import loader_of
from dcrf_bench.settings.run import DatasetSettings, SplitSettings

_log = logging.getLogger(__name__)


def build_manifest(dataset: DatasetSettings, split: SplitSettings) -> Manifest:
    """List and digest the tracks, and split the songs."""
    loader = loader_of(dataset)
    songs = sorted(loader.list_songs(dataset), key=lambda song: song.id)
    splits = assign_splits({song.id: song.tune for song in songs}, split)
    if unused := [song.id for song in songs if song.id not in splits]:
        _log.warning("In no split, so not used: %s", ", ".join(unused))
    used = [song for song in songs if song.id in splits]
    return Manifest(
        dataset=dataset.name,
        release=loader.release(dataset),
        credit=loader.CREDIT if isinstance(loader.CREDIT, str) else loader.CREDIT[dataset.name],
        songs=[SongEntry(id=song.id, split=splits[song.id], tracks=song.tracks) for song in used],
    )
