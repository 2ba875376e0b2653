import subprocess
import sys
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import combinations, groupby, product

import numpy as np
import pytest

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.audio.synthesis.instruments import TRUMPET
from dcrf_bench.audio.synthesis.performance import PlayedNote, conduct, perform
from dcrf_bench.audio.synthesis.scores import read_score
from dcrf_bench.audio.synthesis.synthesiser import synthesise
from dcrf_bench.datasets import rendered
from dcrf_bench.datasets.splitting import build_manifest
from dcrf_bench.settings.run import DatasetSettings, SplitSettings
from tests.fixtures import best_label_shift, compute_song

DATASET = DatasetSettings(name="rendered")
SONG = "bwv151-LobtGottIhrChristen"
BACH10_BWV = ("255", "256", "274", "275", "296", "297", "326", "327", "364", "385")


@pytest.fixture(scope="module")
def manifest():
    return build_manifest(DATASET, SplitSettings())


@pytest.fixture(scope="module")
def scores():
    return [read_score(*chorale) for chorale in rendered._CHORALES.values()]


def test_ten_songs_of_ten_tracks(manifest):
    assert [song.split for song in manifest.songs] == ["test"] * 3 + ["validation"] + ["train"] * 6
    for song in manifest.songs:
        assert "".join(track.voice for track in song.tracks) == "SSSAAATTBB"
        assert len({track.name for track in song.tracks}) == 10
    tracks = [track for song in manifest.songs for track in song.tracks]
    assert len({track.digest for track in tracks}) == 100
    assert {track.voice for track in tracks if track.instrument == "horn"} == {"A", "T"}


def likeness(first, second):
    """How much of two sopranos' opening intervals is shared, from 0 to 1."""
    openings = [
        np.diff([pitch for pitch, _ in groupby(note.pitch for note in score.parts["S"])])[:20]
        for score in (first, second)
    ]
    return SequenceMatcher(None, *(opening.tolist() for opening in openings)).ratio()


def test_the_tunes_differ_from_each_other_and_from_bach10(scores):
    bach10 = {bwv: read_score(bwv, phrases=4) for bwv in BACH10_BWV}
    same_tune = 0.8
    assert likeness(bach10["326"], bach10["327"]) > same_tune
    pairs = [*combinations(scores, 2), *product(scores, bach10.values())]
    assert max(likeness(*pair) for pair in pairs) < same_tune


def test_every_part_is_played_whole_one_note_at_a_time(scores):
    random = np.random.default_rng(0)
    for score in scores:
        tempo = conduct(score, random)
        assert 20 < tempo.recording_seconds < 26
        for part in score.parts.values():
            assert part[-1].end_beats == score.fermatas[-1].end_beats
            played = perform(part, score.fermatas, tempo, random)
            assert [note.pitch for note in played] == [note.pitch for note in part]
            times = [time for note in played for time in (note.start_seconds, note.end_seconds)]
            assert (np.diff([0, *times, tempo.recording_seconds]) > 0).all()


def test_labels_line_up_with_the_sound(manifest):
    song = compute_song(DATASET, SONG, FeatureSettings())
    listed = next(entry for entry in manifest.songs if entry.id == SONG)
    assert song.names == tuple(track.name for track in listed.tracks)
    for track in range(10):
        frames, bins = best_label_shift(song, track)
        # Attack and reverberation put the sound a little behind its label.
        assert 0 <= frames <= 2 and abs(bins) <= 1


def test_a_song_sounds_the_same_each_time():
    first, second = (rendered.read_song(DATASET, SONG, 4000) for _ in range(2))
    for one, other in zip(first, second, strict=True):
        np.testing.assert_array_equal(one.samples, other.samples)


def test_harmonics_above_half_the_sample_rate_do_not_fold_back():
    # At 4 kHz, the third and fourth harmonics of 880 Hz would appear at 1360 and 480 Hz.
    note, clean = PlayedNote(0, 1, 81, 0, 0), replace(TRUMPET, noise_db=-100)
    audio = synthesise([note], clean, 1, 4000, np.random.default_rng(0))
    power = np.abs(np.fft.rfft(audio * np.hanning(len(audio)))) ** 2
    assert power[830:930].sum() + power[1680:1840].sum() > 0.999 * power.sum()


LISTING = """
import sys
from dcrf_bench.datasets import bach10, choralebricks
from dcrf_bench.datasets.splitting import build_manifest
from dcrf_bench.settings.run import DatasetSettings, SplitSettings

print(build_manifest(DatasetSettings(name="rendered"), SplitSettings()).model_dump_json())
print([name for name in ("librosa", "music21", "torch") if name in sys.modules])
"""


def test_another_process_lists_the_same_without_slow_imports(manifest):
    output = subprocess.check_output([sys.executable, "-c", LISTING], text=True)
    assert output.splitlines() == [manifest.model_dump_json(), "[]"]
