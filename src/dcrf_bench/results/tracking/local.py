"""All studies in one results folder share a local MLflow store, and its server."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import is_damaged, replacing
from dcrf_bench.patches import mlflow_store

ARTIFACTS = "mlflow.artifacts"
MOST_SECONDS_WAITED = 600
HOST, LOG = "127.0.0.1", "mlflow.log"


def store_uri(root: Path) -> str:
    return _uri(root / "mlflow.db")


def artifacts_uri(root: Path) -> str:
    return (root / ARTIFACTS).resolve().as_uri()


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Hold the store. The wait has a limit, so that a suspended `dcrf-bench ui` stops no study."""
    try:
        with FileLock(root / ".mlflow.lock", timeout=MOST_SECONDS_WAITED):
            yield
    except Timeout:
        raise InputError(f"another process keeps {root / 'mlflow.db'} locked") from None


def prepare(root: Path) -> None:
    """Create the store, or fit it to where the folder now is."""
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    database = root / "mlflow.db"
    with locked(root):
        if database.exists() and is_damaged(database):
            database.replace(root / "mlflow.db.damaged")
            print(f"{database} is damaged. It is set aside, and made again.", file=sys.stderr)
        if not database.exists():
            _create(database)
        mlflow_store.relocate(database, ARTIFACTS, artifacts_uri(root))


def _uri(database: Path) -> str:
    if "?" in str(database.resolve()):  # MLflow would open another file, named by what is before it
        raise InputError(f"MLflow cannot keep its store in a path with a ?: {database.resolve()}")
    return f"sqlite:///{database.resolve()}"


def _create(database: Path) -> None:
    """Build the store under another name, since MLflow cannot finish tables that a kill left."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with replacing(database) as scratch:
        SqlAlchemyStore(_uri(scratch), f"{artifacts_uri(database.parent)}/default").engine.dispose()


class UiServer:
    def __init__(self, process: subprocess.Popen[bytes], port: int, log: Path) -> None:
        self.process, self.port, self.log = process, port, log

    def address(self, experiment: str) -> str:
        """Return an experiment's address. Without the query, MLflow opens on its traces."""
        page = f"#/experiments/{experiment}/runs?workflowType=machine_learning"
        return f"http://{HOST}:{self.port}/{page}&{mlflow_store.VIEW_QUERY}"

    def wait_until_it_answers(self) -> None:
        while True:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return
            self.keep_serving(0.2)

    def keep_serving(self, seconds: float) -> None:
        try:
            self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return
        last = self.log.read_text(encoding="utf-8", errors="replace").splitlines()[-5:]
        raise InputError("\n".join([f"MLflow's server has stopped. {self.log} ends:", *last]))


def check_port(port: int) -> None:
    if not 0 < port < 2**16:
        raise InputError(f"--port: expected a number from 1 to 65535 (got {port})")
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(
            f"port {port} cannot be used ({cause}); name another with --port"
        ) from None


@contextmanager
def serving(root: Path, port: int) -> Iterator[UiServer]:
    options = {"--backend-store-uri": store_uri(root), "--host": HOST, "--port": port}
    flags = [f"{name}={value}" for name, value in options.items()]
    # The job runner serves features that we do not use, and starts many processes.
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    environment.pop("MLFLOW_TRACKING_URI", None)
    command = ["-m", "mlflow", "server", *flags, "--workers=1", "--no-serve-artifacts"]
    with (root / LOG).open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, *command], env=environment, stdout=log, stderr=log
        )
    try:
        yield UiServer(process, port, root / LOG)
    finally:
        process.terminate()
        process.wait()
