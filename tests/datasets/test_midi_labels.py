import struct

import mido
import pytest

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.custom.annotations import read_annotation
from dcrf_bench.datasets.custom.columns import Hints

# At 50 ticks a beat and 120 beats a minute, hex 32 is half a second.
TUNE = "32 904540 32 804500 32 903c40 32 803c00"
NOTES = [(0.5, 1, 69), (1.5, 2, 60)]


def write(tmp_path, *tracks, division=50):
    chunks = [bytes.fromhex(f"{track} 64 ff2f00") for track in tracks]
    head = struct.pack(">4sIHHH", b"MThd", 6, 1, len(chunks), division)
    path = tmp_path / "notes.MID"
    path.write_bytes(head + b"".join(b"MTrk" + len(each).to_bytes(4) + each for each in chunks))
    return path


def notes(path, track=""):
    found = read_annotation(path, Hints(track=track)).notes
    return list(zip(found.start_seconds, found.end_seconds, found.pitches, strict=True))


FORMS = {
    "off and then on at one tick": f"00 803000 00 903040 {TUNE}",
    "the same on a key that is played later": f"00 803c00 00 903c40 {TUNE}",
    "a lost release": "32 904540 32 903c40 32 803c00",
    "a volume of 255": f"00 b007ff {TUNE}",
    "eight sharps": f"00 ff59020800 {TUNE}",
    "an unknown meta event": "19 ff600100 19 904540 32 804500 32 903c40 32 803c00",
    "drums": f"00 992440 00 892400 {TUNE}",
}


@pytest.mark.parametrize("form", FORMS)
def test_an_odd_file_gives_its_notes(tmp_path, form):
    expected = [(0.5, 1, 69), (1, 1.5, 60)] if form == "a lost release" else NOTES
    assert notes(write(tmp_path, FORMS[form])) == expected


def test_a_needless_release_and_running_status_lose_no_note(tmp_path):
    assert notes(write(tmp_path, "32 904500 00 4540 32 4500 32 3c40 32 3c00")) == NOTES


def test_smpte_timing_knows_no_tempo(tmp_path):
    assert notes(write(tmp_path, f"00 ff51030f4240 {TUNE}", division=0xE704)) == NOTES  # 25 × 4


def test_changes_of_tempo_count_for_every_track(tmp_path):
    tempo = [mido.MetaMessage("set_tempo", tempo=1_000_000, time=960)]
    tune = [mido.Message(kind, note=69, time=480) for kind in ("note_on", "note_off") * 2]
    mido.MidiFile(tracks=[mido.MidiTrack(tempo), mido.MidiTrack(tune)]).save(tmp_path / "a.mid")
    assert notes(tmp_path / "a.mid") == [(0.5, 1, 69), (2, 3, 69)]


def test_a_voice_of_a_score_is_named_by_number_or_name(tmp_path):
    path = write(
        tmp_path,
        "",
        "00 903040 7f 803000 7f 903040 01 803000 ",
        f"00 ff0304{b'Alto'.hex()} {TUNE}",
        TUNE,
    )
    for wanted in ("", "4", "Bass"):
        with pytest.raises(InputError, match=r"annotation_track to one of: 1, 2 \(Alto\), 3"):
            notes(path, wanted)
    assert notes(path, "2") == notes(path, "alto") == NOTES


def test_a_damaged_file_is_explained(tmp_path):
    with pytest.raises(InputError, match="gives a tick no length"):
        notes(write(tmp_path, TUNE, division=0))
    with pytest.raises(InputError, match="for drums"):
        notes(write(tmp_path, "00 992440 32 892400"))
    whole = (path := write(tmp_path, TUNE)).read_bytes()
    for size in range(4, len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="as MIDI: it is cut short"):
            notes(path)
