"""How kernels are compiled, and kept on disk between processes.

Numba's own cache overlooks edits to a helper in another file, and can be corrupted by processes
that fill it at once. Ours is keyed by the source of the whole package, and taken under a lock.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numba
from filelock import FileLock
from numba import extending
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

# Kernels allocate nothing, so taking a row of an array need not count references.
_OPTIONS: Any = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_INLINED: Any = _OPTIONS | {"forceinline": True}

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


def Kernel(function: Callable[..., Any]) -> Any:
    """Decorates a function that Python calls. It runs without the GIL."""
    kernel = numba.njit(function, nogil=True, **_OPTIONS)
    # Each process compiles for itself if no cache folder can be written (a RuntimeError), or if a
    # newer Numba has changed the private parts that our cache is made of.
    with suppress(RuntimeError, ImportError, AttributeError, TypeError):
        _keep_on_disk(kernel)
    return kernel


def _keep_on_disk(kernel: Any) -> None:
    from numba.core.caching import FunctionCache, IndexDataCacheFile
    from numba.core.compiler_lock import global_compiler_lock

    cache = FunctionCache(kernel.py_func)
    # In the name, since Numba cannot even open an index that names a class we have renamed.
    name = f"{cache._impl.filename_base}-{_DIGEST[:16]}"
    cache._cache_file = IndexDataCacheFile(cache.cache_path, name, _DIGEST)
    lock = Path(cache.cache_path, "kernels.lock")
    refresh, compile_unlocked = kernel.targetctx.refresh, kernel.compile

    def compile_locked(signature: Any) -> Any:
        with global_compiler_lock:  # slow the first time, and no reason to hold up other processes
            refresh()
        with FileLock(lock):
            return compile_unlocked(signature)

    kernel._cache, kernel.compile = cache, compile_locked


def helper(function: Callable[..., Any]) -> Any:
    """Decorates a function that only kernels call."""
    return numba.njit(function, **_OPTIONS | {"no_cpython_wrapper": True})


def inlined(function: Callable[..., Any]) -> Any:
    """Decorates a helper for the inside of a loop over states."""
    return numba.njit(function, **_INLINED | {"no_cpython_wrapper": True})


def intrinsic(function: Callable[..., Any]) -> Any:
    """Decorates a function that takes types, and returns a signature and a generator of LLVM IR."""
    return extending.intrinsic(function)


def method(name: str, otherwise: str = "") -> Any:
    """A function for kernels that inlines the method `name` of its first argument, a NamedTuple."""

    def function(*_: Any) -> None:
        raise TypeError(f"{name} can only be called from a kernel")

    @extending.overload(function, jit_options=_INLINED, strict=False)
    def resolve(owner: Any, *arguments: Any) -> Any:
        return getattr(
            owner.instance_class, name if hasattr(owner.instance_class, name) else otherwise
        )

    return function
