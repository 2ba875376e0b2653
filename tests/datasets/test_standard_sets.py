"""The usual test sets, on generated folders in their makers' layouts."""

import json
from collections import defaultdict

import numpy as np
import pytest

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets import standard_sets
from dcrf_bench.settings.run import DatasetSettings
from tests.f0_fixtures import write_clip, write_mirex05

TAKE = "DCS_LI_QuartetB_Take04"
# mirdata's keys with their paths, its other keys, its tracks, and the songs that we must list.
LAYOUTS = {
    "medleydb_melody": (
        {"audio": "audio/{}_MIX.wav", "melody2": "melody2/{}_MELODY2.csv"},
        "melody1 melody3",
        ["MusicDelta_Punk", "MusicDelta_Rock"],
        [("MusicDelta_Punk", "MusicDelta", ["mix"]), ("MusicDelta_Rock", "MusicDelta", ["mix"])],
    ),
    "vocadito": (
        {"audio": "Audio/vocadito_{}.wav", "f0": "Annotations/F0/vocadito_{}_f0.csv"},
        "lyrics notesA1 notesA2",
        ["1", "2"],
        [("vocadito_1", "1", ["lead"]), ("vocadito_2", "2", ["lead"])],
    ),
    "orchset": (
        {"audio_mono": "audio/mono/{}.wav", "melody": "GT/{}.mel"},
        "audio_stereo",
        ["Holst-Mars-ex1", "Holst-Mars-ex2"],
        [("Holst-Mars-ex1", "Holst-Mars", ["mix"]), ("Holst-Mars-ex2", "Holst-Mars", ["mix"])],
    ),
    "dagstuhl_choirset": (
        {
            "audio_dyn": "audio_wav_22050_mono/{}_DYN.wav",
            "f0_manual_lrx": "annotations_csv_F0_manual/{}_LRX.csv",
        },
        "audio_hsm audio_lrx score f0_crepe_dyn f0_crepe_hsm f0_crepe_lrx f0_pyin_dyn f0_pyin_hsm "
        "f0_pyin_lrx",
        [f"{TAKE}_A2", f"{TAKE}_S1"],
        [(TAKE, TAKE, ["A2", "S1"])],
    ),
}


def settings(name, root):
    return DatasetSettings(name=name, root=str(root), labels="hertz")


def write_listed(name, root, index, ids):
    paths, others = LAYOUTS[name][:2]
    tracks = defaultdict(lambda: {key: [None, None] for key in [*paths, *others.split()]})
    for number, track in enumerate(ids, 1):
        tracks[track] |= {key: [path.format(track), ""] for key, path in paths.items()}
        files = (root / path.format(track) for path in paths.values())
        write_clip(*files, number, separator="\t" if name == "orchset" else ",")
    if name == "dagstuhl_choirset":
        tracks["DCS_LI_FullChoir_Take01_B1"]["audio_dyn"] = ["only a tracker labelled this.wav", ""]
    (root / index.filename).write_text(json.dumps({"tracks": tracks}))


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_set_is_read_through_mirdatas_list_of_its_files(tmp_path, monkeypatch, name):
    mirdata = pytest.importorskip("mirdata")
    ids, expected = LAYOUTS[name][2:]
    index = mirdata.initialize(name, str(tmp_path))._index_data
    monkeypatch.setattr(index, "indexes_dir", str(tmp_path))
    dataset = settings(name, tmp_path)
    with pytest.raises(InputError, match=rf"initialize\('{name}'\).download\(\['index'\]\)"):
        standard_sets.list_songs(dataset)

    write_listed(name, tmp_path, index, ids)
    songs = standard_sets.list_songs(dataset)
    assert [(each.id, each.tune, [t.voice for t in each.tracks]) for each in songs] == expected
    first = standard_sets.read_song(dataset, songs[0].id, 16_000)[0]
    assert first.seconds == 1.5
    pitches = first.notes.exactly_at(np.array([0.05, 0.4, 1.0]))
    assert pitches == pytest.approx([0, 65.5, 68.3], abs=1e-3)


def test_mirex05_is_its_sung_clips_and_none_is_skipped(tmp_path):
    dataset = settings("mirex05", write_mirex05(tmp_path))
    write_clip(tmp_path / "train13MIDI.wav", tmp_path / "train13REF.txt", 1)
    songs = standard_sets.list_songs(dataset)
    assert [song.id for song in songs] == ["train01", "train02", "train03"]
    (tmp_path / "train02.wav").unlink()
    with pytest.raises(InputError, match=r"cannot read .*train02\.wav"):
        standard_sets.list_songs(dataset)
