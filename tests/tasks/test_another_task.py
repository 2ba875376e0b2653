"""A task with no ratio, no mixture and an error to lower runs through the same harness."""

from pathlib import Path

import pytest
import yaml

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.tasks import registry
from tests.results.mlflow_runs import live_runs
from tests.studies import run_study, write_custom

ROOT = Path(__file__).parents[2]
STUDY = {
    "task": "activity",
    "study": "activity",
    "dataset": {"name": "custom", "root": "recordings"},
    "training": {"epochs": 2, "validate_every": 1},
    "seeds": 1,
    "enabled": ["start"],
    "experiments": {
        "start": {"tune": {"search": {"threshold.start": {"low": 0.1, "high": 5}}, "trials": 4}}
    },
}


def test_it_is_checked_tuned_reported_tracked_and_restored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(registry.TASKS, "activity", "tests.tasks.activity.task")
    write_custom(Path("recordings"), songs="abcdef", voices=["solo"])
    Path("study.yaml").write_text(yaml.safe_dump(STUDY))
    main(["check", "--configfile", "study.yaml"])
    config = registry.read_config([ROOT / "config.yaml", Path("study.yaml")])
    results = run_study(registry.load_study(config))

    trials = results.trials.set_index("chosen").validation_error
    assert trials[True] == trials.min() < 0.1 < trials.max()
    assert "sir_db" not in results.metrics
    main(["report", "results/activity", "report"])
    assert "(tuned)" in Path("report/index.html").read_text(encoding="utf-8")
    tables = {path.stem for path in Path("report/tables").glob("*.csv")}
    assert tables == {
        "start.error",
        "start.comparisons",
        "start.costs",
        "the.searches",
        "provenance",
    }
    main(["track", "results/activity"])
    errors = [
        run.data.metrics.get("clean/test_error") for run in live_runs(Path("results"), "activity")
    ]
    assert results.metrics.query("split == 'test'").error.min() in errors
    main(["export", "pairs", "results/activity", "-o", "items.csv"])
    assert Path("items.csv").read_text().startswith("variant,seed,split,condition,song,wrong")

    main(["restore", "results/activity", "results/again"])
    again = run_study(registry.load_study(config | {"study": "again"}))
    assert again.metrics.equals(results.metrics)


def test_an_unknown_task_is_refused():
    with pytest.raises(InputError, match="task: expected one of louder_voice"):
        registry.load_study({"task": "melodie"})
