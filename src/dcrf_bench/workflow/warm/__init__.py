"""Jobs are forked from processes that have already imported the large libraries.

Each job is still a process of its own, which starts from the same state and ends with the job.
So a crash, or whatever a user's model changes, reaches no other job.
"""

import atexit
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from dcrf_bench.workflow.warm import client

# What a rule runs in place of `dcrf-bench job`. Without exec, a shell would report a killed job.
COMMAND = f"exec {shlex.join([sys.executable, '-I', '-S', client.__file__])}"


def start(task: str, systems: Iterable[str]) -> None:
    """Start the warm processes for a study of these systems. They end with the calling thread.

    If they cannot start, each job starts afresh. On macOS it always does: a fork is not safe there.
    """
    if sys.platform != "linux":
        return
    with ExitStack() as sockets, suppress(OSError):  # the folder's name may be too long for one
        folder = tempfile.mkdtemp(prefix="dcrf-bench-")  # which only this user may enter
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        listening = [sockets.enter_context(socket.socket(socket.AF_UNIX)) for _ in client.GROUPS]
        for listener, group in zip(listening, client.GROUPS, strict=True):
            listener.bind(str(Path(folder, group)))
            listener.listen(socket.SOMAXCONN)
        numbers = [listener.fileno() for listener in listening]
        arguments = [str(os.getpid()), ",".join(map(str, numbers)), task, *systems]
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__name__}.server", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=numbers,
            # If a library asks for GPUs as it loads, torch must not start CUDA: no fork could.
            env=os.environ | client.ONE_THREAD | {"PYTORCH_NVML_BASED_CUDA_CHECK": "1"},
        )
        atexit.register(server.kill)
        os.environ[client.VARIABLE] = folder
