"""A name says what sets a run apart from the others of its study."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

Values = Mapping[str, Any]
SYSTEM, DATASET, GAMMA = "model.temporal", "dataset.name", "model.gamma"


def run_names(records: Mapping[str, Values], titles: Mapping[str, str]) -> dict[str, str]:
    """Name each run by its system, each setting that sets it apart, and the seed."""
    facts = {run: _facts(record["settings"]) for run, record in records.items()}
    usual_dataset = _usual(each[DATASET] for each in facts.values())
    distinct = {json.dumps(each): each for each in facts.values()}  # once for all seeds
    apart = {key: _apart(each, distinct.values()) for key, each in distinct.items()}
    names = {}
    for run, own in facts.items():
        parts = [titles.get(own[SYSTEM]) or own[SYSTEM], *in_words(apart[json.dumps(own)])]
        parts += [f"on {own[DATASET]}"] * (own[DATASET] != usual_dataset)
        names[run] = ", ".join([*parts, f"seed {records[run]['seed']}"])
    # Equal settings can have met other code, or have started from another run.
    counts = Counter(names.values())
    return {run: name + f" ({run[-6:]})" * (counts[name] > 1) for run, name in names.items()}


def in_words(settings: Values) -> list[str]:
    """Spell out settings, with γ first, since a narrow column cuts a name short."""
    keys = sorted(settings, key=lambda key: key != GAMMA)
    return [f"{_setting(key)} = {_value(settings[key])}" for key in keys]


def _facts(settings: Values) -> dict[str, Any]:
    """Return the settings with each list of songs cut short, so that it fits in a name."""
    facts = {key: value for key, value in settings.items() if not key.startswith("split.")}
    if songs := settings.get("split.validation"):
        facts["validation"] = songs[0] + f" and {len(songs) - 1} more" * (len(songs) > 1)
        facts["songs"] = len(settings["split.train"])
    return facts


def _apart(own: Values, every: Iterable[Values]) -> dict[str, Any]:
    """Return what varies among the runs of its system, and is γ or not the study's usual value."""
    peers = [other for other in every if other[DATASET] == own[DATASET]]
    alike = [other for other in peers if other[SYSTEM] == own[SYSTEM]]
    apart = {
        key: value
        for key, value in own.items()
        if any(other.get(key, value) != value for other in alike)
        and (key == GAMMA or value != _usual(other[key] for other in peers if key in other))
    }
    if "songs" in apart:  # this follows from them
        apart.pop("training.segments_per_epoch", None)
    return apart


def _usual(values: Iterable[Any]) -> Any:
    """Return the most common value; if two are as common, one that equals neither."""
    (first, most), *rest = Counter(map(json.dumps, values)).most_common(2) or [("null", 0)]
    return ... if rest and rest[0][1] == most else json.loads(first)


def _setting(key: str) -> str:
    section, _, name = key.partition(".")
    return "γ" if key == GAMMA else name if section in ("model", "training") else key


def _value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)
