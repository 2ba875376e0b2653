"""Writing files so that a killed job or a full disk never leaves half of one."""

import json
import os
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

# Of result files and weights. A change needs a migration, and a stored study in tests/stored.
FORMAT = 1
SCRATCH = ".part-"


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


def is_damaged(path: Path) -> bool:
    """Of JSON, of an SQLite file, or of an .npz or .pt archive, whose parts have checksums."""
    with path.open("rb") as file:
        try:
            if path.suffix == ".json":
                json.load(file)
                return False
            if path.suffix == ".db":
                with closing(sqlite3.connect(path)) as database:
                    return database.execute("PRAGMA quick_check").fetchone() != ("ok",)
            return zipfile.ZipFile(file).testzip() is not None
        except sqlite3.OperationalError:  # it is locked, or the disk is full
            raise
        except Exception:  # what a reader raises depends on the byte that is wrong
            return True
