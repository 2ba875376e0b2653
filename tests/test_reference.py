"""The committed results open, and the README quotes them."""

import io
import os
import re
from pathlib import Path

import pandas as pd
import pytest

from dcrf_bench.datasets import bach10
from dcrf_bench.datasets.manifest import Manifest
from dcrf_bench.datasets.tracks import Song
from dcrf_bench.prediction.choosing import shipped_model
from dcrf_bench.report.wording import with_sign
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.registry import load_study, read_config, task_named
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.restore import restore
from tests.report.references import page_of, results_of, tables_in, texts_of
from tests.studies import list_only

ROOT = Path(__file__).parents[1]
REFERENCE = Results.load(ROOT / "results/reference/bach10")
README = (ROOT / "README.md").read_text(encoding="utf-8")
FINDINGS = (ROOT / "docs/findings.md").read_text(encoding="utf-8")
DIFFERENCE = ["Difference", "Difference low", "Difference high"]
OVERVIEW = pd.read_csv(ROOT / "results/reference/overview.csv", index_col="module")
QUOTED = {
    "ensemble": [
        ("bach10", "f_measure"),
        ("unseen", "f_measure"),
        ("resting", "resting_f_measure"),
        ("bach10", "voice_accuracy"),
        ("bach10", "note_f_measure"),
    ],
    "melody": [
        (test, "overall_accuracy") for test in ("band0", "band-5", "alone", "noise", "mirex05")
    ]
    + [("band0", "raw_pitch_accuracy")],
}


def report_table(name, study="bach10"):
    return pd.read_csv(io.BytesIO(tables_in(*page_of(study).sections)[name].csv()))


def rows_of_results(study):
    """Yield each system's headline score, its gain over no module, and its further scores."""
    gains = OVERVIEW[OVERVIEW.study == study].drop("none")
    runs = results_of(study).metrics.query("experiment == 'modules'")
    means = runs.groupby(["temporal", "condition"]).mean(numeric_only=True)
    for name in runs.temporal.unique():
        first, *more = (f"{means.at[(name, test), key]:.3f}" for test, key in QUOTED[study])
        gain, low, high = gains.reindex([name])[["gain", "gain_low", "gain_high"]].iloc[0]
        paired = [with_sign(gain), f"{with_sign(low)} to {with_sign(high)}"]
        cells = [task_named(study).systems[name].title, first]
        cells += paired if name in gains.index else ["nan"] * 2
        yield f"| {' | '.join(cells + more)} |".replace("| nan", "| –")


def test_the_readme_table_is_the_reference_table():
    table = texts_of(tables_in(*page_of("bach10").sections)["modules.accuracy"])
    headings = "System", "Parameters", "20 dB", "10 dB", "5 dB", "2 dB"
    rows = [f"| {' | '.join(map(row.get, headings))} |" for row in table.values()]
    assert len(rows) == 6
    assert [row for row in rows if row not in README] == []


@pytest.mark.parametrize(
    ("task", "rows"),
    [
        (
            "melody",
            {
                "MIR-1K's test singers over a band as loud as they are": (
                    "band0",
                    "overall_accuracy",
                ),
                "MIREX05's commercial songs": ("mirex05", "overall_accuracy"),
                "Bach10's instruments alone: note F": ("solos", "note_f_measure"),
            },
        ),
        (
            "ensemble",
            {
                "Multi-pitch F": ("bach10", "f_measure"),
                "The same where one or two voices rest": ("resting", "resting_f_measure"),
                "Note F": ("bach10", "note_f_measure"),
            },
        ),
    ],
)
def test_the_readme_quotes_the_studies_of_the_shipped_models(task, rows):
    metrics = Results.load(ROOT / f"results/reference/{task}_model").metrics
    metrics = metrics[metrics.experiment == "shipped"]
    assert shipped_model(task).stored.header.card.run == metrics.run.iloc[0]
    for title, (condition, measure) in rows.items():
        cells = metrics[metrics.condition == condition][measure].map("{:.3f}".format)
        assert f"| {title} | {' | '.join(cells)} |" in README


def test_the_findings_quote_the_cross_validations():
    names = ["cross_validation", "dnn_cross_validation", "streams_cross_validation"]
    rows = pd.concat(report_table(f"{name}.comparisons") for name in names)
    rows.index = rows["A − B"].str.replace(" (5 dB)", "").str.replace(" (2 dB)", ", at 2 dB")
    for name, row in rows[~rows.index.str.startswith("dCRF streams − dCRF-T")].iterrows():
        mean, low, high = map(with_sign, row[DIFFERENCE])
        assert f"| {name} | {mean} | {low} to {high} | {row.Winner} |" in FINDINGS
    gain = rows.Difference
    noisy = report_table("backgrounds.5dB").set_index("System")
    noisy = noisy["Test accuracy at 5 dB, Pink noise 5 dB below mean"]
    for words in [
        f"gains {gain['dCRF-T − No module']:.3f} over no temporal module",
        f"by {gain.filter(like='DNN-HMM').min():.3f} or more",
        f"gains {gain['dCRF streams − BiLSTM']:.3f} over the BiLSTM",
        f"scores {noisy['dCRF-T']:.3f}, and {noisy['dCRF-T, trained with both']:.3f} if",
    ]:
        assert words in README


def test_the_docs_quote_the_fair_study_of_the_papers_task():
    rows = OVERVIEW[OVERVIEW.study == "fair_bach10"].drop("none")
    assert len(rows) == 7
    for row in rows.itertuples():
        gain, low, high = map(with_sign, (row.gain, row.gain_low, row.gain_high))
        assert f"| {row.title} | {row.score:.3f} | {gain} | {low} to {high} |" in FINDINGS


def test_the_readme_quotes_the_overview():
    gain = OVERVIEW.set_index("task", append=True).gain.unstack()
    louder, melody = gain.louder_voice, gain.melody
    for words in [
        f"It gains {louder.none_viterbi:.3f} in accuracy",
        f"gains about as much ({louder.dcrf_tuned:.3f})",
        f"a dCRF gains {louder.dcrf:.3f} to {louder.dcrf_t_band:.3f}",
        f"It gains {melody.dcrf:.3f} in accuracy",
        f"A Transformer gains {melody.transformer:.3f}",
        f"It gains {gain.ensemble.none_viterbi:.3f} in multi-pitch F",
    ]:
        assert words in README
    assert set(OVERVIEW.query("task == 'speech'").verdict.dropna()) == {"not shown"}


def test_the_docs_quote_what_each_way_to_train_a_dcrf_gains():
    page = (ROOT / "docs/overview.md").read_text(encoding="utf-8")
    ways = pd.read_csv(ROOT / "reports/reference/tables/the.ways.csv").iloc[:, 1:-1]
    assert ways.shape == (5, 4)
    for gains in ways.itertuples(index=False):
        cells = (
            "–" if pd.isna(gain) else with_sign(gain, digits)
            for gain, digits in zip(gains, (3, 3, 3, 1), strict=True)
        )
        assert f"| {' | '.join(cells)} |" in page


def test_the_docs_quote_the_fair_study_of_speech():
    page = (ROOT / "docs/speech.md").read_text(encoding="utf-8")
    rows = OVERVIEW[OVERVIEW.study == "fair_an4"]
    assert len(rows) == 7
    assert f"| No module | {100 * rows.score.none:.1f} |" in page
    for row in rows.drop("none").itertuples():
        gain, low, high = (
            with_sign(100 * each, 1) for each in (row.gain, row.gain_low, row.gain_high)
        )
        assert f"| {row.title} | {100 * row.score:.1f} | {gain} | {low} to {high} |" in page


@pytest.mark.parametrize("study", QUOTED)
def test_the_docs_quote_the_studies_of_pitch(study):
    page = (ROOT / f"docs/{study}.md").read_text(encoding="utf-8")
    assert [row for row in rows_of_results(study) if row not in page] == []


def test_the_docs_quote_the_study_of_speech():
    page = (ROOT / "docs/speech.md").read_text(encoding="utf-8")
    tests = Results.load(ROOT / "results/reference/an4").metrics.query("split == 'test'")
    rates = 100 * tests.drop_duplicates(["run", "condition"]).pivot(
        index=["temporal", "seed"], columns="condition", values="wer"
    )
    for name in rates.index.unique("temporal"):
        system = task_named("speech").systems[name]
        cells = [f"{own.mean():.1f} ± {own.std():.1f}" for _, own in rates.loc[name].items()]
        assert f"| {system.title} | {' | '.join(cells).replace(' ± nan', '')} |" in page
    gaps = pd.concat(report_table(f"{n}.comparisons", "an4") for n in ("systems", "phone_layer"))
    gaps = gaps.set_index("A − B")[DIFFERENCE]
    quoted = re.findall(r"^\| (.+ − .+) \| (.+) \((.+) to (.+)\) \|$", page, re.MULTILINE)
    assert len(quoted) == 6
    for name, *figures in quoted:
        assert figures == [with_sign(value, 1) for value in gaps.loc[name]]
    mean = rates.arpa.groupby("temporal").mean()
    assert f"rate of {mean.dnn_smbr:.1f}% after sequence training" in README
    assert f"its network has {mean.dnn:.1f}%" in README


@pytest.mark.parametrize("listed_from", ["the results", "the recordings"])
def test_every_job_of_the_planned_study_is_found_in_the_reference(
    tmp_path, monkeypatch, listed_from
):
    if listed_from == "the results":
        manifests = [
            each for each in REFERENCE.summary["data"].values() if each["dataset"] == "bach10"
        ]
        tracks = {song.id: song.tracks for each in manifests for song in Manifest(**each).songs}
        songs = [
            Song(name, name[:2].replace("08", "07"), entries) for name, entries in tracks.items()
        ]
        monkeypatch.setattr(bach10, "list_songs", lambda dataset: songs)
        monkeypatch.setattr(bach10, "release", lambda dataset: "16 kHz")
        monkeypatch.setenv("BACH10_PATH", str(ROOT / "results"))
    elif "BACH10_PATH" not in os.environ:
        pytest.skip("needs the Bach10 recordings, at 16 kHz")
    monkeypatch.chdir(tmp_path)
    restored = restore(REFERENCE, Path("results/bach10"))
    study = load_study(read_config([ROOT / "config.yaml", ROOT / "workflow/studies/bach10.yaml"]))
    plan = Plan(study, wait_for=list_only)
    wanted = {job.output for experiment in study.enabled for job in plan.jobs(experiment)}
    assert [path for path in wanted if not path.exists()] == []
    assert len(wanted) == restored == 693
