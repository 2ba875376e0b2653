"""YAML keeps the last of two equal keys, which would drop a user's settings without a word."""

from pathlib import Path

import yaml

from dcrf_bench.errors import InputError


def refuse_repeated_keys(path: Path) -> None:
    waiting = [yaml.compose(path.read_bytes(), Loader=yaml.SafeLoader)]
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
