"""What jobs ask of a machine with a pretended card, and of a pretended SLURM."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from dcrf_bench.study_folder import init
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.workflow.plan import Plan
from tests.studies import list_only, small_config, write_custom

pytestmark = pytest.mark.slow
WITH_A_CARD = """
from dcrf_bench.workflow import machine
machine._installed_torch = lambda: ("2.13.0+cu130", True)
machine._cards = lambda: [machine.Card("Card", 580, 9.0)]
"""
# It runs each job at once, in the background, and keeps what was asked for and how it ended.
# Its sacct answers when no job runs, since Snakemake would wait ten seconds before it asks again.
SLURM = {
    "sbatch": """
        for word; do case $word in --wrap=*) job=${word#--wrap=};; esac; done
        echo "$*" > queue/$$.asked
        echo "$$|RUNNING" > queue/$$.state
        (env -u DCRF_WARM_FOLDER SLURM_JOB_ID=$$ sh -c "$job" && end=COMPLETED || end=FAILED
         echo "$$|$end" > queue/$$.state) > queue/$$.log 2>&1 < /dev/null &
        echo $$""",
    "srun": 'while [ "${1#-}" != "$1" ]; do shift; done; exec "$@"',
    "sacct": "while grep -qs RUNNING queue/*.state; do sleep 0.2; done; cat queue/*.state || true",
    "sinfo": "echo 'main*'",
    **dict.fromkeys(["squeue", "scancel", "scontrol", "sacctmgr", "sshare"], "true"),
}
PROFILE = "--profile=workflow/profiles/slurm"


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    init(tmp_path)
    write_custom(Path("recordings"))
    config = small_config(device="auto", toy=None)
    config["experiments"]["modules"]["grid"]["model.temporal"] = ["pyin", "dcrf_t"]
    Path("config.yaml").write_text(yaml.safe_dump(config))
    Path("Snakefile").write_text(WITH_A_CARD + Path("Snakefile").read_text())
    Plan(load_study(config), list_only).results("modules")  # so that a dry run plans to the end
    Path("queue").mkdir()
    Path("bin").mkdir()
    for name, script in SLURM.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def snakemake(*options):
    command = [sys.executable, "-m", "snakemake", *options]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.mark.parametrize(("cores", "workers"), [(3, 0), (6, 2), (64, 3)])
def test_a_training_on_a_card_has_spare_cores_and_pyin_has_neither(cores, workers):
    shown = snakemake("--dry-run", "--printshellcmds", f"--cores={cores}")
    jobs = re.findall(r""" train '.*?"id":"(\w+)-.*"device":"(\w+)".*"workers":(\d+)""", shown)
    assert sorted(jobs) == [("dcrf_t", "auto", str(workers)), ("pyin", "cpu", "0")]


def test_a_study_runs_through_the_slurm_profile_and_pyin_asks_for_no_card():
    shown = snakemake(PROFILE, "--slurm-init-seconds-before-status-checks=1")
    assert re.search(r"\npYIN +0\.\d+", shown), shown
    asked = {}
    for text in map(Path.read_text, Path("queue").glob("*.asked")):
        if job := re.search(r"rule_(train|evaluate)_wildcards_([a-z_]+)", text):
            asked[job.groups()] = "--gpus=1" in text, re.search(r"cpus-per-task=(\d+)", text)[1]
    assert asked == {
        ("train", "dcrf_t"): (True, "4"),
        ("evaluate", "dcrf_t"): (True, "1"),
        ("train", "pyin"): (False, "1"),
        ("evaluate", "pyin"): (False, "1"),
    }
    assert "Nothing to be done" in snakemake(PROFILE)
