"""Peak memory as the operating system counts it, which is the same for every library."""

import ctypes
import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import torch

T = TypeVar("T")

_LIBC = ctypes.CDLL(None) if sys.platform == "linux" else None
_M_ARENA_MAX = -8


def make_measurable() -> None:
    """Call once in a contestant's process, before it starts threads."""
    # Only the main arena hands all its free pages back. In another, a call could reuse them unseen.
    if _LIBC is not None and hasattr(_LIBC, "mallopt"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # if the kernel must kill, kill this


def release(device: torch.device) -> bool:
    """Hand free memory back, and say whether the allocator can."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
    if _LIBC is None or not hasattr(_LIBC, "malloc_trim"):
        return False
    _LIBC.malloc_trim(0)
    return True


def with_peak(call: Callable[[], T], device: torch.device) -> tuple[T, int | None]:
    """Return the call's result, and the most bytes that it added, if that can be known."""
    trimmed = release(device)
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
        allocated = torch.cuda.memory_allocated()
        return call(), torch.cuda.max_memory_allocated() - allocated
    if not (trimmed and _reset_high_water_mark()):
        return call(), None
    before = _sizes("/proc/self/status")
    result = call()
    after = _sizes("/proc/self/status")
    code = after["RssFile"] - before["RssFile"]  # pages of libraries that ran for the first time
    return result, max(0, after["VmHWM"] - before["VmRSS"] - code)


def resident(process: int) -> int:
    """Return a process's bytes in memory, or 0 where the system does not say."""
    return _sizes(f"/proc/{process}/status").get("VmRSS", 0)


def available() -> int | None:
    """Return the bytes that the machine, or its container or cluster job, could still give."""
    amounts = [_sizes("/proc/meminfo").get("MemAvailable")]
    with suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().strip().rpartition(":")[2].lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):
                amounts.append(int(("/sys/fs/cgroup" / folder / "memory.max").read_text()))
    return min(filter(None, amounts), default=None)


def _reset_high_water_mark() -> bool:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return {"VmHWM", "RssFile"} <= _sizes("/proc/self/status").keys()


def _sizes(path: str) -> dict[str, int]:
    try:
        rows = [line.split() for line in Path(path).read_text().splitlines()]
    except OSError:
        return {}
    return {row[0].rstrip(":"): int(row[1]) * 1024 for row in rows if row[-1] == "kB"}
