import os
import shutil

import numpy as np
import pytest
import scipy.io
import soundfile

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.datasets.splitting import build_manifest
from dcrf_bench.settings.run import DatasetSettings, SplitSettings
from tests.fixtures import BACH10_SONGS, best_label_shift, cell_array, compute_song, write_bach10

SONG = BACH10_SONGS[0]


def bach10(root, **settings):
    return DatasetSettings(name="bach10", root=str(root), **settings)


def manifest(root, **split):
    return build_manifest(bach10(root), SplitSettings(**split))


def features(root, **settings):
    return compute_song(bach10(root, **settings), SONG, FeatureSettings())


def digests(root):
    return {(s.id, track.name): track.digest for s in manifest(root).songs for track in s.tracks}


def file(root, ending):
    return root / SONG / f"{SONG}-{ending}"


@pytest.fixture
def root(tmp_path):
    return write_bach10(tmp_path / "Bach10 [mine]", seconds=1.0)


def test_the_default_split(tmp_path):
    songs = manifest(write_bach10(tmp_path, songs=10, seconds=0.2)).songs
    assert tuple(song.id for song in songs) == BACH10_SONGS
    assert [song.split for song in songs] == ["test"] * 3 + ["validation"] + ["train"] * 6
    with pytest.raises(InputError, match="07-HerrGott without 08-FuerDeinenThron"):
        manifest(tmp_path, test=["07-HerrGott"])


def test_songs_in_no_split_are_announced(root, caplog):
    songs = manifest(root, test=[SONG], train=[BACH10_SONGS[2], BACH10_SONGS[3]]).songs
    assert tuple(song.id for song in songs) == BACH10_SONGS[:4]
    assert BACH10_SONGS[4] in caplog.text


def test_the_original_layout_gives_what_a_resampled_copy_does(root, tmp_path):
    original = write_bach10(tmp_path / "original", seconds=1.0, rate=44_100)
    (original / "Code").mkdir()
    (original / "00-readme.txt").touch()
    for suffix in ("wav", "mid", "txt", "asl"):
        (original / SONG / f"{SONG}.{suffix}").write_bytes(b"stray")
    assert (manifest(original).release, manifest(root).release) == ("44.1 kHz", "16 kHz")
    assert digests(original).keys() == digests(root).keys()
    high, low = features(original), features(root)
    assert high.names == ("violin", "clarinet", "saxophone", "bassoon")
    assert high.voices == ("S", "A", "T", "B")
    np.testing.assert_array_equal(high.pitches, low.pitches)
    np.testing.assert_allclose(high.cqt, low.cqt, atol=0.02)
    assert [best_label_shift(high, track) for track in range(4)] == [(0, 0)] * 4


def test_a_note_has_its_median_pitch_and_counts_frames_from_one(root):
    # Frames 3 to 7 are centred at 43 to 83 ms, so the note covers 38 to 88 ms.
    # Frames 10 to 12 are centred at 113 to 133 ms, so the note covers 108 to 138 ms.
    first = np.array([[3, 4, 5, 6, 7], [50, 60.2, 60.3, 60.4, 60.7]])
    second = np.array([[10, 11, 12], [61.6] * 3])
    voices = cell_array([cell_array([first, second])] * 3 + [cell_array([])])
    scipy.io.savemat(file(root, "GTNotes.mat"), {"GTNotes": voices})
    pitches = features(root).pitches
    assert pitches[0, :8].tolist() == [INACTIVE, INACTIVE, 60, 60, 60, INACTIVE, 62, INACTIVE]
    assert (pitches[3] == INACTIVE).all()


def test_f0_labels_take_the_nearest_frame(root):
    # 20, 40, 60 and 80 ms are nearest to the frames at 23, 43, 63 and 83 ms.
    row = [60.4, 70, 61.6, 70, 0, 70, 64, 70]
    scipy.io.savemat(file(root, "GTF0s.mat"), {"GTF0s": np.array([row] * 4)})
    labels = features(root, labels="f0").pitches[0, :6]
    assert labels.tolist() == [INACTIVE, 60, 62, INACTIVE, 64, INACTIVE]


def test_a_stereo_stem_keeps_both_channels(root):
    before = features(root).cqt
    samples, rate = soundfile.read(file(root, "violin.wav"))
    soundfile.write(file(root, "violin.wav"), np.column_stack([0 * samples, samples]), rate)
    np.testing.assert_allclose(features(root).cqt, before, atol=0.01)


def test_a_moved_folder_has_the_same_manifest(root, tmp_path):
    moved = shutil.copytree(root, tmp_path / "moved", copy_function=shutil.copy)
    assert manifest(moved) == manifest(root)


def test_a_change_to_one_track_changes_only_its_digest(root):
    before = digests(root)
    shutil.copy(file(root, "violin.wav"), file(root, "bassoon.wav"))
    voices = scipy.io.loadmat(file(root, "GTNotes.mat"))["GTNotes"]
    voices[1, 0][0, 0][1] += 1
    scipy.io.savemat(file(root, "GTNotes.mat"), {"GTNotes": voices})
    changed = {track for track, digest in digests(root).items() if digest != before[track]}
    assert changed == {(SONG, "bassoon"), (SONG, "clarinet")}


@pytest.mark.parametrize("ending", ["saxphone.wav", "GTNotes.mat"])
def test_a_missing_file_is_named(root, ending):
    file(root, ending).unlink()
    with pytest.raises(InputError, match=f"{ending}: No such file"):
        manifest(root)


@pytest.mark.parametrize("ending", ["saxphone.wav", "GTNotes.mat"])
@pytest.mark.parametrize("kept", [0, 30, 300])
def test_a_cut_file_is_named(root, ending, kept):
    os.truncate(file(root, ending), kept)
    with pytest.raises(InputError, match=ending):
        features(root)


def test_a_wrong_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not Bach10"):
        manifest(tmp_path)
    with pytest.raises(InputError, match=r"dataset\.root: .*absent' is not a folder"):
        manifest(tmp_path / "absent")


@pytest.mark.skipif(not os.environ.get("BACH10_PATH"), reason="BACH10_PATH is not set")
@pytest.mark.parametrize("labels", ["notes", "f0"])
def test_labels_line_up_with_the_real_recordings(labels):
    root = os.environ["BACH10_PATH"]
    assert tuple(song.id for song in manifest(root).songs) == BACH10_SONGS
    song = features(root, labels=labels)
    for track in range(4):
        frames, bins = best_label_shift(song, track)
        assert abs(frames) <= 1 and abs(bins) <= 1
