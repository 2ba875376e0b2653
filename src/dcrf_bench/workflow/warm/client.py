"""Run a job in a fork of a warm process, or afresh if there is none.

Each job starts this as a script, so it imports nothing but a little of the standard library.
"""

import marshal
import os
import signal
import socket
import sys

VARIABLE = "DCRF_WARM_FOLDER"
# The rules that each warm process serves.
GROUPS = {
    "tables": ("propose", "collect", "report", "overview", "track", "divergence"),
    "audio": ("check", "manifest", "features", "alter", "illustrate"),
    "models": ("train", "evaluate", "cost", "toy"),
}
# So that no number depends on the cores that a job was given.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
STARTED = b"+"


def run_in_a_fork(rule: str, description: str) -> int | None:
    """Return the job's exit status, or None if no warm process took it."""
    group = next((name for name, rules in GROUPS.items() if rule in rules), None)
    if group is None or VARIABLE not in os.environ:
        return None
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(f"{os.environ[VARIABLE]}/{group}")
            socket.send_fds(server, [STARTED], [sys.stdout.fileno(), sys.stderr.fileno()])
            folder = os.getcwd()  # noqa: PTH109 (pathlib is slow to import)
            server.sendall(marshal.dumps((rule, description, folder, dict(os.environ))))
            if server.recv(1) != STARTED:
                return None
        except OSError:
            return None
        status = server.recv(1)
    return status[0] if status else 128 + signal.SIGKILL


if __name__ == "__main__":
    os.environ.update(ONE_THREAD)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the job ends when this process does
    if (status := run_in_a_fork(*sys.argv[1:])) is not None:
        sys.exit(status)
    # Without -P, a file in the study folder could hide a library from jobs and not from `check`.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "dcrf_bench", "job", *sys.argv[1:]])
