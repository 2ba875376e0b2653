"""Jobs that are forked from warm processes are as separate as those that start afresh."""

import os
import shlex
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from contextlib import chdir, contextmanager
from pathlib import Path

import pytest
from filelock import FileLock, Timeout

from dcrf_bench.common.digests import PACKAGE
from dcrf_bench.common.files import read_result
from dcrf_bench.tasks.registry import TASKS, task_named
from dcrf_bench.workflow import warm
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.warm import libraries
from tests.studies import run_study, small_study, write_custom

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has warm processes")
OWNER = """
import os, sys
from dcrf_bench.workflow import warm
warm.start("louder_voice", ["dcrf_t"])
print(os.environ[warm.client.VARIABLE], flush=True)
sys.stdin.read()
"""
MODEL = """
import atexit, os, sys, time
import filelock, torch

class Careless(torch.nn.Module):
    def __init__(self, states):
        super().__init__()
        print("warm" if "dcrf_bench.workflow.warm.libraries" in sys.modules else "afresh")
        match os.environ.get("MISCHIEF"):
            case "leak":
                torch.Tensor.backward = lambda *arguments, **keywords: None
                torch.manual_seed = lambda seed: None
                os.environ["MISCHIEF"] = "crash"
                atexit.register(print, "goodbye")
            case "crash":
                os.abort()
            case "hang":
                with filelock.FileLock("hanging"):
                    time.sleep(600)

    def forward(self, scores):
        return scores.softmax(dim=-1)
"""


@contextmanager
def warm_processes(**environment):
    """Yields the process that owns them, with the folder of their sockets."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", OWNER]
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as owner:
        owner.folder = Path(owner.stdout.readline().strip())
        yield owner
    shutil.rmtree(owner.folder, ignore_errors=True)


@pytest.fixture(scope="module")
def owner():
    with warm_processes() as owner:
        yield owner


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each training job with the curve that it gives in this process."""
    with chdir(tmp_path_factory.mktemp("warm")):
        write_custom(Path("recordings"))
        Path("careless.py").write_text(MODEL)
        study = small_study(
            models={"careless": {"source": "careless.py:Careless"}},
            experiments={"modules": {"grid": {"model.temporal": ["careless", "dcrf_t"]}}},
        )
        run_study(study, summarise=False)
        yield [(row.run, curve_of(row.run)) for row in Plan(study).results("modules")]


def curve_of(job):
    return read_result(job.output)["curve"]


def start(owner, job, **environment):
    job.output.unlink(missing_ok=True)
    return subprocess.Popen(
        [*shlex.split(warm.COMMAND)[1:], job.rule, job.model_dump_json()],
        env=os.environ | {warm.client.VARIABLE: str(owner.folder)} | environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def finish(owner, job, **environment):
    process = start(owner, job, **environment)
    return process.communicate()[0].strip(), process.returncode


def hanging(owner, job):
    process = start(owner, job, MISCHIEF="hang")
    while not is_hanging():
        assert process.poll() is None
        time.sleep(0.05)
    return process


def is_hanging(patience=0):
    try:
        with FileLock("hanging", timeout=patience):
            return False
    except Timeout:
        return True


@pytest.mark.parametrize("task", TASKS)
def test_warming_up_fails_nowhere_and_starts_no_thread(task):
    """A warm process hides a failure here, and its jobs are then only slow."""
    before = set(threading.enumerate())
    for warm_up in ("for_every_rule", "for_tables", "for_networks", "for_audio"):
        getattr(libraries, warm_up)(task)
    libraries.for_training(task, task_named(task).systems)
    assert set(threading.enumerate()) <= before


def test_what_a_model_changes_reaches_no_later_run_whatever_the_order(owner, runs):
    assert finish(owner, runs[0][0], MISCHIEF="leak") == ("warm\ngoodbye", 0)
    assert curve_of(runs[0][0]) != runs[0][1]
    for job, curve in [*runs[::-1], *runs]:
        assert finish(owner, job)[1] == 0
        assert curve_of(job) == curve


def test_a_crash_harms_no_other_job_and_a_job_ends_with_its_client(owner, runs):
    (careless, _), (other, curve) = runs
    with hanging(owner, careless.model_copy(update={"id": "beside"})) as beside:
        assert finish(owner, careless, MISCHIEF="crash")[1] == 128 + signal.SIGABRT
        assert (finish(owner, other)[1], curve_of(other)) == (0, curve)
        assert is_hanging()
        beside.kill()
    assert not is_hanging(patience=60)


def test_they_are_private_and_die_with_their_owner_and_then_jobs_start_afresh(owner, runs):
    job, curve = runs[0]
    assert stat.S_IMODE(owner.folder.stat().st_mode) == 0o700
    with hanging(owner, job) as running:
        owner.kill()
        assert running.wait() == 128 + signal.SIGKILL
    assert not is_hanging(patience=60)
    assert (finish(owner, job), curve_of(job)) == (("afresh", 0), curve)


@pytest.mark.slow
def test_no_job_is_forked_from_source_that_was_edited_since(runs, tmp_path):
    job, copy = runs[0][0], shutil.copytree(PACKAGE, tmp_path / PACKAGE.name)
    with warm_processes(PYTHONPATH=str(tmp_path)) as owner:
        assert finish(owner, job) == ("warm", 0)
        with (copy / "training/fitting.py").open("a") as source:
            source.write("# an edit\n")
        assert finish(owner, job) == ("afresh", 0)
