"""What the references' pages say first, and that they say each thing once."""

import re
from collections import defaultdict
from copy import deepcopy
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from dcrf_bench.common.figure_style import themed
from dcrf_bench.report.blocks import Picture, Table
from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.page import _first_uses
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.f0.melody.report import LAYOUT
from dcrf_bench.tasks.f0.report.opening import opening as f0_opening
from dcrf_bench.tasks.louder_voice.report.experiment import NAMING, RatioExperiment
from dcrf_bench.tasks.louder_voice.report.opening import opening
from dcrf_bench.tasks.registry import task_named

FOLDER = Path(__file__).parents[2] / "results/reference"


@cache
def page_of(study):
    results = Results.load(FOLDER / study)
    with themed():
        return task_named(results.summary["task"]).report.compose(results)


@pytest.mark.parametrize(
    ("names", "answer", "verb"),
    [
        ({}, "Yes", "adds"),
        ({"none": "dcrf", "dcrf": "none"}, "No", "costs"),
        ({"dcrf_t": "none", "none": "dcrf_t"}, "Not shown", "adds"),
    ],
)
def test_the_answer_follows_the_cross_validation(names, answer, verb):
    """Systems are made to trade their results."""
    stored = Results.load(FOLDER / "bach10")
    results = Results(stored.folder, deepcopy(stored.summary))
    declared = results.summary["experiments"]["cross_validation"]
    declared["compare"]["pairs"] = [["dcrf", "none"]]
    for variant in declared["variants"].values():
        system = variant["changes"]["model.temporal"]
        variant["changes"]["model.temporal"] = names.get(system, system)
    leading, folded = (
        RatioExperiment.of(results, n, NAMING) for n in ("modules", "cross_validation")
    )
    found = opening(results, leading, [folded])
    assert found.answer == answer
    assert found.advice.startswith("“dCRF streams”")
    assert f"a dCRF {verb} " in found.reasons[0]
    assert opening(results, leading, []).answer == "Not shown"


def test_the_opening_names_the_dcrf_that_met_the_rivals_and_advises_by_validation():
    found = page_of("bach10").opening
    assert found.reasons[1].startswith("The variant “dCRF-T, band start” is not shown")
    assert found.reasons[2].startswith("It loses to")
    assert "a DNN-HMM if your labels have octaves, and “dCRF-T, band start” if" in found.advice


def test_an_f0_tasks_answer_follows_its_intervals():
    results = Results.load(FOLDER / "melody")
    leading = Experiment.of(results, "modules", LAYOUT.naming)
    answers = [f0_opening(leading, results.items, each, "").answer for each in ("0 dB", "20 dB")]
    assert answers == ["Yes", "Not shown"]
    errors = results.items.assign(overall_accuracy=1 - results.items.overall_accuracy)
    assert f0_opening(leading, errors, "0 dB", "").answer == "No"


@pytest.mark.parametrize("study", ["bach10", "melody", "ensemble"])
def test_the_opening_is_short_and_each_section_has_a_finding(study):
    page = page_of(study)
    words = " ".join([*page.opening.reasons, page.opening.advice])
    assert len(words.split()) < 100
    assert len(re.findall(r"\d\.\d", words)) <= 5
    assert all(section.answer for section in page.sections)
    explained = [
        term.name for terms in _first_uses(page.terms, page.sections).values() for term in terms
    ]
    assert len(set(explained)) == len(explained)
    assert {"dCRF", "BiLSTM", "Seed"} <= set(explained)


def test_a_system_has_one_figure_for_one_test():
    """Under any label, the main runs never appear as a mean over only some of their seeds."""
    rows = RatioExperiment.of(Results.load(FOLDER / "bach10"), "modules", NAMING).test
    rows, cells = rows[rows.sir_db == 5], set()
    for section in page_of("bach10").sections:
        for block in section.blocks:
            if isinstance(block, Table):
                cells |= set(block.shown.to_numpy().ravel())

    def shown(rows):
        found = rows.groupby("label").accuracy.agg(["mean", "std"])
        return {f"{mean:.3f} ± {spread:.3f}" for mean, spread in found.to_numpy()}

    assert shown(rows) <= cells
    assert cells.isdisjoint(shown(rows[rows.seed < 3]) - shown(rows))


def test_changes_are_paired_by_seed():
    experiment = RatioExperiment.of(Results.load(FOLDER / "bach10"), "renormalising", NAMING)
    relative = experiment.with_one_figure(["condition", "sir_db"])
    plain, changes = (
        each.test.pivot(index=["seed", "sir_db"], columns="label", values="accuracy")
        for each in (experiment, relative)
    )
    assert relative.reference == "renormalise = true"
    pd.testing.assert_frame_equal(changes, plain.sub(plain[relative.reference], axis=0))


@pytest.mark.parametrize("study", ["bach10", "melody"])
def test_a_system_has_one_look_and_shares_it_with_no_other(study):
    looks, page = defaultdict(set), page_of(study)
    pictures = [b for section in page.sections for b in section.blocks if isinstance(b, Picture)]
    for axes in (axes for picture in pictures for axes in picture.figure.axes):
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            line = handle.lines[0] if hasattr(handle, "lines") else handle
            looks[label].add((line.get_color(), line.get_marker()))
    systems = {
        entry.title for entry in (NAMING if study == "bach10" else LAYOUT.naming).systems.values()
    }
    own = [looks[name] for name in systems & looks.keys()]
    assert [len(each) for each in own] == [1] * len(own)
    assert len(set().union(*own)) == len(own) >= 7


def test_a_variant_that_is_tested_otherwise_has_no_curve():
    experiment = RatioExperiment.of(Results.load(FOLDER / "bach10"), "streams_parts", NAMING)
    for each in (experiment, experiment.with_one_figure(["condition", "sir_db"])):
        drawn = set(each.own_curves.label)
        assert drawn == {label for label in each.labels if not label.startswith("Gate over")}
