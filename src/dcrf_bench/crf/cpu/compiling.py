"""This module compiles kernels, and keeps them on disk between processes.

Numba's own cache overlooks edits to a helper in another file, and can be corrupted by processes
that fill it at once. Ours is keyed by the source of the whole package, and taken under a lock.
"""

import gc
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

import numba
from filelock import FileLock
from numba import extending
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class _KernelLibrary(JITCodeLibrary):
    """These libraries leave out needless work. A Numba that renames a method is only slower."""

    def _optimize_functions(self, module: Any) -> None:
        """Skip a pass that only prunes counts of references, of which kernels have none."""
        module.data_layout = self._final_module.data_layout


class _HelperLibrary(_KernelLibrary):
    def _optimize_final_module(self) -> None:
        """Leave optimisation and machine code to the kernels that link this helper in."""
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration and function.linkage.name != "internal":
                    function.linkage = linkage


def _options(library: type[JITCodeLibrary], **more: bool) -> Any:
    class Pipeline(Compiler):
        def compile_extra(self, function: Any) -> Any:
            self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    # Kernels allocate nothing, so taking a row of an array need not count references.
    lean = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
    return lean | more | {"pipeline_class": Pipeline}


_KERNEL = _options(_KernelLibrary, nogil=True)
_HELPER = _options(_HelperLibrary, no_cpython_wrapper=True)
INLINED = _HELPER | {"forceinline": True}

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()


def Kernel(function: Callable[..., Any]) -> Any:
    """Decorate a function that Python calls. It runs without the GIL."""
    kernel = numba.njit(function, **_KERNEL)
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
            collecting = gc.isenabled()
            gc.disable()  # it would spend a sixth of the time on the compiler's objects
            try:
                return compile_unlocked(signature)
            finally:
                if collecting:
                    gc.enable()

    kernel._cache, kernel.compile = cache, compile_locked


def helper(function: Callable[..., Any]) -> Any:
    """Decorate a function that only kernels call."""
    return numba.njit(function, **_HELPER)


def inlined(function: Callable[..., Any]) -> Any:
    """Decorate a helper for the inside of a loop over states."""
    return numba.njit(function, **INLINED)


def intrinsic(function: Callable[..., Any]) -> Any:
    """Decorate a function that takes types, and returns a signature and a generator of LLVM IR."""
    return extending.intrinsic(function)


def method(name: str, otherwise: str = "") -> Any:
    """Return a function for kernels that inlines a method of its first argument, a NamedTuple.

    If that has neither `name` nor `otherwise`, the function does nothing.
    """

    def function(*_: Any) -> None:
        raise TypeError(f"{name} can only be called from a kernel")

    @extending.overload(function, jit_options=INLINED, strict=False)
    def resolve(owner: Any, *arguments: Any) -> Any:
        kind = owner.instance_class
        return getattr(kind, name, getattr(kind, otherwise, lambda owner, *arguments: None))

    return function
