import pytest

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.splitting import assign_splits
from dcrf_bench.settings.run import SplitSettings

TUNES = {song: song for song in "jihgfedcba"} | {"h": "g"}


def split(tunes=TUNES, **lists):
    """The test, validation and training songs, each as a string of one-letter ids."""
    assigned = assign_splits(tunes, SplitSettings(**{k: tuple(v) for k, v in lists.items()}))
    return tuple(
        "".join(sorted(song for song in assigned if assigned[song] == name))
        for name in ("test", "validation", "train")
    )


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        ({}, ("abc", "d", "efghij")),
        ({"test": "cd"}, ("cd", "e", "abfghij")),
        ({"test": "ij"}, ("ij", "a", "bcdefgh")),
        ({"test": "ef"}, ("ef", "gh", "abcdij")),
        ({"validation": "a"}, ("bcd", "a", "efghij")),
        ({"train": "abcd"}, ("efgh", "i", "abcd")),
        ({"train": "a", "validation": "b", "test": "j"}, ("j", "b", "a")),
    ],
)
def test_lists_override_the_default_and_a_tune_stays_whole(lists, expected):
    assert split(**lists) == expected


@pytest.mark.parametrize("lists", [{"test": "g"}, {"test": "g", "train": "h"}])
def test_a_list_that_parts_a_tune_is_refused(lists):
    with pytest.raises(InputError, match=r"split\.test: it has g without h"):
        split(**lists)


def test_an_unknown_song_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"split\.validation: .*'z'.* a, b, c, d, e"):
        split(validation="z")


def test_too_few_songs_are_refused():
    with pytest.raises(InputError, match=r"no song is left for split\.train"):
        split({song: song for song in "ab"})


def fold(number, folds=5, tunes=TUNES):
    assigned = assign_splits(tunes, SplitSettings(fold=number, folds=folds))
    return tuple(
        "".join(sorted(song for song in assigned if assigned[song] == name))
        for name in ("test", "validation")
    )


def test_five_folds_of_two_each_validate_on_one_other_song():
    expected = [("ab", "c"), ("cd", "e"), ("ef", "i"), ("gh", "i"), ("ij", "a")]
    assert [fold(number) for number in range(1, 6)] == expected


@pytest.mark.parametrize(
    "twins", [{"h": "g"}, {"b": "a", "c": "a", "d": "a"}, {"j": "h", "i": "h"}]
)
@pytest.mark.parametrize("folds", [3, 4, 7])
def test_any_folds_test_each_song_once(twins, folds):
    tunes = {song: song for song in TUNES} | twins
    tests = [fold(number, folds, tunes)[0] for number in range(1, folds + 1)]
    assert sorted("".join(tests)) == sorted(tunes)


def test_fewer_training_songs_leave_the_other_splits_alone():
    assigned = assign_splits(TUNES, SplitSettings(train_songs=2))
    assert assigned == dict(
        zip("abcdef", ["test"] * 3 + ["validation"] + ["train"] * 2, strict=True)
    )
    with pytest.raises(InputError, match="train_songs is 7, but 6"):
        assign_splits(TUNES, SplitSettings(train_songs=7))
