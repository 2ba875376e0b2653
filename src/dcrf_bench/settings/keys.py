"""Run settings by dotted key, such as `model.gamma`."""

import difflib
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.settings.own_models import like_default
from dcrf_bench.settings.run import BaseRunSettings

R = TypeVar("R", bound=BaseRunSettings)


def flatten(settings: BaseRunSettings) -> dict[str, Any]:
    sections = _sections(settings.model_dump(mode="json"))
    return {f"{name}.{key}": value for name in sections for key, value in sections[name].items()}


def _sections(content: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return the sections by name. The settings of a user's model count as one."""
    own = {name: model["settings"] for name, model in content["models"].items()}
    return {name: values for name, values in content.items() if name != "models"} | own


def changed(settings: R, changes: Mapping[str, Any]) -> R:
    """Return a checked copy with new values at dotted keys."""
    content = settings.model_dump()
    sections, findings = _sections(content), Findings()
    for key, value in changes.items():
        section, _, name = key.partition(".")
        with findings.attempt():
            # A dataset may have keys of its own, which are checked with their values.
            if name not in sections.get(section, {}) and not (section == "dataset" and name):
                raise InputError(f"{key}: {_unknown(key, type(settings), flatten(settings))}")
            own = section in settings.models
            sections[section][name] = (
                like_default(key, value, sections[section][name]) if own else value
            )
    with findings.attempt():
        try:
            checked = type(settings).model_validate(content)
        except ValidationError as error:
            raise InputError(explain(error, type(settings))) from None
    findings.raise_any()
    return checked


def unread_settings(settings: BaseRunSettings) -> frozenset[str]:
    """Return the keys of the settings that belong to other systems."""
    others = (item for item in settings.models.items() if item[0] not in settings.own_models)
    own = {f"{name}.{key}" for name, model in others for key in model.settings}
    return _of_other_systems(type(settings), settings.reads) | own


@cache
def _of_other_systems(kind: type[BaseRunSettings], reads: tuple[str, ...]) -> frozenset[str]:
    owned = {name for system in kind.systems.values() for name in system.all_reads}
    return frozenset(
        key
        for key in flatten(kind.model_validate({}))
        for names in [{key, key.partition(".")[0]}]
        if names & owned and not names & {*reads}
    )


def only_what_is_read(settings: R) -> R:
    """Return a copy for a system's own code, which refuses to give a setting that its id lacks."""
    copies = {name: getattr(settings, name).model_copy() for name in settings.sections()}
    for key in _of_other_systems(type(settings), settings.reads):
        section, _, name = key.partition(".")
        del vars(copies[section])[name]
    return settings.model_copy(update=copies)


def training_settings(settings: BaseRunSettings) -> dict[str, Any]:
    """Return what a trained run depends on, beside its seed, data and source."""
    unread = unread_settings(settings)
    return {
        key: value
        for key, value in flatten(settings).items()
        if key not in unread and not key.startswith(("dataset.", "split.", "evaluation."))
    }


def model_settings(settings: BaseRunSettings) -> dict[str, Any]:
    """Return the settings that rebuild a trained system and its features."""
    values = training_settings(settings)
    of_training = "training.", "augmentation."
    return {key: value for key, value in values.items() if not key.startswith(of_training)}


def explain(
    error: ValidationError, kind: type[BaseRunSettings], top_keys: Iterable[str] = ()
) -> str:
    """Describe each problem in a line that starts with its key."""
    lines = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            nested = key.startswith(("experiments.", "toy.", "models.", "evaluation.conditions."))
            message = "unknown setting" if nested else _unknown(key, kind, top_keys)
        elif not isinstance(problem["input"], Mapping):
            message += f" (got {problem['input']!r})"
        lines.append(f"{key}: {message}" if key else message)
    return "\n".join(lines)


def _unknown(key: str, kind: type[BaseRunSettings], other_keys: Iterable[str]) -> str:
    known = list(flatten(kind.model_validate({})))
    if key in kind.sections():
        return f"name one setting in it, such as {next(k for k in known if k.startswith(key))}"
    if key in known:
        section, _, name = key.partition(".")
        return f"outside set, grid and cases, write it nested: `{section}: {{{name}: ...}}`"
    # Each setting can be found by its whole key, or by its last part alone.
    spellings = {name.rpartition(".")[2]: name for name in reversed(known)}
    spellings |= {name: name for name in [*known, *other_keys] if name != key}
    close = difflib.get_close_matches(key, spellings, n=1)
    return "unknown setting" + (f"; did you mean {spellings[close[0]]}?" if close else "")
