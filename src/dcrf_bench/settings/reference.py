"""Prints docs/settings.md: `python -m dcrf_bench.settings.reference > docs/settings.md`."""

import json
import pkgutil
from collections.abc import Container, Iterator, Mapping
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from dcrf_bench.settings.experiment import Range, Tuning
from dcrf_bench.settings.loading import MOST_RUNS
from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.settings.study import Study
from dcrf_bench.settings.toy import ToyChain, ToySettings

LONGEST_DEFAULT = 32
Models = list[tuple[str, type[BaseModel]]]  # each with the prefix of its keys


def reference(studies: Mapping[str, type[Study]], of_datasets: list[type[Any]]) -> str:
    """Write the page for these tasks' studies. Of the later ones it gives only what differs."""
    (_, study), *others = studies.items()
    run = study.run_settings.model_validate({})
    sections: Models = [(f"{name}.", type(getattr(run, name))) for name in run.sections()]
    sections[1:1] = [("dataset.", kind) for kind in of_datasets]
    experiment = get_args(study.model_fields["experiments"].annotation)[1]
    comparison = get_args(experiment.model_fields["compare"].annotation)[0]
    of_experiment: Models = [("", experiment), ("tune.", Tuning), ("tune.search.KEY.", Range)]
    parts = [
        "# Settings",
        "Up to [the other tasks](#with-task-melody), the defaults here are the paper's protocol. "
        "`config.yaml` shortens training for the demo. "
        "An unknown key, or a value of the wrong type or range, is refused by name before any job "
        "starts. `1e-3` is a number. Names take letters, digits, `_` and `-`.",
        "This page is made from the typed settings by `python -m dcrf_bench.settings.reference`.",
        "## The study",
        _table([("", study)]),
        "## An experiment",
        f"The experiments of a study may together expand to {MOST_RUNS:,} runs at most.",
        _table([*of_experiment, ("compare.", comparison)]),
        "## Run settings",
        "Write these nested at the top of the file (`model: {gamma: 2}`), and by dotted key in "
        "`set`, `grid` and `search`. Ratios are from 0 to 120 dB. "
        "[The classic systems](baselines.md) have sections of their own.",
        _table(sections),
        "## Your model",
        "The keys of each entry of `models`, at the top of the file. See [the example](models.md).",
        _table([("models.NAME.", OwnModel)]),
        "## A test condition",
        "The keys of each entry of `evaluation.conditions`.",
        _table([("", type(run.evaluation.conditions["clean"]))]),
        "## The toy chain",
        _table([("toy.", ToySettings), ("toy.chains.NAME.", ToyChain)]),
    ]
    shown = set("\n".join(parts).splitlines())
    for name, other in others:
        parts += [f"## With `task: {name}`", *_of_task(name, other, shown)]
    return "\n\n".join(parts)


def _of_task(name: str, study: type[Study], shown: set[str]) -> list[str]:
    run = study.run_settings.model_validate({})
    sections: Models = [(f"{each}.", type(getattr(run, each))) for each in run.sections()]
    condition = type(next(iter(run.evaluation.conditions.values())))
    own = [(prefix, kind) for prefix, kind in sections if prefix != "split."]
    return [
        f"[This task]({name}.md) has these run settings, with `split` and a dataset's own keys.",
        _table(own, shown),
        "A condition has these keys.",
        _table([("", condition)], shown),
    ]


def _table(models: Models, shown: Container[str] = ()) -> str:
    """Give each key a row, or only its name if the same row is `shown` above."""
    rows = [row for prefix, model in models for row in _rows(prefix, model)]
    lines = ["| Key | Default | Meaning |", "|---|---|---|"]
    lines += [row for row in rows if row not in shown]
    if same := [row.split()[1] for row in rows if row in shown]:
        lines.append(f"| As above | | {', '.join(same)} |")
    return "\n".join(lines)


def _rows(prefix: str, model: type[BaseModel]) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if field.description and field.repr and not isinstance(field.default, BaseModel):
            default = field.get_default(call_default_factory=True)
            shown = "required" if field.is_required() else _shown(default)
            yield f"| `{prefix}{name}` | {shown} | {field.description.rstrip('.')} |"


def _shown(default: object) -> str:
    if default in (None, ""):
        return "unset"
    if isinstance(default, dict) and default:
        return ", ".join(f"`{name}`" for name in default)
    text = (
        json.dumps(to_jsonable_python(default)).strip('"').replace(".0,", ",").replace(".0]", "]")
    )
    return f"`{text.removesuffix('.0')}`" if len(text) <= LONGEST_DEFAULT else "built in"


if __name__ == "__main__":
    print(reference(*pkgutil.resolve_name("dcrf_bench.tasks.registry:declared_settings")()))
