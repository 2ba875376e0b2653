"""Each contestant runs in a process of its own, in which a `Worker` answers requests.

Apart, contestants share no heap and no thread pool, and one that passes a limit can be ended.
"""

import gc
import multiprocessing
import os
import pkgutil
import signal
import sys
import time
import traceback
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch

from dcrf_bench.benchmarks.cases import Problem, Work
from dcrf_bench.benchmarks.contestants import Contestant
from dcrf_bench.benchmarks.ours import Call
from dcrf_bench.common import memory
from dcrf_bench.crf.backends import use_backend

_PRIMING_FRAMES = 8
_SHORT_CALL_SECONDS = 0.1
_MOST_CALLS_IN_A_TURN = 9


@dataclass(frozen=True)
class Setup:
    device: str
    backend: str
    threads: int
    memory_limit: int  # bytes


@dataclass(frozen=True)
class FirstCall:
    results: dict[str, np.ndarray]
    peak_bytes: int | None


class Worker:
    """Each public method answers one request."""

    def __init__(self, contestant: Contestant, setup: Setup) -> None:
        self.contestant, self.setup, self.device = contestant, setup, torch.device(setup.device)
        self.call: Call = dict
        self.latest_seconds = 0.0

    def prepare(self, work: Work, problem: Problem) -> None:
        torch.set_num_threads(1 if work is Work.STEP else self.setup.threads)
        build = pkgutil.resolve_name(self.contestant.entries[work])
        if self.device.type == "cuda":
            total = torch.cuda.mem_get_info()[1]
            torch.cuda.set_per_process_memory_fraction(min(1.0, self.setup.memory_limit / total))
        if not self.contestant.uses_jax:
            # Load and compile code now, so that the first call's memory is that of the problem.
            build(_opening(problem), self.device)()
        self.call = build(problem, self.device)
        gc.collect()
        gc.freeze()  # a collection inside a call then scans that call's objects, not every import

    def first_call(self) -> FirstCall:
        """Warm up, and return the results and the peak memory."""
        results, peak = memory.with_peak(self._timed_call, self.device)
        if self.contestant.uses_jax and self.device.type == "cuda":
            peak = None
        return FirstCall({name: _as_array(value) for name, value in results.items()}, peak)

    def turn(self) -> list[float]:
        """Return the seconds of one long call, or of several short ones."""
        if self.latest_seconds < _SHORT_CALL_SECONDS:
            self._timed_call()  # wakes the threads and refills the caches after the others' turns
        seconds: list[float] = []
        while sum(seconds) < _SHORT_CALL_SECONDS and len(seconds) < _MOST_CALLS_IN_A_TURN:
            self._timed_call()
            seconds.append(self.latest_seconds)
        return seconds

    def finish(self) -> None:
        self.call = dict
        memory.release(self.device)

    def _timed_call(self) -> Any:
        self._synchronise()
        began = time.perf_counter()
        results = self.call()
        self._synchronise()
        self.latest_seconds = time.perf_counter() - began
        return results

    def _synchronise(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize()


def serve(connection: Connection, contestant: Contestant, setup: Setup) -> None:
    """Answer `(method, arguments)` with `(status, value)` until the other end closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends this process
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the GPU is shared
    if setup.device == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    memory.make_measurable()
    worker = Worker(contestant, setup)
    with use_backend(setup.backend):
        while True:
            try:
                method, arguments = connection.recv()
            except EOFError:
                return
            reply = _answer(worker, method, arguments)
            _wait_until_idle()
            connection.send(reply)


def _answer(worker: Worker, method: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
    try:
        return "done", getattr(worker, method)(*arguments)
    except ImportError as error:
        return "missing", str(error)
    except (MemoryError, torch.OutOfMemoryError):
        return "out of memory", None
    except Exception:
        return "failed", traceback.format_exc()


def _wait_until_idle() -> None:
    """Wait for thread pools to stop spinning, which would slow the next contestant."""
    pause = 0.005
    for _ in range(100):
        used = time.process_time()
        time.sleep(pause)
        if time.process_time() - used < pause / 10:
            return


def _opening(problem: Problem) -> Problem:
    parts = {
        name: array[:, :_PRIMING_FRAMES].copy()
        for name in ("scores", "labels", "weights")
        if (array := getattr(problem, name)).size
    }
    if problem.transitions.ndim > 2:
        parts["transitions"] = problem.transitions[:, : _PRIMING_FRAMES - 1].copy()
    return replace(problem, **parts)


def _as_array(value: Any) -> np.ndarray:
    return value.cpu().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)


_WATCH_SECONDS = 0.05


class Missing(Exception):
    """The contestant cannot be imported here."""


class OverLimit(Exception):
    """The contestant was stopped."""


class ContestantProcess:
    """The process starts at the first request, and again after it was stopped."""

    def __init__(self, contestant: Contestant, setup: Setup) -> None:
        self.contestant, self.setup = contestant, setup
        self._running: tuple[Any, Connection] | None = None

    def ask(self, method: str, *arguments: Any, limit_seconds: float | None = None) -> Any:
        """Call a method of the `Worker`. With a time limit, its memory is watched too."""
        process, connection = self._running or self._start()
        ceiling = memory.resident(process.pid) + self.setup.memory_limit
        began = time.perf_counter()
        try:
            connection.send((method, arguments))
            while limit_seconds is not None and not connection.poll(_WATCH_SECONDS):
                if time.perf_counter() - began > limit_seconds:
                    raise self._stopped("time")
                if memory.resident(process.pid) > ceiling:
                    raise self._stopped("memory")
            status, value = connection.recv()
        except (EOFError, ConnectionError):
            process.join()
            if process.exitcode == -getattr(signal, "SIGKILL", 9):  # the kernel ran out of memory
                raise self._stopped("memory") from None
            status, value = "failed", f"its process ended with status {process.exitcode}"
        if status == "missing":
            raise Missing(value)
        if status == "out of memory":
            raise self._stopped("memory")
        if status == "failed":
            raise RuntimeError(f"{self.contestant.name} failed: {value}")
        return value

    def close(self) -> None:
        if self._running:
            (process, connection), self._running = self._running, None
            process.kill()
            process.join()
            connection.close()

    def _stopped(self, limit: str) -> OverLimit:
        self.close()
        return OverLimit(f"stopped at the {limit} limit")

    def _start(self) -> tuple[Any, Connection]:
        # The fork server imports torch once for all, and has started neither threads nor CUDA.
        context: Any = multiprocessing.get_context(
            "forkserver" if sys.platform == "linux" else "spawn"
        )
        if sys.platform == "linux":
            context.set_forkserver_preload([__name__])
        ours, theirs = context.Pipe()
        process = context.Process(
            target=serve, args=(theirs, self.contestant, self.setup), daemon=True
        )
        process.start()
        theirs.close()
        self._running = process, ours
        return self._running
