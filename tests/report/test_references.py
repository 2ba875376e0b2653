"""The pages of the committed results of all four tasks."""

import re
from collections import defaultdict
from dataclasses import replace

import pytest
import scipy.stats

from dcrf_bench.common.errors import TOO_HIGH
from dcrf_bench.report.comparisons import verdicts
from dcrf_bench.report.compose import compose, section_of
from dcrf_bench.report.sections.curves import own_curves
from dcrf_bench.workflow.rules.report import reported, result_as_text
from tests.report.references import STUDIES, changed, page_of, results_of, tables_in, texts_of


@pytest.mark.parametrize("study", STUDIES)
def test_every_task_gets_the_same_tables_and_each_section_a_finding(study):
    page, results = page_of(study), results_of(study)
    kinds = results.measure.name, "measures", "comparisons", "differences", "costs"
    leading = results.summary["leading_experiment"]
    assert tables_in(*page.sections).keys() >= {"the.searches", *(f"{leading}.{k}" for k in kinds)}
    assert all(each.finding and not re.search(r"\bnan\b", each.finding) for each in page.sections)
    assert len(" ".join([*page.opening.reasons, page.opening.advice]).split()) < 100
    explained = [term.name for terms in page.first_uses().values() for term in terms]
    assert len(set(explained)) == len(explained)
    assert {"dCRF", "Seed"} <= set(explained)
    assert len({each.name for each in page.pictures}) == len(page.pictures)


def test_melodys_measures_stand_in_the_fields_order_and_one_that_was_not_stored_is_a_dash():
    rows = results_of("melody").metrics.query(
        "experiment == 'modules' and condition == 'band0' and temporal == 'dcrf'"
    )
    experiment = changed("melody", "modules")
    results = experiment.study.results
    vars(results)["metrics"] = results.metrics.drop(columns="raw_chroma_accuracy")
    row = texts_of(tables_in(section_of(reported(results).leading))["modules.measures"])["dCRF"]
    assert list(row.items())[1:] == [
        ("Voicing recall", f"{rows.voicing_recall.mean():.3f}"),
        ("Voicing false alarm", f"{rows.voicing_false_alarm.mean():.3f}"),
        ("Raw pitch accuracy", f"{rows.raw_pitch_accuracy.mean():.3f}"),
        ("Raw chroma accuracy", "–"),
        ("Overall accuracy", f"{rows.overall_accuracy.mean():.3f}"),
    ]


def test_of_many_conditions_each_dataset_gets_one_table_of_measures():
    def tabled(experiment):
        names = tables_in(section_of(experiment))
        return [name.rpartition(".")[2] for name in names if ".measures." in name]

    # Beside Bach10 stand the rendered quartets, and the only test with an F where voices rest.
    assert tabled(changed("ensemble", "modules")) == ["singers", "resting"]
    experiment = changed("melody", "modules")
    for name in ("alone", "noise"):
        experiment.conditions[name]["dataset"] = "custom"
    assert tabled(experiment) == ["alone", "noise", "mirex05"]


def test_an_interval_is_scipys_over_the_singers():
    results = results_of("melody")
    runs = results.metrics.query("experiment == 'modules' and condition == 'band0'")
    clips = runs[["temporal", *results.score_keys]].merge(results.items)
    singers = clips.pivot_table("overall_accuracy", "song", "temporal")
    peer, found = scipy.stats.ttest_rel(singers.dcrf, singers.none), changed("melody", "modules")
    first, *others = verdicts(found)
    assert first.name == "dCRF − No module"
    assert first.interval[1:] == pytest.approx([*peer.confidence_interval(), peer.pvalue])
    assert first.corrected_p == pytest.approx(peer.pvalue * (1 + len(others)))  # the least p
    assert (found.unit, found.unit_in(["0 dB", "MIREX05"])) == ("singer", "song")


@pytest.mark.parametrize(
    ("study", "name", "compare", "tests"),
    [
        ("melody", "modules", {}, ["0 dB"]),
        ("ensemble", "modules", {"conditions": ["duets", "bach10"]}, ["Bach10", "Bach10 duets"]),
        ("an4", "phone_layer", {"pairs": [["dnn_dcrf", "dnn"]]}, ["Given language model"]),
        ("bach10", "modules", {"sir_db": [10, 2]}, ["10 dB", "2 dB"]),
        (
            "bach10",
            "robustness",
            {"sir_db": [10], "conditions": ["two"]},
            ["Two interferers, at 10 dB"],
        ),
    ],
)
def test_compare_works_in_every_task_and_condition(study, name, compare, tests):
    experiment = changed(study, name, compare={"pairs": [["dcrf", "none"]]} | compare)
    assert [each.test for each in verdicts(experiment)] == tests


def test_the_opening_counts_every_dcrf_names_its_rivals_and_advises_by_validation():
    found = page_of("bach10").opening
    assert found.answer == "Yes"
    assert "by 0.063 (“dCRF-T”) to 0.087 (“dCRF-T, band start”)" in found.reasons[0]
    assert "“dCRF-T, band start” is not shown to differ from “BiLSTM”." in found.reasons
    assert "It loses to “DNN-HMM”." in found.reasons
    assert "a DNN-HMM if your labels have octaves, and “dCRF-T, band start” if" in found.advice
    assert page_of("an4").opening.advice.startswith("“DNN-HMM + softmax”")
    assert (
        "each dCRF raises word error rate by 0.1 points," in page_of("fair_an4").opening.reasons[0]
    )


def test_of_two_that_tie_on_validation_the_smaller_is_advised():
    scores = changed("ensemble", "modules").validated
    assert 0 < scores["Transformer"] - scores["No module + Viterbi"] < 0.0005
    advice = page_of("ensemble").opening.advice
    assert advice == "“No module + Viterbi”, the smallest that ties for the best on validation."


def test_robustness_has_a_heading_and_a_sentence_on_0_db():
    (section,) = (each for each in page_of("bach10").sections if "(SIR)" in each.title)
    assert "0.550 to 0.565 at 0 dB" in section.finding


def test_a_sweep_shows_accuracies_and_its_changes_paired_by_seed():
    rows = results_of("bach10").metrics.query("split == 'test' and sir_db == 5")
    scores = rows[rows.experiment == "transition_rate"].pivot_table("accuracy", "seed", "variant")
    slow, usual = (scores[f"training.transition_lr_factor={factor}"] for factor in (1, 100))
    tables = tables_in(*page_of("bach10").sections)
    accuracy = texts_of(tables["transition_rate.accuracy"])["rate factor = 1"]
    assert accuracy["5 dB"] == f"{slow.mean():.3f} ± {slow.std():.3f}"
    change = texts_of(tables["transition_rate.changes"])["rate factor = 1 − rate factor = 100"]
    assert change["5 dB"] == f"−{(usual - slow).mean():.3f} ± {(usual - slow).std():.3f}"


def test_a_system_has_one_look_in_all_reports_and_shares_it_in_no_figure():
    looks = defaultdict(set)
    for picture in (picture for study in STUDIES for picture in page_of(study).pictures):
        assert len(set(picture.legend.values())) == len(picture.legend), picture.name
        for label, look in picture.legend.items():
            looks[label].add(look)
    modules = ["No module", "No module + Viterbi", "BiLSTM", "dCRF", "dCRF-T", "pYIN"]
    modules += ["DNN-HMM", "DNN-HMM + MMI", "DNN-HMM + sMBR"]
    assert [len(looks[label]) for label in modules] == [1] * len(modules)


@pytest.mark.parametrize("name", ["gamma_tuning", "cross_validation", "decoders", "training_songs"])
def test_costs_are_shown_beside_the_rest(name):
    section = section_of(changed("bach10", name, costs=True))
    assert f"{name}.costs" in [getattr(block, "name", None) for block in section.blocks]


def test_a_tracker_that_was_trained_elsewhere_has_no_cost_of_training():
    rows = texts_of(tables_in(*page_of("melody").sections)["modules.costs"])
    assert rows["SwiftF0"]["Training (s)"] == "–"
    assert rows["No module + Viterbi"]["Training (s)"] == rows["No module"]["Training (s)"] != "–"
    assert "Of it, decoding" not in rows["dCRF"]


def test_costs_say_if_their_runs_are_from_different_commits():
    for study, mixed in (("bach10", True), ("ensemble", False)):
        caption = tables_in(*page_of(study).sections)["modules.costs"].caption
        assert ("different commits" in caption) == mixed


def test_a_variant_that_is_tested_otherwise_has_no_curve():
    experiment = changed("bach10", "streams_parts")
    expected = {label for label in experiment.labels if not label.startswith("Gate over")}
    assert set(own_curves(experiment).label) == expected


def test_the_terminal_gets_the_leading_table_and_its_verdict():
    text = result_as_text(results_of("ensemble"), width=70)
    assert max(map(len, text.splitlines())) <= 70
    assert re.search(r"^dCRF +0\.924 ± 0\.002 +0\.946 ± 0\.002 +366$", text, re.MULTILINE)
    assert "Does the dCRF help? Not shown." in " ".join(text.split())


def test_the_terminal_gives_each_declared_comparison_and_names_the_rest():
    text = " ".join(result_as_text(results_of("bach10")).split())
    assert "“dCRF streams” beats “dCRF-T” by 0.141 and “BiLSTM” by 0.124" in text
    assert text.endswith("The report also has 22 other experiments.")


def test_scores_on_songs_that_a_model_has_seen_are_marked_wherever_they_are_shown():
    results, remark = results_of("melody"), f"It was trained on amy. So its {TOO_HIGH}"
    marked = replace(results, summary=results.summary | {"remarks": [remark]})
    page = compose(reported(marked))
    for text in (result_as_text(marked, width=500), page.summary, *page.opening.cautions[:1]):
        assert remark in text
