import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
import torch
from matplotlib.figure import Figure

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict, sound
from dcrf_bench.training.tensor_files import load_tensors
from tests.fixtures import harmonic_tones
from tests.studies import run_study, small_study, write_custom

NOTES = [(0.5, 1.5, 57), (1.5, 2.5, 61), (3.5, 4.5, 72)]
AUDIO = harmonic_tones(NOTES, 5, 16_000)
SYSTEMS = ["none", "dcrf_streams", "none_viterbi", "dcrf_t_told"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("study"))
        write_custom(Path("recordings"))
        features = {"bins": 207, "bins_per_semitone": 3}
        grid = {"modules": {"grid": {"model.temporal": SYSTEMS}}}
        return run_study(small_study(features=features, experiments=grid)).folder.absolute()


def predicted(study, path, audio, rate=16_000, **options):
    soundfile.write(path, audio, rate, "FLOAT" if path.suffix == ".wav" else None)
    return predict(path, study, **options)


def test_the_command_writes_a_row_every_20_ms_and_a_picture(study, tmp_path, monkeypatch, capsys):
    soundfile.write(tmp_path / "a.flac", AUDIO, 16_000)
    monkeypatch.chdir(study.parents[1])
    outputs = ["-o", str(tmp_path / "out.csv"), "--picture", str(tmp_path / "out.png")]
    main(["predict", str(tmp_path / "a.flac"), "--study", "small", *outputs])
    assert "with dcrf_streams-seed0" in capsys.readouterr().out  # the others have hardly learnt
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[0] == "time,pitch_class,name,confidence"
    assert len(lines) == 1 + 251
    assert [lines[1 + row].rpartition(",")[0] for row in (0, 50, 100, 150, 200)] == [
        *("0.00,,", "1.00,9,A", "2.00,1,C#", "3.00,,", "4.00,0,C")
    ]
    assert pd.read_csv(tmp_path / "out.csv").confidence.dropna().between(0, 1).all()
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_only_its_own_unchanged_files_are_replaced(study, tmp_path, monkeypatch, capfd):
    def run(audio, *options):
        main(["predict", audio, "--study", str(study), *options])

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", "state")
    soundfile.write("a.wav", AUDIO[:16_000], 16_000)
    Path("flute.csv").write_text("time,pitch_class,name\n0.00,9,A\n")
    Figure().savefig("mine.png")
    # The missing recording shows that these come before any work.
    for options, cause in (
        (["-o", "flute.csv"], "flute.csv was not written by"),
        (["-o", "a.csv", "--picture", "mine.png"], "mine.png was not written by"),
        (["-o", "a.png", "--picture", "state/../a.png", "--force"], "both name"),
    ):
        with pytest.raises(SystemExit, match=cause):
            run("missing.wav", *options)
    with pytest.raises(InputError, match=r"mine\.png"):
        predict("missing.wav", study, picture="mine.png")

    run("a.wav", "-o", "flute.csv", "--picture", "mine.png", "--force")
    run("a.wav", "-o", "flute.csv", "--picture", "mine.png")
    shutil.rmtree("state")  # as on another machine
    run("a.wav", "-o", "flute.csv")
    with pytest.raises(SystemExit, match=r"mine\.png was not written by"):
        run("a.wav", "--picture", "mine.png")
    capfd.readouterr()
    Path("out").symlink_to("/dev/stdout")
    run("a.wav", "-o", "out")
    assert capfd.readouterr().out == Path("flute.csv").read_text()


def test_gain_rate_channels_and_stretches_change_no_class(study, tmp_path, monkeypatch):
    path = tmp_path / "a.wav"
    expected = predicted(study, path, AUDIO)
    faster = soxr.resample(AUDIO, 16_000, 44_100)
    others = [
        predicted(study, path, AUDIO * 1e-4),
        predicted(study, path, faster, 44_100),
        predicted(study, path, np.c_[AUDIO, 0 * AUDIO, AUDIO]),
        predicted(study, path, np.c_[AUDIO, -AUDIO]),
    ]
    for found in others:
        pd.testing.assert_frame_equal(found, expected, atol=0.01)
    monkeypatch.setattr(sound, "WINDOW_SECONDS", 2)
    monkeypatch.setattr(sound, "MARGIN_SECONDS", 2)
    assert predicted(study, path, AUDIO).pitch_class.equals(expected.pitch_class)


@pytest.mark.parametrize("level", [0, 1e-4])
def test_silence_and_hiss_have_no_class(study, tmp_path, level):
    hiss = level * np.random.default_rng(0).normal(size=16_000)
    assert predicted(study, tmp_path / "a.wav", hiss).pitch_class.isna().all()
    assert len(predicted(study, tmp_path / "a.wav", hiss[:7])) == 1


def test_a_pause_with_faint_hum_has_no_class(study, tmp_path):
    hum = 0.03 * AUDIO.std() * np.sin(2 * np.pi * 50 * np.arange(len(AUDIO)) / 16_000) * 2**0.5
    classes = predicted(study, tmp_path / "a.wav", AUDIO + hum).pitch_class
    assert classes[[50, 150]].fillna(-1).tolist() == [9, -1]


def test_a_loud_clap_in_a_quiet_take_changes_no_note(study, tmp_path):
    audio = AUDIO / 1000
    audio[48_000:48_400] = np.random.default_rng(0).uniform(-1, 1, 400)
    classes = predicted(study, tmp_path / "a.wav", audio).pitch_class
    assert classes[[50, 100, 200]].tolist() == [9, 1, 0]


@pytest.mark.parametrize(("hz", "stated"), [(452, None), (432, None), (415, 415)])
def test_classes_follow_the_tuning(study, hz, stated):
    sharp = 12 * np.log2(hz / 440)
    audio = harmonic_tones([(start, end, pitch + sharp) for start, end, pitch in NOTES], 5, 16_000)
    table = predict(audio, study, sample_rate=16_000, tuning=stated)
    assert table.pitch_class[[50, 100, 200]].tolist() == [9, 1, 0]
    assert table.attrs["tuning"] == pytest.approx(hz, abs=1)


def test_a_lead_that_changes_hands_and_a_quiet_passage_are_followed(study):
    high, low = (harmonic_tones([(0, 6, pitch)], 6, 16_000) for pitch in (74, 52))
    audio = np.r_[high + 0.3 * low, 0.3 * high + low, (high + 0.3 * low) / 60]
    assert predict(audio, study, sample_rate=16_000).name[[150, 450, 750]].tolist() == [
        "D",
        "E",
        "D",
    ]


def test_a_note_above_its_spectrum_is_blank_and_it_gives_no_midi(study, tmp_path):
    audio = harmonic_tones([(0, 1, 93), (1, 2, 98)], 2, 16_000)
    assert predict(audio, study, sample_rate=16_000).name[[25, 75]].isna().all()
    with pytest.raises(InputError, match="names only pitch classes"):
        predict(audio, study, sample_rate=16_000, output=tmp_path / "a.mid")


def test_a_model_can_be_named_but_not_an_oracle(study, tmp_path):
    table = predicted(study, tmp_path / "a.wav", AUDIO, model="none_viterbi")
    assert table.attrs["run"].startswith("none_viterbi")
    assert table.confidence.dropna().between(0, 1).all()
    with pytest.raises(
        InputError, match="no usable model 'dcrf_t_told'; it has none, dcrf_streams"
    ):
        predict(tmp_path / "a.wav", study, "dcrf_t_told")


@pytest.mark.parametrize(
    ("audio", "rate", "cause"),
    [
        (np.zeros(0), 16_000, "is empty"),
        (np.array([0, np.nan]), 16_000, "not finite"),
        (np.zeros(241 * 60), 1, "lasts 241 minutes, and the limit is 240"),
    ],
)
def test_unusable_audio_is_refused(study, tmp_path, audio, rate, cause):
    with pytest.raises(InputError, match=rf"a\.wav.*{cause}"):
        predicted(study, tmp_path / "a.wav", audio, rate)


def test_weights_cannot_run_code(tmp_path):
    class Payload:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"format": 1, "weights": Payload()}, tmp_path / "weights.pt")
    with pytest.raises(InputError, match="holds more than tensors"):
        load_tensors(tmp_path / "weights.pt")
    assert not (tmp_path / "ran").exists()
