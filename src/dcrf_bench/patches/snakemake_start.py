"""Reading and changing what Snakemake was asked to do, for which a Snakefile has no public way."""

import argparse
import json
import logging
import sys
from collections.abc import Callable, Mapping, Set
from pathlib import Path
from typing import Any

from snakemake.settings.types import RerunTrigger
from snakemake_interface_logger_plugins.common import LogEvent


def config_files(workflow: Any) -> list[Path]:
    """Of several --configfile options Snakemake keeps the last. This restores the others."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    named = [Path(workflow.workdir_init, name) for name in parser.parse_known_args()[0].configfile]
    if len(named) > len(workflow.config_settings.configfiles):
        workflow.config_settings.configfiles = named  # which jobs on a cluster are given
    return [Path("config.yaml"), *workflow.config_settings.configfiles]


def hide_command_line(
    workflow: Any, hide: Callable[[str], str], public_config: Mapping[str, Any]
) -> None:
    """Snakemake logs its command line, and repeats its --config in each job for a cluster."""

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
    """Decorates a function, which is called with whether jobs will really run.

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


def set_targets(workflow: Any, targets: Set[str], forced: Set[str]) -> None:
    """Snakemake takes a file that exists for finished, while its inputs cannot be planned yet."""
    settings = workflow.dag_settings
    settings.targets, settings.forcerun = targets, {*settings.forcerun, *forced}
    settings.rerun_triggers = frozenset({RerunTrigger.MTIME})  # all else is in a job's id
