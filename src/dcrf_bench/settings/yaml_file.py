"""Faults of a config file that Snakemake's reader would hide, or report with no file or line."""

from pathlib import Path

import yaml

from dcrf_bench.errors import InputError


def check_yaml(path: Path) -> None:
    try:
        top = yaml.compose(path.read_text(encoding="utf-8"), Loader=yaml.SafeLoader)
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not in UTF-8; save it with that encoding") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path.name} is not valid YAML: {error}") from None
    _refuse_repeated_keys(top, path)


def _refuse_repeated_keys(top: yaml.Node | None, path: Path) -> None:
    """YAML keeps the last of two equal keys, which would drop settings without a word."""
    waiting = [top]
    visited = set()  # an anchor can be reached twice
    while waiting:
        node = waiting.pop()
        if not isinstance(node, yaml.MappingNode) or node in visited:
            continue
        visited.add(node)
        lines: dict[str, int] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines:
                raise InputError(
                    f"{path.name}: {name} is set twice, in lines {lines[name]} and {line}; "
                    "merge the two"
                )
            lines[name] = line
            waiting.append(value)
