"""pyworld's compiled module, without its package, which imports what setuptools no longer has."""

from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any


@cache
def pyworld() -> Any:
    package = find_spec("pyworld")
    spec = package and PathFinder.find_spec("pyworld.pyworld", package.submodule_search_locations)
    if not (spec and spec.loader):
        raise ModuleNotFoundError("pyworld")
    spec.loader.exec_module(module := module_from_spec(spec))
    return module
