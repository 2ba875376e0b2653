"""Seeing which files this process opens or runs, by Python's audit events."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal

Use = Literal["read", "write", "run"]
Listener = Callable[[Path, Use], None]

_listeners: list[Listener] = []
_state = threading.local()


@contextmanager
def watching(listener: Listener) -> Iterator[None]:
    """Call the listener before each file is read. It may stop that by raising."""
    _install()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@cache
def _install() -> None:
    sys.addaudithook(_on_event)  # it can never be removed


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _listeners or event not in ("open", "exec") or getattr(_state, "busy", False):
        return
    name = arguments[0] if event == "open" else getattr(arguments[0], "co_filename", "<>")
    if isinstance(name, int) or (name := os.fsdecode(name)).startswith("<"):
        return
    use: Use = "run"
    if event == "open":
        use = "write" if arguments[2] & (os.O_WRONLY | os.O_RDWR) else "read"
    _state.busy = True
    try:
        for listener in _listeners:
            listener(Path(os.path.normpath(Path(name).absolute())), use)
    finally:
        _state.busy = False
