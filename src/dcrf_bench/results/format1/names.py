"""The names that format 1 gave its jobs, by which a study finds them again.

Such a name was a digest of all settings and of the source. `released.json` has the settings and
the source digests of that release, the latter in both ways that Python has spelt them.
A job has a former name only while all its parts are at their first version.
"""

import ast
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dcrf_bench.common.digests import module_file, read_code
from dcrf_bench.common.files import read_json, read_result, write_result

RELEASED = read_json(Path(__file__).with_name("released.json"))
PINS = "format1.json"
COPY_SECONDS = 60  # the files of one copy differ in their times by up to this
_NAME = re.compile(r"(.*-)?[0-9a-f]{12}")

Values = Mapping[str, Any]
Names = list[str]  # one for each spelling, or none


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]


def stored(folder: Path) -> set[str]:
    """Return the names of format 1's runs, searches and other jobs in a results folder."""
    names = {path.name for path in folder.glob("runs/*")}
    names |= {path.stem.partition("-")[0] for path in folder.glob("proposals/*.json")}
    for kind in ("evaluations", "costs", "toy"):
        names |= {path.stem for path in folder.glob(f"{kind}/*.json")}
    return set(filter(_NAME.fullmatch, names))


def features(dataset: str, song: Values, settings: Values) -> Names:
    labels, values = settings["dataset.labels"], _section("features", settings)
    return [digest(song, labels, values, source) for source in _sources(f"features/{dataset}")]


def altered(original: Names, alteration: Values) -> Names:
    values = _section("condition", alteration)
    return [f"{a}-{digest(values, b)}" for a, b in zip(original, _sources("alter"), strict=False)]


def run(
    settings: Values, seed: int, data: Sequence[Sequence[Names]], parent: Names | None, own: Names
) -> Names:
    """Return a run's names. `own` is empty for a built-in system, and else from `own_model`."""
    system = settings["model.temporal"]
    known = {*RELEASED["settings"], *(k for k in settings if own and k.startswith(f"{system}."))}
    values = {key: value for key, value in settings.items() if key in known}
    names = []
    for way, source in enumerate(_sources("train/own" if own else f"train/{system}")):
        songs = [[song[way] for song in split] for split in data]
        key = digest(
            values, seed, songs, source + (own[way] if own else ""), parent and parent[way]
        )
        names.append(f"{system}-seed{seed}-{key}")
    return names


def evaluation(
    of_run: str,
    settings: Values,
    conditions: Mapping[str, Values],
    tests: Mapping[str, list[Names]],
) -> Names:
    ways = {name: _section("condition", values) for name, values in conditions.items()}
    values = _section("evaluation", settings) | {"conditions": ways}
    names = []
    for way, source in enumerate(_sources("evaluate")):
        songs = {name: [song[way] for song in tests[name]] for name in tests}
        names.append(f"{of_run}-{digest(values, songs, source)}")
    return names


def cost(of_run: str) -> Names:
    return [f"{of_run}-{source}" for source in _sources("cost")]


def toy(seeds: int, chains: Mapping[str, Values]) -> Names:
    values = {"seeds": seeds, "chains": {k: _section("chain", v) for k, v in chains.items()}}
    return [digest(values, source) for source in _sources("toy")]


def search(first_run: str, tuning: Values) -> str:
    return digest(first_run, tuning)


def own_model(file: Path, class_name: str, role: str) -> Names:
    code, imports_ours = own_code(file)
    sources = _sources("imports/layer" if imports_ours else "imports/nothing")
    return [code + class_name + role + source for source in sources]


def own_code(file: Path) -> tuple[str, bool]:
    """Return the digest of a user's file with its helpers, and whether they import dcrf_bench."""
    files, imports_ours = _beside(file)
    return digest({module: _bare(path) for module, path in files.items()}), imports_ours


def pin(folder: Path, system: str, file: Path, digests: Values) -> None:
    """Record, as they are at the upgrade, the files of a user's model that format 1 ignored."""
    runs = folder.glob(f"runs/{system}-seed*/run.json")
    times = [path.stat().st_mtime for path in runs if _NAME.fullmatch(path.parent.name)]
    if not times:
        return
    pins, watched = read_pins(folder), {path.resolve() for path in _beside(file)[0].values()}
    for name, found in digests.items():
        if (path := Path(name)).resolve() not in watched:
            edited = path.exists() and path.stat().st_mtime > max(times) + COPY_SECONDS
            pins.setdefault(name, "edited since" if edited else found)
    write_result(folder / PINS, pins)


def read_pins(folder: Path) -> dict[str, Any]:
    return read_result(folder / PINS) if (folder / PINS).exists() else {}


def knows(changes: Values) -> bool:
    """Tell whether format 1 had all these settings."""
    return changes.keys() <= set(RELEASED["settings"])


def _sources(name: str) -> Names:
    return RELEASED["sources"].get(name, [])


def _section(name: str, values: Values) -> dict[str, Any]:
    keys = (key for key in RELEASED["settings"] if key in values and key.startswith(f"{name}."))
    return {key.partition(".")[2]: values[key] for key in keys}


def _beside(file: Path) -> tuple[dict[str, Path], bool]:
    files, waiting, imports_ours = {"": file}, list(read_code(file).imports), False
    while waiting:
        module = waiting.pop()
        if module.partition(".")[0] == "dcrf_bench":
            imports_ours = True
        elif module and module not in files:
            waiting.append(module.rpartition(".")[0])
            if path := module_file(file.parent, module):
                files[module] = path
                waiting += read_code(path, module).imports
    return files, imports_ours


def _bare(path: Path) -> str:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not _is_docstring(each)]
    return ast.unparse(tree)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
