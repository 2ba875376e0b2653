"""`dcrf-bench check` lists every problem of a study, and trains nothing."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.settings.loading import count_runs
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.settings.yaml_file import with_lines
from dcrf_bench.study_folder import TEMPLATE
from dcrf_bench.tasks.registry import load_study, read_config, task_named
from dcrf_bench.workflow.checks import check_needs
from dcrf_bench.workflow.machine import check_machine, slurm_profile_asks_for_gpus
from dcrf_bench.workflow.needs import DataUse, Needs, needs_of, with_only


def check(configfiles: Sequence[Path]) -> None:
    """Check the study that these files give on top of config.yaml, as Snakemake reads them."""
    base = Path("config.yaml")
    files = [base if base.exists() else TEMPLATE / base, *configfiles]
    findings = Findings()
    config = read_config(files, findings.notes)
    try:
        study = load_study(config)
    except InputError as error:
        findings.problems += str(error).splitlines()
        needs = _needs_despite_faults(config)
    else:
        needs = needs_of(study)
        runs = sum(count_runs(study, name) for name in study.enabled)
        findings.notes.append(
            f"Study {study.study}: {', '.join(study.enabled)}; up to {runs:,} runs"
        )
    with findings.attempt():
        check_machine(config.get("device", "auto"), slurm_profile_asks_for_gpus())
    check_needs(needs, findings)
    print(*findings.notes, sep="\n", flush=True)
    if problems := list(dict.fromkeys(findings.problems)):
        heading = f"the study cannot run. {len(problems)} problem{'s' * (len(problems) > 1)}:"
        raise InputError("\n".join([heading, *with_lines(problems, files)]))
    print("The study can run.")


def _needs_despite_faults(config: dict[str, Any]) -> Needs:
    """Return the data and the models that can still be checked, as their settings are sound."""

    def part(*keys: str, **others: Any) -> BaseRunSettings:
        kind = task_named(config.get("task")).settings
        return kind(**{key: config[key] for key in keys if key in config}, **others)

    needs = Needs([], [])
    for keys in (("dataset", "split"), ("dataset",)):
        with suppress(ValidationError, InputError):
            settings = part(*keys)
            needs.data.append(DataUse(settings.dataset, settings.split, settings.least_voices))
            break
    with suppress(ValidationError, InputError):
        for name in part("models").models:
            needs.models.append(with_only(name, part("models")))
    return needs
