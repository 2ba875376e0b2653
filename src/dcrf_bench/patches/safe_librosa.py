"""Import librosa from here, so that it is safe in processes that run side by side.

librosa compiles with Numba on first use, and caches the code on disk. Processes that fill that
cache at once can leave it so that every later one crashes (numba/numba#10128). Here, each entry
of the cache is made valid whatever another process writes, so that none has to wait.
"""

import uuid
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

__all__ = ["librosa"]


def _key_wrappers_by_kernel() -> None:
    """Cache a wrapper under its kernel's symbol, which differs from process to process."""
    from numba.np.ufunc.wrappers import GufWrapperCache, _GufuncWrapper

    original = _GufuncWrapper._compile_wrapper

    def compile_wrapper(self: Any, name: str) -> Any:
        if isinstance(self.cache, GufWrapperCache):
            key = self.cache._index_key
            self.cache._index_key = lambda *arguments: (key(*arguments), name)
        return original(self, name)

    _GufuncWrapper._compile_wrapper = compile_wrapper  # type: ignore[method-assign]


def _name_data_uniquely() -> None:
    """Number cached code at random, since two processes can both take the next free number."""
    from numba.core.caching import IndexDataCacheFile

    original = IndexDataCacheFile._data_name

    def data_name(self: Any, number: int) -> str:
        return original(self, uuid.uuid4().int >> 64)

    IndexDataCacheFile._data_name = data_name  # type: ignore[method-assign]


@cache
def _patched() -> ModuleType:
    for patch in (_key_wrappers_by_kernel, _name_data_uniquely):
        with suppress(ImportError, AttributeError):  # a newer Numba may have moved these parts
            patch()
    return import_module("librosa")


class _OnFirstUse:
    """This stands for librosa, so that what only might need it does not wait for Numba to load."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # as doctest and inspect ask of anything that they meet
            raise AttributeError(name)
        return getattr(_patched(), name)


if TYPE_CHECKING:
    import librosa  # noqa: TID251
else:
    librosa = _OnFirstUse()
