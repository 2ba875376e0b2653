"""These functions import what each warm process holds.

A job imports whatever else it needs, at its own cost. Nothing here may start a thread, use a GPU,
or run a user's code.
"""

from collections.abc import Iterable
from importlib import import_module

from dcrf_bench.tasks.registry import task_named
from dcrf_bench.workflow import running, versions
from dcrf_bench.workflow.warm.client import GROUPS


def for_every_rule(task: str) -> None:
    _import(running.__name__)
    versions.defaults(task_named(task))
    versions.parts()


def for_tables(task: str) -> None:
    declared = task_named(task)
    own = (part.__name__ for part in (declared.columns, declared.report) if part)
    _import(*_rules("tables"), *own)
    _import("mlflow.store.tracking.sqlalchemy_store", "jinja2", "fontTools.subset")
    _import("matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf")
    versions.report_source(declared)


def for_networks(task: str) -> None:
    _import_parts(f"{task}/trainer", f"{task}/evaluation")
    _import(f"{versions.LAYER}.cpu")
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()  # which the first kernel of each job would wait for


def for_audio(task: str) -> None:
    declared = task_named(task)
    _import(*_rules("audio"), *(part.__name__ for part in [declared.illustrations] if part))
    _import_parts(f"{task}/features")
    if librosa := getattr(declared.features, "librosa", None):  # which loads each part on first use
        _import(librosa.resample.__module__, librosa.vqt.__module__)


def for_training(task: str, systems: Iterable[str]) -> None:
    _import("torch._dynamo")  # which every optimiser imports
    _import_parts(*(f"{task}/system/{name}" for name in systems))


def _import_parts(*names: str) -> None:
    roots = versions.parts()
    parts = [name for name in names if name in roots]
    _import(*(module for part in parts for module in roots[part]))
    versions.Versions().marks(*parts)  # each job checks its source, which is then already parsed


def _rules(group: str) -> list[str]:
    return [f"{versions.RULES}.{rule}" for rule in GROUPS[group]]


def _import(*modules: str) -> None:
    for module in modules:
        import_module(module)
