"""One tiny cross-validation in each task, from its runs to the report's tables."""

import pytest
import scipy.stats

from dcrf_bench.report.comparisons import verdicts
from dcrf_bench.report.compose import compose
from dcrf_bench.tasks.registry import TASKS
from dcrf_bench.workflow.rules.report import reported
from tests.report.references import tables_in, texts_of
from tests.studies import run_study
from tests.tasks.test_one_benchmark import configs, study_of  # noqa: F401


@pytest.mark.parametrize("task", TASKS)
def test_folds_declared_pairs_and_a_whole_outside_set_work_alike(configs, task):  # noqa: F811
    name = "an4" if task == "speech" else "bach10"
    other = {"dataset": {"name": name, "root": name}, "songs": "all"}
    other |= {"over": "nothing"} if task == "melody" else {}
    compare = {"pairs": [["none_viterbi", "none"]], "conditions": ["usual", "other"]}
    folds = {
        "set": {"evaluation.conditions": {"usual": {}, "other": other}},
        "grid": {"model.temporal": ["none", "none_viterbi"], "split.fold": [1, 2, 3]},
        "compare": compare | ({"sir_db": [5]} if task == "louder_voice" else {}),
    }
    results = run_study(study_of(configs[task] | {"split": {"folds": 3}}, folds=folds))
    study, units = reported(results), 5 if task == "speech" else 3
    usual, outside = verdicts(study.leading)
    assert usual.name == outside.name == "No module + Viterbi − No module"
    assert len(usual.differences) == len(outside.differences) == units
    assert (usual.decisive, outside.decisive) == (True, units == 5)
    if outside.differences.std() and not study.measure.weighted:
        peer = scipy.stats.ttest_1samp(outside.differences, 0)
        assert outside.interval[1:] == pytest.approx([*peer.confidence_interval(), peer.pvalue])

    page = compose(study)
    tables = tables_in(*page.sections)
    assert tables.keys() >= {"folds.measures", "folds.comparisons", "folds.costs"}
    assert ("cannot name a winner" in str(page.sections[0].blocks)) == (units < 5)
    for row in texts_of(tables["folds.measures.other"]).values():
        assert task != "melody" or (len(row) == 9 and "–" not in row.values())
