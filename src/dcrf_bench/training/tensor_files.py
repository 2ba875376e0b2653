"""Tensors on disk. They are read without running pickled code."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch

from dcrf_bench.common.errors import DamagedFile, InputError
from dcrf_bench.common.files import is_damaged, write_bytes

# Of weights and checkpoints. A change needs a migration, and a stored study in tests/stored.
WEIGHTS_FORMAT = 3


def save_tensors(path: Path, content: dict[str, Any]) -> None:
    # In memory first, since torch reports a full disk as an internal error.
    buffer = io.BytesIO()
    torch.save({"format": WEIGHTS_FORMAT} | content, buffer)
    write_bytes(path, buffer.getvalue())


def load_tensors(path: Path) -> dict[str, Any]:
    if is_damaged(path):  # torch does not look at the checksums
        raise DamagedFile(path)
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(f"{path} holds more than tensors, so it is not loaded") from None
    if (found := content.get("format")) not in range(1, WEIGHTS_FORMAT + 1):
        raise InputError(f"{path} has format {found}; this release reads up to {WEIGHTS_FORMAT}")
    return content
