"""The tasks that a study can name. A new one is a folder and a row here."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.catalogue import DATASETS, own_settings
from dcrf_bench.settings.loading import check_study
from dcrf_bench.settings.study import Study
from dcrf_bench.settings.yaml_file import merge_files
from dcrf_bench.tasks.task import Task

DEFAULT = "louder_voice"
TASKS = {  # each module has a TASK
    "louder_voice": "dcrf_bench.tasks.louder_voice.task",
    "melody": "dcrf_bench.tasks.f0.melody.task",
    "ensemble": "dcrf_bench.tasks.f0.ensemble.task",
    "speech": "dcrf_bench.tasks.speech.task",
}


def task_named(name: object) -> Task:
    name = DEFAULT if name is None else name
    if not isinstance(name, str) or name not in TASKS:
        raise InputError(f"task: expected one of {', '.join(TASKS)} (got {name!r})")
    return import_module(TASKS[name]).TASK


def declared_settings() -> tuple[dict[str, type[Study]], list[type[Any]]]:
    """Return each task's study, and the settings that datasets add, for the page of settings."""
    return {name: task_named(name).study for name in TASKS}, own_settings()


def read_config(paths: Sequence[Path], notes: list[str] | None = None) -> dict[str, Any]:
    return merge_files(paths, DEFAULT, notes)


def load_study(config: Mapping[str, Any]) -> Study:
    study = check_study(task_named(config.get("task")).study, config)
    datasets = [each.settings.dataset for name in study.enabled for each in study.variants(name)]
    entries = [DATASETS[dataset.name] for dataset in datasets]
    if any(each.root for each in datasets) and not any(each.root_variable for each in entries):
        raise InputError(
            f"dataset.root: {entries[0].title} has no folder. A manifest needs `name: custom`"
        )
    return study
