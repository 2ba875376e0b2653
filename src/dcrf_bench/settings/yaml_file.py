"""Config files, with the faults that Snakemake's reader would hide or give no file and line."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from dcrf_bench.common.errors import Findings, InputError

MOST_VALUES = 200_000  # in one file, with each use of an anchor counted anew
# Settings that hold names or titles, alone or in a list.
_NAMING = (
    *("study", "enabled", "title", "question", "use_tuned"),
    *("dataset.root", "dataset.md5", "split.train", "split.validation", "split.test"),
)
_TEXT = "tag:yaml.org,2002:str"
# Mappings of named things. A file that lists some of them does not drop the others.
_COLLECTIONS = ("cases", "grid", "search", "conditions", "evaluation.conditions", "chains")


def _keep_names_as_typed(top: yaml.Node | None) -> None:
    """Keep names as text, where YAML would make 2026-01-05 a date, `No` false and 010 an 8."""
    for keys, key, value in _entries(top):
        if keys[0] == "models":
            continue
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            key.tag = _TEXT
        if keys[-1] in _NAMING or ".".join(keys) in _NAMING:
            for name in _scalars(value):
                name.tag = name.tag if name.tag.endswith(":null") else _TEXT


def _scalars(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        return [each for item in node.value for each in _scalars(item)]
    return [node] if isinstance(node, yaml.ScalarNode) else []


def merge_files(
    paths: Sequence[Path], default_task: str, notes: list[str] | None = None
) -> dict[str, Any]:
    """Let later files override earlier ones, as Snakemake does. `notes` gets what is inherited."""
    from snakemake.utils import update_config

    config: dict[str, Any] = {}
    findings, inherited = Findings(), []
    for path in paths:
        with findings.attempt():
            check_yaml(path)
            override = _load(path)
            task = config.get("task", default_task)
            if override.get("task", task) != task:
                config = {}  # another task's settings would be refused
            inherited += [(path, *each) for each in _inherited(config, override)]
            update_config(config, override)
    findings.raise_any()
    enabled = config["enabled"] if isinstance(config.get("enabled"), list) else []
    for path, keys, names in inherited:
        if notes is not None and (keys[0] != "experiments" or keys[1] in enabled):
            notes.append(
                f"{path.name}: {'.'.join(keys)} also inherits {'; '.join(names)}. "
                "To leave those out, use a new name or edit config.yaml"
            )
    return config


def _inherited(
    base: Any, override: Any, keys: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    if isinstance(base, dict) and isinstance(override, dict):
        if keys[-1:] and keys[-1] in _COLLECTIONS and base.keys() - override.keys():
            yield keys, [str(name) for name in base if name not in override]
        for key in override:
            yield from _inherited(base.get(key), override[key], (*keys, str(key)))


def _size(node: yaml.Node | None, sizes: dict[yaml.Node | None, float]) -> float:
    """Count the values that it expands to: infinitely many if an anchor is inside itself."""
    if node not in sizes:
        sizes[node] = math.inf
        parts = node.value if isinstance(node, yaml.CollectionNode) else []
        values = (part[1] if isinstance(part, tuple) else part for part in parts)
        sizes[node] = 1 + sum(_size(value, sizes) for value in values)
    return sizes[node]


def check_yaml(path: Path) -> None:
    try:
        top = _compose(path)
        if (size := _size(top, {})) <= MOST_VALUES:
            _load(path)
    except RecursionError:
        raise InputError(f"{path.name} is nested too deeply") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{path.name} is not text in UTF-8; save it with that encoding") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None
    if size == math.inf:
        raise InputError(f"{path.name} uses an anchor inside itself")
    if size > MOST_VALUES:
        raise InputError(f"{path.name} expands to {size:,} values; the limit is {MOST_VALUES:,}")
    if not isinstance(top, yaml.MappingNode):
        raise InputError(f"{path.name} must hold settings, such as `study: mine`")
    # YAML keeps the last of two equal keys, which would drop settings without a word.
    lines: dict[tuple[str, ...], int] = {}
    for keys, line in _keys(top):
        if keys in lines:
            raise InputError(
                f"{path.name}: {keys[-1]} is set twice, in lines {lines[keys]} and {line}; "
                "merge the two"
            )
        lines[keys] = line


def with_lines(problems: Sequence[str], paths: Sequence[Path]) -> list[str]:
    """Put a file and line before each problem that starts with a key."""
    places, values = {}, {}
    for path in paths:
        for keys, node, value in _entries(_compose(path)):
            places[key := ".".join(keys)] = f"{path}, line {node.start_mark.line + 1}: "
            values[key] = value.value if value.tag == _TEXT else ""

    def place(problem: str) -> str:
        outer, _, rest = problem.partition(": ")
        inner = rest.partition(" ")[0].rstrip(":")
        named = [key for key in places if f"{outer}.".startswith(f"{key}.")]
        within = [key for key in places if key.startswith(outer) and key.endswith(f".{inner}")]
        # A condition or a case may set the same key, so a value that the problem names decides.
        words = {word.strip("'\",.:") for word in rest.split()}
        meant = [key for key in places if key.endswith(f".{outer}") and values[key] in words - {""}]
        found = meant if meant and values.get(outer) not in words else within or named
        return places[max(found, key=len)] if found else ""

    return [place(problem) + problem for problem in problems]


def _compose(path: Path) -> yaml.Node | None:
    # From a file, an error gives a line's number but does not quote it. It may hold a password.
    with path.open("rb") as file:
        return yaml.compose(file, Loader=yaml.SafeLoader)


def _load(path: Path) -> Any:
    _keep_names_as_typed(top := _compose(path))
    return top and yaml.SafeLoader("").construct_document(top)


def _keys(top: yaml.Node | None) -> Iterator[tuple[tuple[str, ...], int]]:
    return ((keys, key.start_mark.line + 1) for keys, key, _ in _entries(top))


def _entries(top: yaml.Node | None) -> Iterator[tuple[tuple[str, ...], yaml.Node, yaml.Node]]:
    waiting: list[tuple[tuple[str, ...], yaml.Node | None]] = [((), top)]
    visited = set()  # an anchor can be reached twice
    while waiting:
        above, node = waiting.pop()
        if isinstance(node, yaml.MappingNode) and node not in visited:
            visited.add(node)
            for key, value in node.value:
                yield (*above, str(key.value)), key, value
                waiting.append(((*above, str(key.value)), value))
