"""Digests of settings, source and files, from which jobs take their ids."""

import ast
import hashlib
import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from dcrf_bench.errors import InputError

PACKAGE = Path(__file__).parent
# Settings enter an id by their values. The others cannot move a number.
_NEUTRAL = tuple(
    f"dcrf_bench.{name}"
    for name in (
        *("settings", "errors", "files", "identity", "provenance"),
        *("safe_librosa", "training.devices"),
    )
)


def digest(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


@cache
def source_digest(*modules: str) -> str:
    """A digest of these modules and all of ours that they import, less comments and layout."""
    code: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module not in code and _is_ours(module) and not module.startswith(_NEUTRAL):
            path = _file_of(PACKAGE.parent, module)
            code[module], imported = _read_ours(path, module) if path else ("", [])
            waiting += imported
    return digest({module: text for module, text in code.items() if text})


def user_source(path: Path) -> tuple[str, list[str]]:
    """A digest of a user's file with the helpers that it imports, and the modules of ours."""
    text, waiting = _read(path, "")
    code, ours = {"": text}, set()
    while waiting:
        module = waiting.pop()
        if _is_ours(module):
            ours.add(module)
        elif module and module not in code:
            waiting.append(module.rpartition(".")[0])
            if beside := _file_of(path.parent, module):
                code[module], imported = _read(beside, module)
                waiting += imported
    return digest(code), sorted(ours)


def stamp(paths: Iterable[Path]) -> str:
    """Changes when a file is added, removed or rewritten. Much quicker than reading them."""
    found = ((str(path), path.stat()) for path in paths if path.is_file())
    return digest(sorted((name, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for name, s in found))


def folder_stamp(folder: Path) -> str:
    # Also the folders one level down that are links, which rglob does not enter.
    tops = [folder, *(path for path in folder.iterdir() if path.is_symlink())]
    return stamp(path for top in tops for path in top.rglob("*"))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == PACKAGE.name


def _file_of(root: Path, module: str) -> Path | None:
    base = root.joinpath(*module.split("."))
    paths = (base / "__init__.py", base.with_suffix(".py"))
    return next((path for path in paths if path.is_file()), None)


def _read(path: Path, module: str) -> tuple[str, list[str]]:
    """A module's bare code, and the names that it imports."""
    try:
        tree = ast.parse(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    within = module.split(".") + [""] * (path.stem == "__init__")
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = [*(within[: -node.level] if node.level else []), *filter(None, [node.module])]
            imported += [".".join([*base, name.name]) for name in node.names] + [".".join(base)]
        elif isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    return ast.unparse(tree), imported


_read_ours = cache(_read)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
