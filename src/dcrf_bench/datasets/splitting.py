"""Shares out a dataset's songs among training, validation and test, and lists them."""

import logging
import unicodedata
from collections.abc import Mapping

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.datasets.manifest import Manifest, SongEntry, Split
from dcrf_bench.datasets.tracks import loader_of
from dcrf_bench.settings.run import DatasetSettings, SplitSettings

_TEST_TENTHS, _VALIDATION_TENTHS = 3, 1
_SPLITS: tuple[Split, ...] = ("test", "validation", "train")


def build_manifest(dataset: DatasetSettings, split: SplitSettings | None) -> Manifest:
    """List and digest the tracks, and split the songs. This decodes no audio."""
    loader = loader_of(dataset)
    songs = sorted(loader.list_songs(dataset), key=lambda song: song.id)
    splits = assign_splits({song.id: song.tune for song in songs}, split)
    if unused := [song.id for song in songs if song.id not in splits]:
        logging.getLogger(__name__).warning("In no split, so not used: %s", ", ".join(unused))
    used = [song for song in songs if song.id in splits]
    return Manifest(
        dataset=dataset.name,
        release=loader.release(dataset),
        credit=loader.CREDIT if isinstance(loader.CREDIT, str) else loader.CREDIT[dataset.name],
        songs=[SongEntry(id=song.id, split=splits[song.id], tracks=song.tracks) for song in used],
    )


def assign_splits(tunes: Mapping[str, str], lists: SplitSettings | None) -> dict[str, Split]:
    """Give each song id in `tunes` its split, keeping the songs of one tune together.

    If `lists.train` is set, songs that no split needs are left out. With no `lists`, the
    dataset is only tested on: it has the default split, whose parts may then be empty.
    """
    needed, lists = _SPLITS if lists else (), lists or SplitSettings()
    if lists.fold is not None:
        lists = _fold_lists(tunes, lists.fold, lists)
    assigned = _listed(tunes, lists)

    def fill(split: Split, candidates: list[str], tenths: int) -> None:
        wanted = max(1, (len(tunes) * tenths + 5) // 10)
        for song in candidates:
            if song not in assigned and list(assigned.values()).count(split) < wanted:
                assigned.update(dict.fromkeys(_same_tune(tunes, song), split))

    songs = sorted(tunes)
    if lists.test is None:
        fill("test", songs, _TEST_TENTHS)
    if lists.validation is None:
        after = 1 + max((songs.index(s) for s in assigned if assigned[s] == "test"), default=-1)
        fill("validation", songs[after:] + songs[:after], _VALIDATION_TENTHS)
    if lists.train is None:
        fill("train", songs, tenths=10)

    for split in needed:
        if split not in assigned.values():
            if (count := len(set(tunes.values()))) < len(_SPLITS):
                raise InputError(
                    f"no song is left for split.{split}: training, validation and test need three "
                    f"songs of different tunes, and there are {count}"
                )
            raise InputError(
                f"no song is left for split.{split}: share out {', '.join(songs)} "
                "with split.train, split.validation and split.test"
            )
    training = [song for song in songs if assigned.get(song) == "train"]
    if (lists.train_songs or 0) > len(training):
        raise InputError(
            f"split.train_songs is {lists.train_songs}, but {len(training)} songs are for training"
        )
    for song in training[lists.train_songs or len(training) :]:
        del assigned[song]
    return assigned


def _fold_lists(tunes: Mapping[str, str], fold: int, lists: SplitSettings) -> SplitSettings:
    """Test on a run of songs by id, and validate on the next tune that has the fewest songs."""
    groups = sorted({tuple(sorted(_same_tune(tunes, song))) for song in tunes})
    if len(groups) < lists.folds:
        raise InputError(f"split.folds is {lists.folds}, but there are {len(groups)} tunes")
    folds: list[int] = []
    placed = 0
    for index, group in enumerate(groups):
        # By the songs before it, but so that no fold is skipped and none is left empty.
        even = placed * lists.folds // len(tunes)
        latest = folds[-1] + 1 if folds else 0
        folds.append(max(min(even, latest), lists.folds - (len(groups) - index)))
        placed += len(group)
    first, count = folds.index(fold - 1), folds.count(fold - 1)
    test = sum(groups[first : first + count], ())
    validation = min(groups[first + count :] + groups[:first], key=len)
    return lists.model_copy(update={"test": test, "validation": validation})


def _same_tune(tunes: Mapping[str, str], song: str) -> list[str]:
    return [other for other in tunes if tunes[other] == tunes[song]]


def _listed(tunes: Mapping[str, str], lists: SplitSettings) -> dict[str, Split]:
    """Return the split of each song that the settings list."""
    # A Mac saves "é" in a folder's name as two characters, and a keyboard types it as one.
    ids = {unicodedata.normalize("NFC", song): song for song in tunes}
    assigned: dict[str, Split] = {}
    findings = Findings()
    for split in _SPLITS:
        names = getattr(lists, split) or ()
        listed = [ids.get(unicodedata.normalize("NFC", name), name) for name in names]
        for song in listed:
            with findings.attempt(f"split.{split}: "):
                if song not in tunes:
                    known = ", ".join(sorted(tunes))
                    raise InputError(f"there is no song {song!r}. The songs are {known}")
                if apart := [other for other in _same_tune(tunes, song) if other not in listed]:
                    advice = "They set the same tune, so list both or neither"
                    raise InputError(f"it has {song} without {apart[0]}. {advice}")
                if assigned.setdefault(song, split) != split:
                    raise InputError(f"{song} is in split.{assigned[song]} too")
    findings.raise_any()
    return assigned
