"""Modules that are imported when they are first used.

Under `if TYPE_CHECKING` the same names are imported as usual, so mypy still checks their use.
A job thus loads, and takes its id from, only the code that it runs.
"""

from importlib import import_module
from typing import Any


class _LazyModule:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # as doctest and inspect ask of anything that they meet
            raise AttributeError(attribute)
        return getattr(import_module(self.__name__), attribute)


def on_first_use(package: str, names: str) -> list[Any]:
    """Return stand-ins for the modules of a package whose names are given, between spaces."""
    return [_LazyModule(f"{package}.{name}") for name in names.split()]
