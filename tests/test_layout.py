import doctest
import re
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest

from dcrf_bench.workflow.running import run_job
from tests.studies import run_study, small_study, write_custom

ROOT = Path(__file__).parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in (ROOT / "src").rglob("*.py")
}
BARE_NODE = """
import sys
sys.modules.update(dict.fromkeys(
    ["librosa", "mlflow", "optuna", "snakemake", "pandas", "music21", "soundfile", "av", "seaborn"]
))
from dcrf_bench.cli import main
for rule, description in zip(sys.argv[1::2], sys.argv[2::2]):
    main(["job", rule, description])
"""


@pytest.mark.parametrize("module", sorted(name for name in SOURCES if ">>> " in SOURCES[name]))
def test_the_examples_in_docstrings_hold(module):
    failed, tried = doctest.testmod(import_module(module))
    assert tried > failed == 0


def test_fitting_and_scoring_run_on_a_bare_node(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_custom(Path("recordings"))
    jobs = []

    def put_off(job):
        if job.rule not in ("train", "evaluate"):
            run_job(job)
        elif job not in jobs:
            jobs.append(job)

    run_study(small_study(dataset={"least_agreement": 0.4}), put_off, summarise=False)
    words = [word for job in jobs for word in (job.rule, job.model_dump_json())]
    subprocess.run([sys.executable, "-c", BARE_NODE, *words], check=True)
    assert len(list(Path("results/small/evaluations").glob("*.json"))) == 2


def test_the_layer_can_be_packed_and_used_alone(tmp_path):
    build = ["-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    subprocess.run([sys.executable, *build], cwd=ROOT / "layer", check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    assert {path.name for path in (tmp_path / "dcrf_bench").iterdir()} == {"__init__.py", "crf"}
    metadata = next(tmp_path.glob("*.dist-info/METADATA")).read_text(encoding="utf-8")
    assert re.findall(r"Requires-Dist: (\w+)>=[\d.]+\n", metadata) == ["numba", "numpy", "torch"]
    use = "import dcrf_bench.crf.cpu, dcrf_bench.crf as crf; print(crf.__file__)"
    found = subprocess.check_output([sys.executable, "-c", use], cwd=tmp_path, text=True)
    assert Path(found).is_relative_to(tmp_path)
