"""A trained system on disk, with its settings. It is read without running pickled code."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from dcrf_bench.errors import InputError
from dcrf_bench.files import FORMAT, is_damaged, write_bytes
from dcrf_bench.models.system import System, build_system
from dcrf_bench.settings.run import RunSettings


def save_tensors(path: Path, content: dict[str, Any]) -> None:
    # In memory first, since torch reports a full disk as an internal error.
    buffer = io.BytesIO()
    torch.save({"format": FORMAT} | content, buffer)
    write_bytes(path, buffer.getvalue())


def load_tensors(path: Path) -> dict[str, Any]:
    if is_damaged(path):  # torch does not look at the checksums
        raise InputError(f"{path} is damaged. Run the study again, to rebuild it")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise InputError(f"{path} holds more than tensors, so it is not loaded") from None
    if content.get("format") != FORMAT:
        raise InputError(f"{path} has format {content.get('format')}; this release reads {FORMAT}")
    return content


def save_weights(weights: dict[str, Tensor], settings: RunSettings, path: Path) -> None:
    """A run that diverged has no weights."""
    described = settings.model_dump_json(exclude={"dataset": {"root", "url"}})
    on_cpu = {name: value.cpu() for name, value in weights.items()}
    save_tensors(path, {"settings": described, "weights": on_cpu})


def stored_settings(path: Path) -> RunSettings:
    return RunSettings.model_validate_json(load_tensors(path)["settings"])


def load_system(path: Path, settings: RunSettings) -> System:
    """The system on the CPU, at the temperature `evaluation.gamma` if that is set."""
    gamma = settings.evaluation.gamma or settings.model.gamma
    model = settings.model.model_copy(update={"gamma": gamma})
    system = build_system(settings.model_copy(update={"model": model}))
    system.load_state_dict(load_tensors(path)["weights"])
    return system.eval()
