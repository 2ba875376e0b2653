"""What the terminal shows of a study."""

import os
import pty
import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from dcrf_bench.training.progress import Progress
from dcrf_bench.workflow.current import Backlog
from dcrf_bench.workflow.plan import Pending, Place, Plan
from dcrf_bench.workflow.rules.train import ProgressLines
from dcrf_bench.workflow.terminal import job_log
from dcrf_bench.workflow.terminal.progress import RunningJob, in_words, seconds_left
from dcrf_bench.workflow.terminal.workload import JobKind, RemainingWork
from tests.studies import run_study, small_study, write_custom

# The real display, around jobs that take no time.
SNAKEFILE = """
from types import SimpleNamespace as Stub
from dcrf_bench.workflow.terminal import events
from dcrf_bench.workflow.terminal.workload import JobKind

work = Stub(plan=Stub(study=Stub(study="toy")), kind_of=lambda rule, id: JobKind(rule))
events.follow(workflow, work, lambda rules: f"The table, after {rules}")
DOES = {
    "slow": "echo 'mind the gap'; sleep 2.5",
    "fine": "echo 'mind the gap'",
    "broken": "echo 'ValueError: no such [note]'; exit 1",
    "interrupted": "echo KeyboardInterrupt; exit 1",
    "killed": "kill -9 $$",
}

rule all:
    input: expand("{id}.out", id=DOES)

rule job:
    output: touch("{id}.out")
    params: does=lambda wildcards: DOES[wildcards.id]
    log: "{id}.log"
    message: "Doing {wildcards.id}"
    shell: "exec sh -c {params.does:q} > {log} 2>&1"
"""
COMMAND = [sys.executable, "-m", "snakemake", "--cores=5", "--keep-going"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("Snakefile").write_text(SNAKEFILE)


def test_a_terminal_gets_a_live_line_and_each_failure_with_its_cause():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    process = subprocess.Popen(COMMAND, stdout=theirs, stderr=theirs, env=environment)
    os.close(theirs)
    raw = b""
    with suppress(OSError):  # how Linux says that the other end has closed
        while chunk := os.read(ours, 4096):
            raw += chunk
    os.close(ours)
    shown = re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", raw.decode())
    assert process.wait() == 1
    assert re.search(r"of 6 jobs, 2 failed, .* so far, about \d+ s left\n  Doing slow", shown), (
        shown
    )
    assert re.search(r"Failed: Doing broken\n(.*\n)*?.*ValueError: no such \[note\]", shown)
    assert "ended by SIGKILL. Was the machine out of memory?" in shown
    assert shown.count("mind the gap") == 1
    assert not re.search(
        "SNAKEMAKE|Job stats|Reason:|CalledProcessError|Failed: Doing interrupted", shown
    )
    log = re.search(r"2 jobs done in .*, and 2 failed. The log is (\S+)\n", shown)[1]
    assert shown.endswith("The table, after {'job'}\n")
    assert all(words in Path(log).read_text() for words in ("Job stats", "no such [note]"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "shown", "hidden"),
    [
        ([], "Failed: Doing broken\n  ValueError", "\x1b|Job stats"),
        (["--quiet", "all"], "ValueError", "The log is|The table"),
        (["--printshellcmds"], "Job stats(.|\n)*Failed: Doing broken", "Study toy"),
        (["--dry-run"], "Job stats(.|\n)*Doing broken", "Study toy|The table"),
    ],
)
def test_a_pipe_gets_plain_lines_and_snakemakes_options_hold(flags, shown, hidden):
    done = subprocess.run([*COMMAND, *flags], capture_output=True, text=True)
    assert re.search(shown, done.stdout + done.stderr)
    assert not re.search(hidden, done.stdout + done.stderr)


def test_the_time_left_goes_by_the_most_alike_jobs():
    crf, lstm = JobKind("train", "crf", 100), JobKind("train", "lstm", 100)
    assert seconds_left([(JobKind("train", "pyin"), 5)], [], [crf], 1) is None
    running = [RunningJob(lstm, seconds=50, seconds_left=150)]
    waiting = [crf._replace(size=200), lstm, JobKind("train", "new", 100)]
    assert seconds_left([(crf, 60)], running, waiting, 2) == (150 + 120 + 200 + 60) / 2
    assert seconds_left([(crf, 60)], running, waiting, 99) == 200  # the longest job
    assert [in_words(each) for each in (9, 59.7, 7500)] == ["9 s", "1 min", "2 h 5 min"]


def test_the_wait_of_the_first_jobs_is_not_expected_of_the_others():
    train, test = JobKind("train", "crf", 50), JobKind("evaluate", "crf")
    done = [(train, 40), (train, 10)]  # the first one compiled the kernels
    assert seconds_left(done, [], [train] * 8 + [test] * 10, 2) == (8 * 10 + 10 * 3) / 2


def test_a_jobs_log_tells_how_far_it_is_apart_from_what_it_says(capsys):
    progress = Progress(epoch=10, seconds=4, best_score=0.5, curve=[{"loss": 2}])
    ProgressLines("run", "multi-pitch F")(progress, 30)
    (log := Path("log")).write_text(f"a warning\n{capsys.readouterr().err}")
    assert job_log.latest(log) == (
        "epoch 10/30, loss 2.000, best validation multi-pitch F 0.500",
        8,
    )
    assert job_log.messages(log) == ["a warning"]
    log.write_bytes(b"\r 10%|#\r 20%|##")
    assert (job_log.latest(log), job_log.messages(log)) == ((" 20%|##", None), [])


@pytest.mark.slow
def test_runs_are_counted_before_they_can_be_planned():
    write_custom(Path("recordings"))
    search = {"search": {"training.lr": {"low": 0.1, "high": 1}}, "trials": 3, "seeds": 1}
    study = small_study(
        enabled=["modules", "same", "search"],
        experiments={"same": {}, "search": {"tune": search | {"test": False}}},
    )
    work = RemainingWork(Backlog(Plan(study)))
    with pytest.raises(Pending):
        work.files_to_make(Place("modules", 0))
    counted = Counter((kind.rule, kind.system) for kind in work.unplanned())
    run_study(study, summarise=False)
    ran = Path("results/small/started").glob("*/*")
    assert counted == Counter((path.parent.name, path.name.partition("-")[0]) for path in ran)
    for place in work.plan.places(*study.enabled):
        work.files_to_make(place)
    assert work.unplanned() == []
