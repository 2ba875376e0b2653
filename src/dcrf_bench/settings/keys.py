"""Run settings by dotted key, such as `model.gamma`."""

import difflib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from pydantic import ValidationError

from dcrf_bench.errors import InputError
from dcrf_bench.settings.catalogue import TEMPORAL_MODULES
from dcrf_bench.settings.run import RunSettings


def flatten(settings: RunSettings) -> dict[str, Any]:
    return {
        f"{section}.{key}": value
        for section, values in settings.model_dump(mode="json").items()
        for key, value in values.items()
    }


def changed(settings: RunSettings, changes: Mapping[str, Any]) -> RunSettings:
    """A checked copy with new values at dotted keys."""
    content = settings.model_dump()
    for key, value in changes.items():
        section, _, name = key.partition(".")
        if name not in content.get(section, {}):
            raise InputError(f"{key}: {_unknown(key)}")
        content[section][name] = value
    try:
        return RunSettings.model_validate(content)
    except ValidationError as error:
        raise InputError(explain(error)) from None


@cache
def unread_settings(temporal: str) -> frozenset[str]:
    """The settings that belong to other systems."""
    owned = frozenset(key for entry in TEMPORAL_MODULES.values() for key in entry.reads)
    return owned - set(TEMPORAL_MODULES[temporal].reads)


def training_settings(settings: RunSettings) -> dict[str, Any]:
    """What a trained run depends on, beside its seed, data and source."""
    unread = unread_settings(settings.model.temporal)
    return {
        key: value
        for key, value in flatten(settings).items()
        if key not in unread and not key.startswith(("dataset.", "split.", "evaluation."))
    }


def explain(error: ValidationError, top_keys: Iterable[str] = ()) -> str:
    """A line for each problem, with its key."""
    lines = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            nested = key.startswith(("experiments.", "toy.", "evaluation.conditions."))
            message = "unknown setting" if nested else _unknown(key, top_keys)
        elif not isinstance(problem["input"], Mapping):
            message += f" (got {problem['input']!r})"
        lines.append(f"{key}: {message}")
    return "\n".join(lines)


def _unknown(key: str, top_keys: Iterable[str] = ()) -> str:
    known = list(flatten(RunSettings()))
    if key in RunSettings.model_fields:
        return f"name one setting in it, such as {next(k for k in known if k.startswith(key))}"
    # Each setting can be found by its whole key, or by its last part alone.
    spellings = {name.rpartition(".")[2]: name for name in reversed(known)}
    spellings |= {name: name for name in [*known, *top_keys] if name != key}
    close = difflib.get_close_matches(key, spellings, n=1)
    return "unknown setting" + (f"; did you mean {spellings[close[0]]}?" if close else "")
