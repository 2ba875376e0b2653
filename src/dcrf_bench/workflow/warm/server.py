"""There is a warm process for each group of rules. It forks jobs, and runs none itself."""

import atexit
import ctypes
import gc
import marshal
import multiprocessing
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from dcrf_bench.common.digests import PACKAGE, stamp
from dcrf_bench.common.errors import as_a_command
from dcrf_bench.workflow.warm.client import GROUPS, STARTED

_PR_SET_PDEATHSIG = 1
_SOURCES = list(PACKAGE.rglob("*.py"))
_AS_IMPORTED = stamp(_SOURCES)


def main(parent: str, numbers: str, task: str, *systems: str) -> None:
    _die_with(int(parent))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the clients, and so their jobs
    gc.disable()  # imports make no garbage, and sweeping them takes a fifth of their time
    sockets = (socket.socket(fileno=int(number)) for number in numbers.split(","))
    listeners = dict(zip(GROUPS, sockets, strict=True))

    def load(warm_up: Callable[..., None], *arguments: Any) -> None:
        with suppress(Exception):  # the job that needs it will say what is wrong
            warm_up(task, *arguments)

    def serve(group: str, warm_up: Callable[..., None], *arguments: Any) -> None:
        for other in listeners.keys() - {group}:
            listeners[other].close()
        load(warm_up, *arguments)
        _serve(listeners[group])

    def serve_in_a_fork(group: str, warm_up: Callable[..., None]) -> None:
        _fork(serve, group, warm_up)
        listeners.pop(group).close()  # so that no client waits for it, should it die

    from dcrf_bench.workflow.warm import libraries

    load(libraries.for_every_rule)
    serve_in_a_fork("tables", libraries.for_tables)
    load(libraries.for_networks)
    serve_in_a_fork("audio", libraries.for_audio)
    serve("models", libraries.for_training, systems)


def _serve(listener: socket.socket) -> None:
    gc.freeze()
    gc.enable()
    while True:
        with listener.accept()[0] as client:
            # After an edit of our source the client gets no answer, and runs its job afresh.
            if stamp(_SOURCES) == _AS_IMPORTED:
                _fork(_attend, client, listener)


def _attend(client: socket.socket, listener: socket.socket) -> None:
    """Run a client's job, and tell the client how it ended. If the client ends, so does the job."""
    listener.close()
    outputs = socket.recv_fds(client, 1, 2)[1]
    with client.makefile("rb") as request:
        rule, description, folder, environment = marshal.load(request)
    for descriptor, stream in zip(outputs, (sys.stdout, sys.stderr), strict=True):
        os.dup2(descriptor, stream.fileno())
    # Opened again, since a stream remembers whether it can seek. It is flushed at each line.
    sys.stdout = os.fdopen(sys.stdout.fileno(), "w", 1, sys.stdout.encoding, closefd=False)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    client.sendall(STARTED)
    job = _fork(_run, rule, description, client)
    # With a limit, since the job's own children may keep its sentinel open.
    while job.is_alive() and not wait([client, job.sentinel], timeout=1):
        pass
    if wait([client], timeout=0):  # it has nothing more to say, so it has ended
        job.kill()
    job.join()
    with suppress(OSError):  # a signal is counted as a shell counts it
        client.sendall(bytes([job.exitcode if job.exitcode >= 0 else 128 - job.exitcode]))


def _run(rule: str, description: str, client: socket.socket) -> None:
    """Run the job as a new program would, with its own exit handlers and no others."""
    from dcrf_bench.workflow.running import run_described

    client.close()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    multiprocessing.set_start_method(None, force=True)
    atexit._clear()
    try:
        with as_a_command():
            run_described(rule, description)
    finally:
        atexit._run_exitfuncs()


def _fork(function: Callable[..., None], *arguments: Any) -> Any:
    """Start a process that calls the function, and that cannot outlive this one."""
    parent = os.getpid()

    def call() -> None:
        _die_with(parent)
        function(*arguments)

    process = multiprocessing.get_context("fork").Process(target=call, name="of the job")
    process.start()
    return process


def _die_with(parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # it is gone already
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
