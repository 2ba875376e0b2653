"""The committed results open, and the README quotes them."""

from pathlib import Path

from dcrf_bench.report.experiment import Experiment
from dcrf_bench.report.tables import paper_table
from dcrf_bench.results import Results
from dcrf_bench.stages.restore import restore

ROOT = Path(__file__).parents[1]
REFERENCE = Results.load(ROOT / "results/reference/bach10")


def test_the_readme_table_is_the_reference_table():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    table = paper_table(Experiment.of(REFERENCE, "modules")).shown
    rows = [f"| {' | '.join(row[:6])} |" for row in table.to_numpy()]
    assert len(rows) == 5
    assert [row for row in rows if row not in readme] == []


def test_every_job_of_the_reference_can_be_restored(tmp_path):
    runs = REFERENCE.summary["runs"].values()
    jobs = len(runs) + sum("costs" in run for run in runs) + REFERENCE.metrics.evaluation.nunique()
    assert restore(REFERENCE, tmp_path) == jobs
