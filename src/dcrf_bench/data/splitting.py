"""Which songs are for training, validation and test."""

from collections.abc import Mapping

from dcrf_bench.data.manifest import Split
from dcrf_bench.errors import InputError
from dcrf_bench.settings.run import SplitSettings

_TEST_SONGS = 3
_VALIDATION_SONGS = 1
_SPLITS: tuple[Split, ...] = ("test", "validation", "train")


def assign_splits(tunes: Mapping[str, str], lists: SplitSettings) -> dict[str, Split]:
    """Give each song id in `tunes` its split, keeping the songs of one tune together.

    If `lists.train` is set, songs that no split needs are left out.
    """
    assigned = _listed(tunes, lists)

    def fill(split: Split, candidates: list[str], wanted: int) -> None:
        for song in candidates:
            if song not in assigned and list(assigned.values()).count(split) < wanted:
                assigned.update(dict.fromkeys(_same_tune(tunes, song), split))

    songs = sorted(tunes)
    if lists.test is None:
        fill("test", songs, _TEST_SONGS)
    if lists.validation is None:
        after = 1 + max((songs.index(s) for s in assigned if assigned[s] == "test"), default=-1)
        fill("validation", songs[after:] + songs[:after], _VALIDATION_SONGS)
    if lists.train is None:
        fill("train", songs, len(songs))

    for split in _SPLITS:
        if split not in assigned.values():
            raise InputError(
                f"no song is left for split.{split}: share out {', '.join(songs)} "
                "with split.train, split.validation and split.test"
            )
    return assigned


def _same_tune(tunes: Mapping[str, str], song: str) -> list[str]:
    return [other for other in tunes if tunes[other] == tunes[song]]


def _listed(tunes: Mapping[str, str], lists: SplitSettings) -> dict[str, Split]:
    assigned: dict[str, Split] = {}
    for split in _SPLITS:
        listed = getattr(lists, split) or ()
        for song in listed:
            if song not in tunes:
                raise InputError(
                    f"split.{split}: there is no song {song!r}. "
                    f"The songs are {', '.join(sorted(tunes))}"
                )
            for other in _same_tune(tunes, song):
                if other not in listed:
                    raise InputError(
                        f"split.{split} has {song} without {other}. "
                        "They set the same tune, so list both or neither"
                    )
            assigned[song] = split
    return assigned
