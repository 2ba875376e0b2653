"""Work shared among plain threads that live for one call, so a fork never inherits a pool."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

# About as many multiply-adds as fit in the time it takes to start a thread, several times over.
_WORK_PER_THREAD = 10_000_000


def worth(work: int) -> int:
    """How many threads this many multiply-adds can keep busy."""
    return max(1, work // _WORK_PER_THREAD)


def available(work: int) -> int:
    return min(torch.get_num_threads(), worth(work))


def split(count: int, parts: int, multiple: int = 1) -> list[slice]:
    """At most `parts` slices that cover `range(count)` and start on multiples of `multiple`."""
    blocks = -(-count // multiple)
    parts = max(1, min(parts, blocks))
    edges = [min(count, blocks * part // parts * multiple) for part in range(parts + 1)]
    return [slice(*pair) for pair in itertools.pairwise(edges)]


def run(jobs: Sequence[Callable[[], object]], threads: int) -> None:
    """Run all the jobs, the first share of them on the calling thread."""

    def run_share(share: slice) -> None:
        for job in jobs[share]:
            job()

    own, *others = split(len(jobs), threads)
    if not others:
        run_share(own)
        return
    with ThreadPoolExecutor(len(others)) as pool:
        futures = [pool.submit(run_share, share) for share in others]
        run_share(own)
    for future in futures:
        future.result()
