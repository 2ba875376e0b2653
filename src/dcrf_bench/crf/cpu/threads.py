"""This module shares jobs among torch's own OpenMP threads.

Those threads spin for milliseconds after each of torch's operations, so threads of ours would have
to fight them for the cores. Plain threads, which live for one call, serve where torch has no OpenMP
and after a fork, which leaves OpenMP waiting for threads that are gone.
"""

import ctypes
import itertools
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Thread

import torch

# About as many multiply-adds as fit in the time it takes to wake a thread, several times over.
_WORK_PER_THREAD = 5_000_000

_Region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


def _find_openmp() -> Callable[..., None] | None:
    """Find what `#pragma omp parallel` compiles to, in the runtime that torch is linked with."""
    with suppress(OSError, AttributeError):
        if "parallel backend: OpenMP" in torch.__config__.parallel_info():
            prototype = ctypes.CFUNCTYPE(None, _Region, ctypes.c_void_p, *[ctypes.c_uint] * 2)
            return prototype(("GOMP_parallel", ctypes.CDLL(torch._C.__file__)))
    return None


_openmp_parallel, _openmp_process = _find_openmp(), os.getpid()


def worth(work: int) -> int:
    """Return how many threads this many multiply-adds can keep busy."""
    return max(1, work // _WORK_PER_THREAD)


def at_most(count: int) -> int:
    return min(count, torch.get_num_threads())


def split(count: int, parts: int, multiple: int = 1) -> list[slice]:
    """Cover `range(count)` with at most `parts` slices that start on multiples of `multiple`."""
    blocks = -(-count // multiple)
    if (parts := min(parts, blocks)) <= 1:
        return [slice(0, count)]
    edges = [min(count, blocks * part // parts * multiple) for part in range(parts + 1)]
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def run(jobs: Sequence[Callable[[], object]], threads: int) -> None:
    """Run all the jobs, on the calling thread alone unless `threads` is more than 1."""
    threads = min(threads, len(jobs))
    if threads == 1:
        for job in jobs:
            job()
        return

    waiting, errors = iter(jobs), list[BaseException]()

    def work(_: object = None) -> None:
        try:
            for job in waiting:
                job()
        except BaseException as error:  # it cannot pass through OpenMP, so the caller raises it
            errors.append(error)

    if _openmp_parallel and os.getpid() == _openmp_process:
        # The whole team, because a smaller one would make OpenMP end the other threads.
        _openmp_parallel(_Region(work), None, torch.get_num_threads(), 0)
    else:
        _on_plain_threads(work, threads)
    if errors:
        raise errors[0]


def _on_plain_threads(work: Callable[[], None], threads: int) -> None:
    others = [Thread(target=work) for _ in range(threads - 1)]
    for thread in others:
        thread.start()
    work()
    for thread in others:
        thread.join()
