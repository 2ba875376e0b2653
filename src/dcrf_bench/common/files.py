"""Writing files so that a killed job or a full disk never leaves half of one."""

import gzip
import hashlib
import json
import os
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from dcrf_bench.common.errors import DamagedFile, InputError

# Of result files. A change needs a migration, and a stored study in tests/stored.
FORMAT = 2
SCRATCH = ".part-"
# What pandas reads as a missing value.
_GAPS = {"None", "null", "NULL", "nan", "NaN", "NA", "N/A", "n/a", "<NA>"}
_GAPS |= {"#N/A", "#N/A N/A", "#NA", "1.#IND", "1.#QNAN"}


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{SCRATCH}{os.getpid()}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())  # a network disk may only now say that it is full
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_result(path: Path, content: dict[str, Any]) -> None:
    """Write JSON that carries its format, and a checksum of the rest."""
    content = {"format": FORMAT} | content
    write_json(path, content | {"checksum": _checksum(content)})


def read_result(path: Path) -> dict[str, Any]:
    """Verify a result file, and return what it holds beside its format and checksum."""
    if is_damaged(path):
        raise DamagedFile(path)
    content = read_json(path)
    if isinstance(content, list):  # as format 1 kept a table
        return {"rows": content}
    content.pop("checksum", None)
    if (found := content.pop("format", 1)) > FORMAT:
        raise InputError(f"{path} has format {found}, and this release reads up to {FORMAT}")
    return content


def file_checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _holds(content: dict[str, Any]) -> bool:
    if "checksum" in content:
        return content.pop("checksum") == _checksum(content)
    return bool(content) and content.get("format", 1) == 1  # which had no checksums


def is_damaged(path: Path) -> bool:
    """Tell whether a JSON, CSV or SQLite file, or a .gz, .npz or .pt archive, is damaged."""
    with path.open("rb") as file:
        try:
            if path.suffix == ".json":
                content = json.load(file)
                return isinstance(content, dict) and not _holds(content)
            if path.suffix in (".csv", ".gz"):
                text = gzip.decompress(file.read()) if path.suffix == ".gz" else file.read()
                return not text.endswith(b"\n")
            if path.suffix == ".db":
                with closing(sqlite3.connect(path)) as database:
                    return database.execute("PRAGMA quick_check").fetchone() != ("ok",)
            return zipfile.ZipFile(file).testzip() is not None
        except sqlite3.OperationalError:  # it is locked, or the disk is full
            raise
        except Exception:  # what a reader raises depends on the byte that is wrong
            return True


def not_a_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run, or pandas would take for a gap.

    Text that starts with an apostrophe gets one too.
    """
    if isinstance(value, str) and (value.startswith(tuple("=+-@\t\r'")) or value in _GAPS):
        return f"'{value}"
    return value
