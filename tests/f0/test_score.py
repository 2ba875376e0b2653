"""`dcrf-bench score`, held against mir_eval on the same files."""

import subprocess
import sys
from pathlib import Path

import mir_eval
import numpy as np
import pandas as pd
import pytest
import scipy.stats

from dcrf_bench.cli import main
from dcrf_bench.tasks.f0.answers import paired
from tests.fixtures import write_bach10

pytestmark = pytest.mark.filterwarnings("ignore:::mir_eval")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def save(name, rows, header="", separator="\t"):
    Path(name).parent.mkdir(exist_ok=True)
    lines = (separator.join(c if isinstance(c, str) else f"{c:.9g}" for c in row) for row in rows)
    Path(name).write_text(header + "".join(f"{line}\n" for line in lines))
    return name


def score(*words, truth="truth.txt"):
    main(["score", *words, "--truth", truth, "-o", "scores.csv"])
    return pd.read_csv("scores.csv")


def first_row(*words, **truth):
    return score(*words, **truth).iloc[0, 1:].to_dict()


def melody(seed, step=0.01, start=0.0, end=4.0, rests=(0,)):
    """A glide with slips of up to an octave, and rests of the given kinds."""
    random, times = np.random.default_rng(seed), np.arange(start, end, step)
    semitones = 3 * np.sin(times) + random.normal(0, 0.3, len(times))
    hz = 220 * 2 ** (semitones / 12) * random.choice([1, 1, 1, 2], len(times))
    return np.c_[times, hz * random.choice([1, 1, 1, *rests], len(times))]


def of_mir_eval(answer, truth="truth.txt"):
    files = (*mir_eval.io.load_time_series(truth), *mir_eval.io.load_time_series(answer))
    scores = mir_eval.melody.evaluate(*files)
    return {name.lower().replace(" ", "_"): value for name, value in scores.items()}


@pytest.mark.parametrize("truth_start", [0, 0.02])
@pytest.mark.parametrize(
    ("step", "start", "end"), [(0.01, 0, 4), (256 / 44_100, 0.023, 4.5), (0.032, 0.016, 2.5)]
)
def test_a_melody_has_mir_evals_numbers(step, start, end, truth_start):
    save("truth.txt", melody(0, start=truth_start, rests=(0, -1)))
    ours = first_row(save("a.txt", melody(1, step, start, end, rests=(0, -1, -1))))
    assert ours == pytest.approx(of_mir_eval("a.txt"))
    assert ours["raw_chroma_accuracy"] > ours["raw_pitch_accuracy"] > 0.1


@pytest.mark.parametrize("factor", [0, 1])
def test_what_has_nothing_to_count_is_as_in_mir_eval_and_is_named(factor, capsys):
    save("truth.txt", melody(0, rests=(1,)) * [1, factor])
    assert first_row(save("a.txt", melody(1))) == pytest.approx(of_mir_eval("a.txt"))
    assert "has nothing to count" in capsys.readouterr().err


def test_every_layout_of_a_melody_gives_the_same_numbers():
    save("truth.txt", melody(0))
    rows = melody(1, rests=(-1,))
    expected = of_mir_eval(save("a.txt", rows))
    sure = [(time, abs(hz), 0.9 if hz > 0 else 0.2) for time, hz in rows]
    for words in (
        [save("b.csv", sure, "time,frequency,confidence\n", ","), "--least-confidence", "0.5"],
        [save("c.csv", sure, separator=","), "--least-confidence", "0.5"],
        [save("d.csv", [(t, hz, str(c > 0.5)) for t, hz, c in sure], "t;f0;voiced\n", ";")],
        [save("ours.csv", [(t, hz, "60" * bool(hz > 0)) for t, hz in rows], "time,hz,midi\n", ",")],
        [save("e.txt", rows * [1000, 1]), "--units", "ms"],
        [save("f.txt", rows[:, 1:]), "--units", "hz every 10 ms"],
        [save("g.txt", rows[::-1, ::-1]), "--layout", "hz time"],
    ):
        assert first_row(*words) == pytest.approx(expected), words
    assert first_row("b.csv")["voicing_false_alarm"] == 1


def test_rows_that_a_file_leaves_out_are_rests():
    truth, answer = melody(0), melody(1)
    truth[:30, 1] = truth[-30:, 1] = answer[:20, 1] = 0
    expected = of_mir_eval(save("a.txt", answer), save("truth.txt", truth))
    assert first_row(save("b.txt", answer[answer[:, 1] > 0])) == pytest.approx(expected)
    sparse = save("sparse.txt", truth[truth[:, 1] > 0])
    assert first_row("a.txt", truth=sparse) == pytest.approx(expected)


def chords(seed, step):
    random = np.random.default_rng(seed)
    close = (np.round(random.uniform(220, 240, random.integers(5))) for _ in range(300))
    return [[at * step, *hz] for at, hz in enumerate(close)]


@pytest.mark.parametrize("step", [0.01, 0.02, 0.007])
def test_several_pitches_have_mir_evals_numbers_in_rows_or_in_columns(step):
    rows = chords(1, step)
    files = save("truth.txt", chords(0, 0.01)), save("a.txt", rows)
    loaded = [part for name in files for part in mir_eval.io.load_ragged_time_series(name)]
    precision, recall, *_ = mir_eval.multipitch.metrics(*loaded)
    expected = [precision, recall, mir_eval.util.f_measure(precision, recall)]
    wide = [[*row, *[""] * (5 - len(row))] for row in rows]
    long = [(time, str(voice), hz) for time, *each in wide for voice, hz in enumerate(each)]
    for name in (
        "a.txt",
        save("wide.csv", wide, "time;S;A;T;B\n", ";"),
        save("turned.csv", [["x", *row[::-1]] for row in wide], "take,B,T,A,S,time\n", ","),
        save("long.csv", long, "time,voice,hz\n", ","),
    ):
        assert list(first_row(name).values()) == pytest.approx(expected), name


@pytest.mark.parametrize("seed", range(3))
def test_notes_have_mir_evals_numbers(seed):
    random = np.random.default_rng(seed)
    starts = random.integers(0, 300, 120) / 100  # so close that pairing in order would not do
    true = np.c_[starts, starts + random.integers(10, 60, 120) / 100, random.uniform(220, 240, 120)]
    found = true[20:] + np.c_[random.integers(0, 8, (100, 2)) / 100, random.normal(0, 4, 100)]
    files = save("truth.txt", true), save("a.txt", found)
    loaded = [part for name in files for part in mir_eval.io.load_valued_intervals(name)]
    overlap = mir_eval.transcription.precision_recall_f1_overlap
    expected = [*overlap(*loaded, offset_ratio=None)[:3], *overlap(*loaded)[:3]]
    assert list(first_row("a.txt").values()) == pytest.approx(expected)
    assert expected[2] > expected[5] > 0


def test_notes_are_scored_by_frame_against_f0_and_an_empty_answer_is_silence():
    save("truth.txt", [(at / 100, 440 * (at < 50)) for at in range(100)])
    notes = save("a.csv", [(0.25, 0.75, 69)], "start,end,midi\n", ",")
    assert set(first_row(notes).values()) == {0.5}
    for header in ("", "time,f0\n"):
        assert list(first_row(save("b.csv", [], header)).values()) == [0, 0, 0, 0, 0.5]
    chord = save("c.csv", [(0, 0.5, 69), (0, 0.5, 60)], "start,end,midi\n", ",")
    assert first_row(chord, "--kind", "pitches")["precision"] == 0.5


def test_a_column_alone_is_pitches_or_the_times_of_a_silence(capsys):
    glide = [[60 + at / 50] for at in range(200)]
    save("truth.txt", [(at / 50, 440 * 2 ** ((m - 69) / 12)) for at, (m,) in enumerate(glide, 1)])
    assert first_row(save("a.pv", glide))["overall_accuracy"] == 1
    assert first_row(save("a.txt", [[at / 50] for at in range(100)]))["voicing_recall"] == 0
    assert "a.txt ends at 1.98 s, and its labels at 4.00 s" in capsys.readouterr().err


def test_bach10s_own_files_are_labels():
    write_bach10(Path("bach10"), songs=2)
    notes = score("bach10/*/*GTNotes.mat", truth="bach10/*/*GTF0s.mat")
    assert len(notes) == 3
    assert (notes.f_measure > 0.9).all()


@pytest.mark.parametrize(
    ("labels", "answers", "pairs"),
    [
        ("train01REF train02REF README", "train01.f0 train02.f0", 2),
        ("A_x_MELODY2 B_y_MELODY2", "a_x_MIX b_y_MIX", 2),
        ("Bourre\u0301e", "Bourr\u00e9e", 1),
        ("song_1 song_2 amy_1_01", "song_11 song_3 amy_1_02", 0),
        ("a_alto a_bass", "a_alto a_bass", 2),
    ],
)
def test_names_are_paired_whatever_ending_each_side_adds(labels, answers, pairs):
    expected = list(zip(labels.split(), answers.split(), strict=False))[:pairs]
    assert list(paired(labels.split(), answers.split())) == expected


def test_two_folders_are_compared_on_the_clips_that_both_have_and_the_rest_are_named(capsys):
    for number, clip in enumerate(["=a", "b", "c", "d"]):
        for seed, folder in enumerate(["labels", "one", "two"]):
            save(f"{folder}/{clip}.txt", melody(3 * number + seed))
    Path("two/d.txt").rename("two/e.txt")
    table = score("one", "two", truth="labels").set_index(["answers", "clip"]).overall_accuracy
    notes = capsys.readouterr().err
    assert notes.count("has no partner") == 3
    assert all(f"{name}.txt has no partner" in notes for name in ("labels/d", "one/d", "two/e"))
    assert table["one"].index.tolist() == ["'=a", "b", "c", "mean"]
    one, two = (table[folder].to_numpy()[:3] for folder in ("one", "two"))
    interval = scipy.stats.ttest_rel(one, two).confidence_interval()
    assert table["one", "mean"] == pytest.approx(one.mean())
    assert table["one − two"].tolist()[:3] == pytest.approx([np.mean(one - two), *interval])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("ms.txt --truth truth.txt", "set --units to ms"),
        ("truth.txt --truth ms.txt", "set --truth-units to ms"),
        ("chords.txt --truth truth.txt", "several pitches at once"),
        ("slip.txt --truth chords.txt", "line 301: time is 'soon'"),
        ("truth.txt --truth truth.txt --kind notes", "holds F0"),
        ("gone --truth truth.txt", "no file gone"),
        ("answers --truth labels", "could go with"),
        ("ms.txt --truth truth.txt -o truth.txt --force", "one of the files to score"),
        ("truth.txt --truth truth.txt -o ms.txt", "so it is kept"),
    ],
)
def test_what_could_give_a_wrong_number_or_lose_a_file_is_refused(words, cause):
    for name in ("truth.txt", "answers/a.txt", "labels/a_notesA1.txt", "labels/a_notesA2.txt"):
        save(name, melody(0))
    save("ms.txt", melody(0) * [1000, 1]), save("chords.txt", chords(0, 0.01))
    save("slip.txt", [*chords(0, 0.01), ["soon", 220]])
    with pytest.raises(SystemExit, match=cause):
        main(["score", *words.split()])


def test_it_loads_no_slow_library():
    save("a.txt", melody(0))
    code = "import sys; from dcrf_bench.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", code, "score", "a.txt", "--truth", "a.txt"]
    loaded = subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "pandas", "scipy", "numba", "pydantic"} & set(loaded)
