"""Digests of values, files and source, from which jobs take their ids."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from dcrf_bench.common.errors import InputError

PACKAGE = Path(__file__).parents[1]
# These name, carry or store things, and compute none of them.
_NEUTRAL = tuple(
    f"dcrf_bench.{name}."
    for name in (
        *("common", "patches", "settings.keys", "settings.systems", "datasets.catalogue"),
        *("training.devices", "results.format1", "tasks.task", "tasks.registry", "workflow.jobs"),
        "temporal.catalogue",
    )
)


class Code(NamedTuple):
    digest: str
    imports: list[str]


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def content_digest(path: Path) -> str | None:
    """Digest a Python file's code, or another file's bytes. A missing file gives None."""
    if not path.is_file():
        return None
    return read_code(path).digest if path.suffix == ".py" else _bytes_digest(path, stamp([path]))


def folder_digest(folder: Path) -> str:
    """Return a digest of the names and contents of a folder's files, wherever it lies."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return digest({path.relative_to(folder).as_posix(): content_digest(path) for path in files})


def source_files(*modules: str, without: str = "\0") -> dict[str, Path]:
    """Find these modules and all of ours that they import, but not the package `without`."""
    found: dict[str, Path] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        ours = module.partition(".")[0] == PACKAGE.name
        if ours and module not in found and not f"{module}.".startswith((*_NEUTRAL, f"{without}.")):
            waiting.append(module.rpartition(".")[0])
            if path := module_file(PACKAGE.parent, module):
                found[module] = path
                waiting += read_code(path, module).imports
    return found


def source_digest(*modules: str, without: str = "\0") -> str:
    files = source_files(*modules, without=without)
    return digest(sorted({read_code(path, module).digest for module, path in files.items()}))


def module_file(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    paths = (base / "__init__.py", base.with_suffix(".py"))
    return next((path for path in paths if path.is_file()), None)


def read_code(path: Path, module: str = "") -> Code:
    try:
        return _parse(path.read_bytes(), module, path.stem == "__init__")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None


def stamp(paths: Iterable[Path]) -> str:
    """Return a mark that changes when a file is added, removed or rewritten, and read none."""
    found = ((str(path), path.stat()) for path in paths if path.is_file())
    return digest(sorted((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in found))


def folder_stamp(folder: Path) -> str:
    # Also the folders one level down that are links, which rglob does not enter.
    tops = [folder, *(path for path in folder.iterdir() if path.is_symlink())]
    return stamp(path for top in tops for path in top.rglob("*"))


@cache
def _bytes_digest(path: Path, stamp: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def _parse(source: bytes, module: str, is_package: bool) -> Code:
    tree, within = ast.parse(source), module.split(".") + [""] * is_package
    for top in tree.body if module else []:
        if isinstance(top, ast.If) and ast.unparse(top.test) == "TYPE_CHECKING":
            top.body = []  # it never runs
    imports = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = [*(within[: -node.level] if node.level else []), *filter(None, [node.module])]
            imports += [".".join([*base, name.name]) for name in node.names]
        elif module and isinstance(node, ast.ClassDef) and node.name.endswith("Settings"):
            # A setting enters an id by its value, so declaring one more changes nothing.
            node.body = [each for each in node.body if not isinstance(each, ast.AnnAssign)]
    return Code(digest(_tokens(tree, [])), imports)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements within a node. Expressions hold none, and are most of a tree."""
    for name in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, name, []):
            yield inner
            yield from _statements(inner)


def _tokens(node: Any, found: list[str]) -> list[str]:
    """Append a syntax tree, less its docstrings and error messages, spelt alike by every Python.

    `ast.dump` and `ast.unparse` both change from version to version.
    """
    kind = type(node)
    if kind is list:
        for item in node:
            _tokens(item, found)
    elif kind is ast.Constant:
        found.append(ascii(node.value))
    elif kind is ast.JoinedStr:  # some versions add empty pieces
        _tokens(["f", *(v for v in node.values if getattr(v, "value", None) != "")], found)
    elif kind is ast.Raise and _has_only_a_message(node.exc):
        _tokens(ast.Raise(exc=node.exc.func), found)
    elif not isinstance(node, ast.AST):
        found.append(ascii(node))
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        found.append(kind.__name__)
        for name in node._fields:
            if (value := getattr(node, name, None)) is not None:
                found.append(name)
                length = len(found)
                if len(_tokens(value, found)) > length:
                    found.append(";")
                else:
                    found.pop()
    return found


def _has_only_a_message(error: ast.expr | None) -> bool:
    arguments = error.args if isinstance(error, ast.Call) else []
    return len(arguments) == 1 and isinstance(arguments[0], ast.Constant | ast.JoinedStr)
