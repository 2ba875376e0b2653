"""A Snakefile has no public way to change what was asked for, or to show the events.

A logger plugin could show them, but only `--logger` or a profile turns one on, and a study folder
keeps the profile of the release that made it.
"""

import argparse
import json
import logging
import os
import sys
from collections.abc import Callable, Mapping, Set
from pathlib import Path
from typing import Any

from snakemake.settings.types import RerunTrigger
from snakemake_interface_logger_plugins.common import LogEvent


def config_files(workflow: Any) -> list[Path]:
    """Return all config files. Of several --configfile options Snakemake keeps only the last."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    named = [Path(workflow.workdir_init, name) for name in parser.parse_known_args()[0].configfile]
    if len(named) > len(workflow.config_settings.configfiles):
        workflow.config_settings.configfiles = named  # which jobs on a cluster are given
    return [Path("config.yaml"), *workflow.config_settings.configfiles]


def hide_command_line(
    workflow: Any, hide: Callable[[str], str], public_config: Mapping[str, Any]
) -> None:
    """Hide secrets in the logged command line, and in the --config of each job for a cluster."""

    def rewrite(record: logging.LogRecord) -> bool:
        if getattr(record, "event", None) == LogEvent.WORKFLOW_STARTED:
            record.cmd = " ".join(map(hide, sys.argv))
        return True

    workflow.logger_manager.logger.addFilter(rewrite)
    settings = workflow.config_settings
    if public_config != dict(settings.config):
        settings.config_args = [
            f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            for key, value in public_config.items()
        ]


def before_planning(workflow: Any) -> Callable[[Callable[[bool], None]], None]:
    """Decorate a function, which is called with whether jobs will really run.

    The Snakefile is read before Snakemake knows that or its targets, and `onstart` is too late.
    """
    plan = workflow._prepare_dag

    def register(function: Callable[[bool], None]) -> None:
        def prepare_and_plan(*arguments: Any, **keywords: Any) -> None:
            if workflow.is_main_process:  # and not again in each job on a cluster
                function(workflow.executor_plugin is not None and not workflow.dryrun)
            plan(*arguments, **keywords)

        workflow._prepare_dag = prepare_and_plan

    return register


def forced_by_user(workflow: Any) -> set[str]:
    """Return the rules and files that --forceall, --forcerun and --force name."""
    settings = workflow.dag_settings
    if settings.forceall:
        return {rule.name for rule in workflow.rules}
    named = [*settings.forcerun, *(settings.targets if settings.forcetargets else [])]
    return set(map(os.path.relpath, named))


def set_targets(workflow: Any, targets: Set[str], forced: Set[str]) -> None:
    """Replace the targets and force some rules. A job's id makes Snakemake's own tests needless."""
    settings = workflow.dag_settings
    settings.targets, settings.forcerun = targets, {*settings.forcerun, *forced}
    settings.rerun_triggers = frozenset({RerunTrigger.MTIME})


def start_jobs_at_any_rate(workflow: Any) -> None:
    """Drop the default limit of 100 jobs a second, whose timers hold up the end by a second."""
    limit = workflow.scheduling_settings.max_jobs_per_timespan
    if limit and (limit.max_jobs, limit.timespan) == (100, 1):
        workflow.scheduling_settings.max_jobs_per_timespan = None


def ask_for_gpus_only_if(workflow: Any, rule: str, wanted: Callable[[Any], bool]) -> None:
    """Drop a profile's request for GPUs from the jobs whose wildcards are not `wanted`.

    A rule with a partition of its own keeps it, since that may refuse a job without a GPU.
    """
    if "slurm_partition" in workflow.resource_settings.overwrite_resources.get(rule, {}):
        return
    resources = workflow.get_rule(rule).resources

    def if_wanted(asked: Any) -> Callable[..., Any]:
        def request(wildcards: Any, input: Any, attempt: int, threads: int) -> Any:
            given = {"input": input, "attempt": attempt, "threads": threads, "rulename": rule}
            value = asked.evaluate(wildcards, async_run=workflow.async_run, **given).value
            return value if wanted(wildcards) or "gpu" not in f"{asked.name}{value}" else None

        return request

    for name in resources.keys() & {"gpu", "gpu_model", "gres"}:
        resources[name] = if_wanted(resources[name])


def listen(workflow: Any, handler: logging.Handler) -> None:
    """Put a handler before the others, so that it can silence them for the event that it hears."""
    logger = workflow.logger_manager.logger
    logger.handlers = [handler, *logger.handlers]


def silence_terminal(workflow: Any) -> bool:
    """Stop Snakemake's own lines, but not its log file. Return False if a plugin shows them."""
    handler = _handler(workflow, "DefaultStreamHandler")
    if handler:
        handler.addFilter(lambda record: False)
    return handler is not None


def log_file(workflow: Any) -> Path | None:
    handler = _handler(workflow, "DefaultLogFileHandler")
    return Path(handler.baseFilename) if handler else None


def add_to_log_file(workflow: Any, text: str) -> None:
    if handler := _handler(workflow, "DefaultLogFileHandler"):
        handler.handle(logging.makeLogRecord({"msg": text, "levelno": logging.INFO}))


def jobs_left(workflow: Any) -> dict[int, tuple[str, str]]:
    """Return each job's rule and id by its number. No event names those that a checkpoint adds."""
    dag = workflow.dag
    return {
        dag.jobid(job): (job.rule.name, job.wildcards_dict.get("id", ""))
        for job in dag.needrun_jobs()
    }


def _handler(workflow: Any, name: str) -> Any:
    handlers = workflow.logger_manager.logger.handlers
    return next((handler for handler in handlers if handler.name == name), None)
