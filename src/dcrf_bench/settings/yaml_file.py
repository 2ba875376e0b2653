"""Config files, with the faults that Snakemake's reader would hide or give no file and line."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from dcrf_bench.errors import Findings, InputError


def read_config(paths: Sequence[Path]) -> dict[str, Any]:
    """Later files override earlier ones, by Snakemake's own rule."""
    from snakemake.utils import update_config

    config: dict[str, Any] = {}
    findings = Findings()
    for path in paths:
        with findings.attempt():
            check_yaml(path)
            update_config(config, yaml.safe_load(path.read_bytes()))
    findings.raise_any()
    return config


def check_yaml(path: Path) -> None:
    try:
        top = _compose(path)
        yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not in UTF-8; save it with that encoding") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from None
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
    """Puts a file and line before each problem that starts with a key."""
    places = {
        ".".join(keys): f"{path}, line {line}: "
        for path in paths
        for keys, line in _keys(_compose(path))
    }

    def place(problem: str) -> str:
        outer, _, rest = problem.partition(": ")
        inner = rest.partition(" ")[0].rstrip(":")
        named = [key for key in places if f"{outer}.".startswith(f"{key}.")]
        within = [key for key in places if key.startswith(outer) and key.endswith(f".{inner}")]
        return places[max(within or named, key=len)] if named else ""

    return [place(problem) + problem for problem in problems]


def _compose(path: Path) -> yaml.Node | None:
    return yaml.compose(path.read_text(encoding="utf-8"), Loader=yaml.SafeLoader)


def _keys(top: yaml.Node | None) -> Iterator[tuple[tuple[str, ...], int]]:
    waiting: list[tuple[tuple[str, ...], yaml.Node | None]] = [((), top)]
    visited = set()  # an anchor can be reached twice
    while waiting:
        above, node = waiting.pop()
        if isinstance(node, yaml.MappingNode) and node not in visited:
            visited.add(node)
            for key, value in node.value:
                yield (*above, str(key.value)), key.start_mark.line + 1
                waiting.append(((*above, str(key.value)), value))
