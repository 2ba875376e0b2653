"""Digests of settings, source and folders, from which jobs take their ids."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent.parent
# Settings enter an id by their values. The others cannot move a number.
_NEUTRAL = tuple(
    f"dcrf_bench.{name}"
    for name in ("settings", "errors", "files", "provenance", "training.devices")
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
        if module not in code and not module.startswith(_NEUTRAL):
            code[module], imported = _read_module(PACKAGE, module)
            waiting += imported
    return digest({module: text for module, text in code.items() if text})


def folder_stamp(folder: Path) -> str:
    """Changes when a file is added, removed or rewritten. Much quicker than reading them."""
    stamps = []
    # Also the folders one level down that are links, which rglob does not enter.
    for top in [folder, *(path for path in folder.iterdir() if path.is_symlink())]:
        for path in top.rglob("*"):
            if path.is_file():
                stat = path.stat()
                stamps.append((str(path), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    return digest(sorted(stamps))


@cache
def _read_module(package: Path, module: str) -> tuple[str, list[str]]:
    """A module's bare code and what it imports. Names that are not our modules have neither."""
    top, *parts = module.split(".")
    base = package.joinpath(*parts)
    paths = [path for path in (base / "__init__.py", base.with_suffix(".py")) if path.is_file()]
    if top != package.name or not paths:
        return "", []
    tree = ast.parse(paths[0].read_bytes())
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imported += [f"{node.module}", *(f"{node.module}.{name.name}" for name in node.names)]
        elif isinstance(body := getattr(node, "body", None), list):
            body[:] = [statement for statement in body if not _is_docstring(statement)]
    return ast.unparse(tree), imported


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
