"""This module follows Snakemake's events, and shows them on the screen."""

import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.common import LogEvent

from dcrf_bench.patches import snakemake_hooks
from dcrf_bench.workflow.terminal import job_log
from dcrf_bench.workflow.terminal.progress import JobCounts, StartedJob
from dcrf_bench.workflow.terminal.screen import Screen
from dcrf_bench.workflow.terminal.workload import RemainingWork

_NOTHING_TO_DO = "Nothing to be done"
_WORTH_SHOWING = (_NOTHING_TO_DO, "Terminating", "Will exit", "Trying to restart")
_SAID_ALREADY = ("Exiting because a job", "WorkflowError:\nAt least one job did not complete")
_EXIT = re.compile(r"returned non-zero exit status (\d+)|died with <Signals\.\w+: (\d+)>")
Result = Callable[[set[str]], str]  # the closing text, given the rules that have run


def follow(workflow: Any, work: RemainingWork, result: Result) -> None:
    """Show the study's progress. Dry runs, and a cluster's jobs, keep Snakemake's own output."""
    if workflow.is_main_process and not workflow.output_settings.dryrun:
        snakemake_hooks.listen(workflow, Follower(workflow, work, result))


class Follower(logging.Handler):
    def __init__(self, workflow: Any, work: RemainingWork, result: Result) -> None:
        super().__init__()
        settings = workflow.output_settings
        self.workflow, self.work, self.result = workflow, work, result
        self.screen = Screen(sys.stdout if settings.stdout else sys.stderr, not settings.nocolor)
        self.counts, self.notices = JobCounts(), job_log.Notices()
        self.signals: dict[int | None, int] = {}  # by the thread that ran the job
        self.closed = threading.Event()
        self.replaces_snakemake = self.shows_progress = self.has_run = False
        self.wants_detail = settings.verbose or settings.printshellcmds or settings.debug_dag

    def take_the_terminal(self) -> None:
        """Replace Snakemake's lines. A listing such as --summary never gets this far."""
        if not self.wants_detail:
            self.replaces_snakemake = snakemake_hooks.silence_terminal(self.workflow)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._take(record)
        except OSError:  # the terminal is gone, and the study goes on
            pass
        except Exception:
            self.handleError(record)

    def close(self) -> None:
        if not self.closed.is_set():
            self.closed.set()
            with self.lock, suppress(OSError):  # type: ignore[union-attr]
                self.screen.clear()
                if self.shows_progress:
                    self.screen.say(f"{self.counts.outcome()} {self._where_the_log_is()}")
                if self.has_run and not self.workflow.output_settings.quiet:
                    rules = {kind.rule for kind, _ in self.counts.done.values()}
                    self._say(self.result(rules).splitlines())
        super().close()

    def _take(self, record: Any) -> None:
        match getattr(record, "event", None):
            case LogEvent.WORKFLOW_STARTED:
                self.take_the_terminal()
            case LogEvent.RUN_INFO:
                self._begin()
            case LogEvent.JOB_STARTED | LogEvent.PROGRESS if self.shows_progress:
                self._count_jobs_left()
            case LogEvent.JOB_INFO:
                kind = self.work.kind_of(record.rule_name, record.wildcards.get("id", ""))
                log = Path(record.log[0]) if record.log else None
                title = record.rule_msg or f"Rule {record.rule_name}"
                self.counts.start(record.jobid, StartedJob(title, kind, log))
            case LogEvent.JOB_FINISHED:
                if job := self._end(record.job_id, failed=False):
                    self._say(self.notices.of_success(job.kind.rule, job.log))
            case LogEvent.JOB_ERROR:
                self._fail(record)
            case _:
                self._pass_on(record)

    def _begin(self) -> None:
        self.has_run = True
        if self.replaces_snakemake and not self.workflow.output_settings.quiet:
            self.shows_progress = True
            self.screen.say(f"Study {self.work.plan.study.study}. {self._where_the_log_is()}")
            self.screen.say("To watch its curves: dcrf-bench ui")
            threading.Thread(target=self._keep_drawing, daemon=True).start()

    def _keep_drawing(self) -> None:
        while not self.closed.wait(1):
            with self.lock, suppress(OSError):  # type: ignore[union-attr]
                if not self.closed.is_set():
                    self.screen.show(self.counts.snapshot())

    def _count_jobs_left(self) -> None:
        left = snakemake_hooks.jobs_left(self.workflow)
        known = self.counts.planned
        self.counts.planned = {n: known.get(n) or self.work.kind_of(*left[n]) for n in left}
        wants_whole_study = any(rule in ("collect", "runs") for rule, _ in left.values())
        self.counts.unplanned = self.work.unplanned() if wants_whole_study else []

    def _end(self, number: int, failed: bool) -> StartedJob | None:
        job = self.counts.end(number, failed)
        if job and (printed := job_log.read(job.log).strip()):
            snakemake_hooks.add_to_log_file(self.workflow, f"Job {number} printed:\n{printed}")
        return job

    def _fail(self, record: Any) -> None:
        killed_by = self.signals.pop(record.thread, None)
        last_line = job_log.messages(Path(record.log[0]))[-1:] if record.log else []
        if killed_by == signal.SIGINT or last_line == ["KeyboardInterrupt"]:  # Ctrl-C is no failure
            self.counts.running.pop(record.jobid, None)
        elif job := self._end(record.jobid, failed=True):
            reason = (record.rule_msg or "").strip()
            if killed_by:
                hint = " Was the machine out of memory?" * (killed_by == signal.SIGKILL)
                reason = f"It was ended by {signal.Signals(killed_by).name}.{hint}"
            self.screen.say(f"Failed: {job.title}", "bold red")
            cause = self.notices.of_failure(job.kind.rule, job.log, reason)
            self._say([f"  {line}" for line in cause])
            self._say([f"  Its log: {path}" for path in record.log])

    def _pass_on(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        self.has_run |= text.startswith(_NOTHING_TO_DO)
        if "CalledProcessError" in text and (ended := _EXIT.search(text)):
            # This quotes the job's whole description. Its cause follows, from the job's log.
            number = int(ended[2] or int(ended[1]) - 128)
            if number in signal.valid_signals():
                self.signals[record.thread] = number
        elif not self.replaces_snakemake or text.startswith(_SAID_ALREADY):
            return
        elif record.levelno >= logging.WARNING:
            self.screen.say(text, "red" if record.levelno >= logging.ERROR else "yellow")
        elif text.startswith(_WORTH_SHOWING) and not self.workflow.output_settings.quiet:
            self.screen.say(text)

    def _say(self, lines: list[str]) -> None:
        if lines:
            self.screen.say("\n".join(lines))

    def _where_the_log_is(self) -> str:
        path = snakemake_hooks.log_file(self.workflow)
        if path is None:
            return f"The logs are in {job_log.FOLDER}"
        at_home = Path.cwd() == Path(self.workflow.workdir_init)
        return f"The log is {os.path.relpath(path) if at_home else path}"
