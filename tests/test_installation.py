import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from dcrf_bench.cli import main

ROOT = Path(__file__).parents[1]
STACK = {"librosa", "soundfile", "music21", "mlflow", "optuna", "snakemake", "pandas", "pydantic"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\w+)", log))


def test_the_layer_loads_nothing_of_the_audio_or_workflow_stack():
    modules = imported_by("-c", "import dcrf_bench.crf")
    assert "torch" in modules
    assert modules.isdisjoint(STACK)


def test_help_loads_no_large_library():
    modules = imported_by("-m", "dcrf_bench", "--help")
    assert "argparse" in modules
    assert modules.isdisjoint({*STACK, "torch", "numpy"})


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(SystemExit, match=r"nothing was written.*config\.yaml"):
        main(["init", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_slurm_profile_covers_each_rule_and_sqlite_stays_on_one_node():
    text = "\n".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    rules = dict(re.findall(r"^(?:rule|checkpoint) (\w+):\n((?: .*\n)+)", text, re.MULTILINE))
    local = {name for name, body in rules.items() if "localrule: True" in body}
    assert local >= {"propose", "track"}
    profile = yaml.safe_load((ROOT / "workflow/profiles/slurm/config.yaml").read_bytes())
    requests = profile["set-resources"]
    assert requests.keys() == {name for name in rules if "shell:" in rules[name]} - local
    assert all(request.keys() >= {"runtime", "mem_mb"} for request in requests.values())
