"""The overview of many studies, and the checks of a fair comparison."""

import io
from pathlib import Path

import pandas as pd
import pytest
import scipy.stats

from dcrf_bench.cli import main
from dcrf_bench.report.listing import studies_in
from dcrf_bench.report.looks import of_systems
from dcrf_bench.report.overview import USUAL, compose_overview, numbers, tasks_in
from dcrf_bench.report.sections.fairness import efforts, inequalities, unsettled
from dcrf_bench.report.sections.ways import ways_in
from dcrf_bench.tasks.registry import load_study, read_config
from dcrf_bench.workflow.rules.report import reported
from tests.made_up_results import write_results
from tests.report.references import FOLDER, changed, page_of, results_of, tables_in, texts_of
from tests.studies import run_study, small_config, write_custom

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def tasks():
    return tasks_in({name: reported(results_of(name)) for name in studies_in(FOLDER)})


def table_of(source):
    return pd.read_csv(source, index_col=["task", "module"]).sort_index()


def test_the_committed_numbers_are_those_of_the_committed_results(tasks):
    found = table_of(io.BytesIO(numbers(tasks)))
    assert found.index.is_unique
    pd.testing.assert_frame_equal(found, table_of(FOLDER / "overview.csv"), check_like=True)


def test_a_gain_is_scipys_and_a_lower_error_rate_is_a_gain():
    melody, speech = tasks_in({name: reported(results_of(name)) for name in ("melody", "an4")})
    results = results_of("melody")
    runs = results.metrics.query("experiment == 'modules' and condition == 'band0'")
    clips = runs[["temporal", *results.score_keys]].merge(results.items)
    singers = clips.pivot_table("overall_accuracy", "song", "temporal")
    peer = scipy.stats.ttest_rel(singers.bilstm, singers.none).confidence_interval()
    assert list(melody.rows.loc["bilstm", ["gain_low", "gain_high"]]) == pytest.approx([*peer])
    crf, alone = speech.rows.loc["dcrf"], speech.rows.loc["none"]
    assert crf.gain_low < crf.gain == pytest.approx(alone.score - crf.score)
    assert speech.missing == ["none_viterbi", "bilstm", "tcn", "transformer"]


def test_the_advice_says_which_way_the_score_moves():
    (louder,), (speech,) = (
        tasks_in({name: reported(results_of(name))}) for name in ("fair_bach10", "fair_an4")
    )
    assert "raises the test's accuracy by 0.050" in louder.advice()
    assert speech.rows.score[speech.best] > speech.rows.score["none"]
    assert "raises the test's word error rate by 0.3 points" in speech.advice()
    assert speech.advice().endswith("the network alone may do as well.")


def test_a_studys_report_has_the_overviews_verdicts_and_every_measure():
    section = page_of("ensemble").sections[0]
    assert "Then “No module + Viterbi” beats “No module” by 0.004." in section.finding
    tables = tables_in(section)
    winners = [row["Winner"] for row in texts_of(tables["modules.gains"]).values()]
    assert winners == ["No module + Viterbi", *["no winner"] * 5]
    assert "F where a voice rests" not in tables["modules.measures"].headings
    resting = texts_of(tables["modules.measures.resting"])
    assert resting["BiLSTM"]["F where a voice rests"] == "0.898"


def test_a_users_module_has_one_look_however_often_it_is_named():
    assert of_systems(["my_blur", "my_blur"]) == of_systems(["my_blur"])


def test_the_checks_find_a_row_that_was_not_tuned_and_too_few_test_songs():
    assert inequalities(changed("ensemble", "modules")) == []
    study = changed("ensemble", "modules", use_tuned=["rate_search", "band_search"]).study
    items = study.results.items
    vars(study.results)["items"] = items[items.song.str.match("0[123]|bwv")]
    (task,) = tasks_in({"ensemble": reported(study.results)})
    assert inequalities(task.main) == [
        "The trials of decoding differ: 6 for “No module + Viterbi” and “Tuned dCRF”; 0 for “dCRF”."
    ]
    assert "too few to name a winner" in task.advice()
    assert compose_overview([task], []).notice.startswith("The rows were not trained and tuned")


def test_the_second_halfs_gain_is_over_a_run_of_half_the_length_or_else_from_the_curve():
    results = results_of("ensemble")
    half = results.trials.query("experiment == 'rate_search' and temporal == 'tcn' and chosen")
    whole = results.metrics.query("temporal == 'tcn' and split == 'validation' and seed == 0")
    gain = whole.f_measure.item() - half.validation_f_measure.item()
    found = efforts(experiment := changed("ensemble", "modules"))
    assert found["TCN"].second_half_gain == pytest.approx(gain, abs=1e-5)
    assert "more than any two modules differ" in unsettled(experiment)
    assert unsettled(experiment) in page_of("ensemble").sections[0].finding
    assert unsettled(experiment) in page_of("ensemble").opening.cautions

    experiment = changed("fair_bach10", "fair")
    curves = results_of("fair_bach10").curves
    curves = curves[curves.run.isin(experiment.metrics.query("label == 'TCN'").run)]
    best = curves.pivot(index="epoch", columns="run", values="validation_accuracy").cummax()
    gain = (best.loc[500] - best.loc[250]).mean()
    assert efforts(experiment)["TCN"].second_half_gain == pytest.approx(gain)


def test_a_choice_at_the_end_of_what_was_tried_is_marked():
    rows = texts_of(tables_in(*page_of("ensemble").sections)["the.searches"])
    assert {(row["Tried"], row["At an end"]) for row in rows.values()} >= {("0.25 to 4", "least")}


def test_a_setting_gains_the_mean_difference_of_the_ways_that_differ_only_in_it():
    (ways,) = ways_in(changed("fair_bach10", "fair"))
    trials = results_of("fair_bach10").trials.query("experiment == 'dcrf_cross'")
    best = trials.groupby("variant").validation_accuracy.max()
    pairs = [(way, way.replace("=likelihood", "=output")) for way in best.filter(like="lik").index]
    gains = [best[way] - best[usual] for way, usual in pairs]
    assert len(gains) == 4
    assert ways.effects["Objective = likelihood, not output"] == pytest.approx(sum(gains) / 4)
    assert ways.scores.tolist() == sorted(best, reverse=True)
    assert "training.lr is set for each row, not 0.001" in page_of("fair_bach10").notice


def test_a_damaged_study_is_named_and_one_without_no_module_is_passed_over(tmp_path):
    for name in ("good", "cut"):
        write_results(tmp_path / "results" / name)
    write_results(tmp_path / "results/alone", {"dcrf": (0.9, 0.9)})
    (tmp_path / "results/cut/metrics.csv").unlink()
    main(["report", str(tmp_path / "results"), str(tmp_path / "reports")])
    rows = pd.read_csv(tmp_path / "reports/tables/overview.csv", index_col="module")
    assert (rows.gain["dcrf_t"], rows.parameters["dcrf_t"]) == (pytest.approx(0.12), 413)
    assert rows.seeds[["none", "dcrf_t", "dcrf"]].tolist() == [2, 2, 0]
    assert "“cut” is left out" in (tmp_path / "reports/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["fair_bach10", "melody", "ensemble", "fair_an4"])
def test_each_fair_study_leads_with_every_module(name):
    study = load_study(read_config([ROOT / "config.yaml", ROOT / f"workflow/studies/{name}.yaml"]))
    variants = study.variants(study.leading_experiment)
    assert {each.settings.model.temporal for each in variants} >= {*USUAL, "dcrf_tuned"}


@pytest.mark.slow
def test_a_tiny_fair_study_passes_its_own_checks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_custom(Path("recordings"))
    fair = read_config([ROOT / "workflow/studies/fair_bach10.yaml"])
    experiments = fair["experiments"]
    experiments["dcrf_cross"]["grid"] = {"model.band_follows": [False, True]}
    experiments["fair"]["costs"] = False
    experiments["rate_search"]["set"] = {"training.epochs": 1}
    for each in experiments.values():
        each.get("tune", {}).update(trials=2)
    results = run_study(load_study(small_config(enabled=fair["enabled"], experiments=experiments)))
    (task,) = tasks_in({"small": reported(results)})
    assert task.alike and not task.missing
    assert task.rows.training_trials.tolist() == [2] * 8
    assert task.rows.decoding_trials.dropna().tolist() == [2] * 4
    half = results.trials.query("experiment == 'rate_search' and temporal == 'tcn' and chosen")
    whole = results.metrics.query("temporal == 'tcn' and split == 'validation'")
    gain = whole.accuracy.item() - half.validation_accuracy.item()
    assert task.rows.second_half_gain["tcn"] == pytest.approx(gain, abs=1e-5)
    main(["report", "results/small", "report"])
    assert "the best of 2 ways" in Path("report/index.html").read_text(encoding="utf-8")
