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
    """Parse the source too, since each job checks that it is the source of its id."""
    _import(running.__name__)
    versions.defaults(task_named(task))
    own = (name for name in versions.parts() if name.startswith(f"{task}/"))
    versions.Versions().marks(*own, *_rules("audio"), f"{versions.RULES}.collect")


def for_tables(task: str) -> None:
    declared = task_named(task)
    _import(*_rules("tables"), *(part.__name__ for part in [declared.report] if part))
    _import("mlflow.store.tracking.sqlalchemy_store", "jinja2", "fontTools.subset")
    _import("matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf")
    versions.report_source(declared)


def for_networks(task: str) -> None:
    _import_parts(f"{task}/trainer", f"{task}/evaluation")
    _import(f"{versions.LAYER}.cpu")
    # The first kernel of each job would wait for this.
    import_module("numba.core.registry").cpu_target.target_context.refresh()


def for_audio(task: str) -> None:
    declared = task_named(task)
    _import(*_rules("audio"), *(part.__name__ for part in [declared.illustrations] if part))
    if librosa := getattr(declared.features, "librosa", None):  # which loads each part on first use
        _import(librosa.resample.__module__, librosa.cqt.__module__)


def for_training(task: str, systems: Iterable[str]) -> None:
    _import("torch._dynamo")  # which every optimiser imports
    _import_parts(*(f"{task}/system/{name}" for name in systems))


def _import_parts(*names: str) -> None:
    roots = versions.parts()
    _import(*(module for name in names for module in roots.get(name, ())))


def _rules(group: str) -> list[str]:
    return [f"{versions.RULES}.{rule}" for rule in GROUPS[group]]


def _import(*modules: str) -> None:
    for module in modules:
        import_module(module)
