"""Tracking goes to the local store, or to a lab's server. This module loads no MLflow."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from dcrf_bench.common.digests import digest
from dcrf_bench.common.files import file_checksum

MARKER = ".tracked"
_LOGIN = re.compile(r"(?<=://).*@")


def server_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def shown(uri: str) -> str:
    """Return the address without a login or a query, which may hold a password."""
    return _LOGIN.sub("", uri).partition("?")[0]


def redacted(text: str) -> str:
    """Take the credentials out of an error, which may quote the address or a server's reply."""
    uri = server_uri() or ""
    secrets = [os.environ.get(f"MLFLOW_TRACKING_{name}", "") for name in ("PASSWORD", "TOKEN")]
    secrets.append(uri.partition("?")[2])
    if login := _LOGIN.search(uri):
        secrets += [login[0][:-1], login[0][:-1].partition(":")[2]]
    forms = {form for secret in secrets for form in (secret, unquote(secret), quote(secret))}
    for secret in sorted(filter(None, forms), key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


def destination_of(folder: Path) -> str:
    """Return what a study's marker holds once its tracking is up to date."""
    uri, experiment = server_uri(), os.environ.get("MLFLOW_EXPERIMENT_NAME")
    where = (shown(uri), experiment) if uri else folder.resolve()
    return digest(where, file_checksum(folder / "study.json"))


def is_behind(folder: Path) -> bool:
    """Say whether MLflow lags, as after new results, an outage, a move or a change of server."""
    marker, lost = folder / MARKER, not server_uri() and not (folder.parent / "mlflow.db").exists()
    return lost or not marker.exists() or marker.read_bytes() != destination_of(folder).encode()
