import shutil

import numpy as np
import pytest

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.datasets import choralebricks
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.datasets.splitting import build_manifest
from dcrf_bench.settings.run import DatasetSettings, SplitSettings
from dcrf_bench.workflow.checks import check_needs
from dcrf_bench.workflow.needs import needs_of
from tests.fixtures import CHORALEBRICKS_SONGS, best_label_shift, compute_song, write_choralebricks
from tests.studies import small_study

SONG = CHORALEBRICKS_SONGS[0]
RELEASES = ["1.0.1", "1.1.0"]


def dataset(root, labels="notes"):
    return DatasetSettings(name="choralebricks", root=str(root), labels=labels)


def manifest(root, labels="notes"):
    return build_manifest(dataset(root, labels), SplitSettings())


def labels_of_last_track(root, labels, song, seconds):
    track = choralebricks.read_song(dataset(root, labels), song, 16_000)[-1]
    return track.notes.at(np.array(seconds)).tolist()


def edit(path, change):
    path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")


@pytest.fixture(scope="module")
def tops(tmp_path_factory):
    return {name: write_choralebricks(tmp_path_factory.mktemp("cb"), name) for name in RELEASES}


@pytest.fixture
def copy_of(tops, tmp_path):
    return lambda release: shutil.copytree(tops[release], tmp_path / release)


@pytest.mark.parametrize(("release", "recorded"), [("1.0.1", "1.0.x"), ("1.1.0", "1.1.0")])
def test_tracks_are_listed_from_the_metadata(tops, release, recorded):
    listed = manifest(tops[release])
    assert listed == manifest(tops[release].parent)
    assert listed.release == recorded
    assert tuple(song.id for song in listed.songs) == CHORALEBRICKS_SONGS
    assert [(track.name, track.voice, track.instrument) for track in listed.songs[0].tracks] == [
        ("01_fl", "S", "flute"),
        ("01_tp", "S", "trumpet"),
        ("02_eh", "A", "english horn"),
        ("04_bar", "B", "baritone"),
    ]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("labels", ["notes", "f0"])
def test_labels_are_the_sounding_pitches(tops, release, labels):
    song = compute_song(dataset(tops[release], labels), SONG, FeatureSettings())
    assert song.names == ("01_fl", "01_tp", "02_eh", "04_bar")
    for track, pitch in enumerate((81, 69, 64, 48)):
        rest = [INACTIVE] * 5
        expected = [INACTIVE, *rest, *[pitch] * 15, *rest, *[pitch + 2] * 20, *rest]
        assert song.pitches[track].tolist() == expected
    assert best_label_shift(song, 0) == (0, 0)


def test_sorting_and_resaving_the_track_list_changes_nothing(copy_of):
    top = copy_of("1.0.1")
    before = manifest(top)
    header, *rows = (top / "metadata_tracks.csv").read_text(encoding="utf-8").splitlines()
    resaved = "\r\n".join([header, *reversed(rows)]).replace(";1;", ";1.0;").replace(";", ",")
    (top / "metadata_tracks.csv").write_bytes(resaved.encode("cp1252"))
    assert manifest(top) == before


def test_raw_f0_with_repeated_rows_and_gaps(copy_of):
    top = copy_of("1.0.1")
    rows = "0.1,440,\n0.1,440,\n0.2,440,\n0.3,0.00002,\n0.4,-440,\n0.8,494,\n0.9,523,\n"
    (top / SONG / "annotations/04_bar_f0_filled.csv").write_text(f"TIME,VALUE,LABEL\n{rows}")
    labels = labels_of_last_track(top, "f0", SONG, [0.1, 0.3, 0.4, 0.6, 0.84, 0.86])
    assert labels == [69, INACTIVE, INACTIVE, INACTIVE, 71, 72]


@pytest.mark.parametrize(("release", "pitch"), [("1.0.1", 48), ("1.1.0", 69)])
def test_notes_stand_in_for_the_f0_that_is_known_to_be_wrong(copy_of, caplog, release, pitch):
    top, song = copy_of(release), "Vulpius_ChristusDerIstMeinLeben"
    (top / song / "annotations/04_bar_f0_filled.csv").write_text("t,f0\n0.2,440\n0.3,440\n")
    assert labels_of_last_track(top, "f0", song, [0.2]) == [pitch]
    assert ("04_bar_f0_filled.csv" in caplog.text) == (release == "1.0.1")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (";S;Flute", ";X;Flute", "line 2: the voice is 'X'"),
        ("01_tp.wav", "01_fl.wav", "line 3: .*01_fl.wav is listed twice"),
        ("01_fl_notes.csv", "", "line 2: path_notes is empty"),
        ("01_fl_notes.csv", "gone.csv", "gone.csv: No such file"),
        ("01_fl.wav", "gone.wav", "gone.wav: No such file"),
        (SONG, "Nobody", "line 2: there is no folder for the song 'Nobody'"),
    ],
)
def test_a_faulty_row_is_refused_and_never_skipped(copy_of, old, new, cause):
    top = copy_of("1.1.0")
    edit(top / "metadata_tracks.csv", lambda text: text.replace(old, new, 1))
    with pytest.raises(InputError, match=cause):
        manifest(top)


def test_a_song_with_one_voice_is_refused(copy_of):
    top, findings = copy_of("1.1.0"), Findings()
    edit(top / "metadata_tracks.csv", lambda text: text.replace(";A;", ";S;").replace(";B;", ";S;"))
    check_needs(
        needs_of(small_study(dataset={"name": "choralebricks", "root": str(top)})), findings
    )
    assert f"song '{SONG}' has 1 voice, and the study mixes 2" in "".join(findings.problems)


def test_an_unknown_instrument_is_announced(copy_of, caplog):
    top = copy_of("1.1.0")
    edit(top / "metadata_tracks.csv", lambda text: text.replace("Flute", "Kazoo"))
    assert manifest(top).songs[0].tracks[0].instrument == "kazoo"
    assert "unknown instruments: kazoo" in caplog.text


def test_a_wrong_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not ChoraleBricks"):
        manifest(tmp_path)
