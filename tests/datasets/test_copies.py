import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from dcrf_bench.audio.reading import read_mono
from dcrf_bench.common.errors import Findings
from dcrf_bench.datasets.checks.copies import Fingerprint, parts_of_mixes, same_recordings
from dcrf_bench.datasets.checks.survey import survey
from dcrf_bench.settings.run import DatasetSettings
from tests.fixtures import harmonic_tones
from tests.studies import write_custom

RATE = 16_000


def melody(tune, take=0):
    """Takes of a tune differ by a few cents and milliseconds, less than a player's do."""
    pitches, random = np.random.default_rng(tune).integers(50, 80, 12), np.random.default_rng(take)
    starts = 0.4 * np.arange(12) + random.uniform(0, 0.01, 12)
    notes = zip(starts, starts + 0.38, pitches + random.normal(0, 0.02, 12), strict=True)
    return harmonic_tones(notes, 5, RATE).astype(np.float32)


def as_mp3(path, samples, rate):
    soundfile.write(path, soxr.resample(samples, RATE, rate), rate, format="MP3")
    return Fingerprint.of(*read_mono(path))


@pytest.mark.parametrize(
    "change",
    [
        lambda x: -0.02 * x,
        lambda x: np.r_[np.zeros(20 * RATE + 77), x, np.zeros(RATE)],
        lambda x: x[3001:-5000],
        lambda x: np.r_[melody(7), x, melody(8)],
        lambda x: np.r_[x[8000:], np.zeros(3 * RATE)],
    ],
    ids=["gain", "silence", "trimmed", "medley", "shifted"],
)
def test_a_copy_is_found_among_other_songs(tmp_path, change):
    sounds = [Fingerprint.of(melody(tune), RATE) for tune in range(3)]
    assert same_recordings([*sounds, as_mp3(tmp_path / "a", change(melody(1)), 22_050)]) == [(1, 3)]


def test_takes_of_a_tune_and_songs_that_open_alike_are_not_copies():
    tracks = [melody(0, take) for take in range(4)]
    tracks.append(np.r_[tracks[0][: 2 * RATE], melody(1)[2 * RATE :]])
    assert same_recordings([Fingerprint.of(track, RATE) for track in tracks]) == []


def test_a_solo_is_found_in_its_mix_and_another_take_is_not(tmp_path):
    band = melody(5) + melody(6) + 0.05 * np.random.default_rng(0).normal(size=5 * RATE)
    mixes = [np.r_[band, band + melody(1)], band, (band + melody(2))[RATE : 4 * RATE]]
    solos = [melody(1, take=1), melody(1), melody(2), melody(3)]
    found = parts_of_mixes(
        [Fingerprint.of(solo, RATE) for solo in solos],
        [as_mp3(tmp_path / "a", mix / 4, 22_050) for mix in mixes],
    )
    assert list(found) == [(1, 0), (2, 2)]


def test_a_track_of_a_few_samples_is_no_fault():
    assert same_recordings([Fingerprint.of(x, RATE) for x in (melody(0), np.float32([0, 1]))]) == []


def test_copies_are_found_between_songs_and_within_one(tmp_path):
    manifest = write_custom(tmp_path, seconds=3)
    for source, copy in (("0-0", "again.mp3"), ("1-1", "twice.mp3")):
        as_mp3(tmp_path / copy, 0.5 * read_mono(tmp_path / f"{source}.wav")[0], 44_100)
    with manifest.open("a") as file:
        file.write("four,high,again.mp3,0-0.csv\nthree,third,twice.mp3,1-1.csv\n")
    found = survey(DatasetSettings(name="custom", root=str(manifest)), findings := Findings())
    songs = [(copy.first.song, copy.second.song) for copy in found.copies]
    assert songs == [("one", "four"), ("three", "three")]
    message = found.copies[1].message
    assert message.endswith(f"twice.mp3 is the same recording as that of {manifest}, line 5")
    assert not findings.problems


@pytest.mark.skipif("BACH10_PATH" not in os.environ, reason="needs the Bach10 recordings")
def test_of_real_recordings_only_the_copy_is_found(tmp_path):
    paths = sorted(Path(os.environ["BACH10_PATH"]).glob("*/*-*-*.wav"))
    tracks = [read_mono(path, RATE)[0] for path in paths]
    sounds = [Fingerprint.of(track, RATE) for track in tracks]
    assert same_recordings([*sounds, as_mp3(tmp_path / "a", tracks[5][999:], 44_100)]) == [(5, 40)]
