"""A trained system on disk: a plain state dict, read without running pickled code."""

from pathlib import Path

import torch

from dcrf_bench.files import replacing
from dcrf_bench.models.system import System, build_system
from dcrf_bench.settings.run import RunSettings


def save_system(system: System, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save({name: value.cpu() for name, value in system.state_dict().items()}, file)


def load_system(path: Path, settings: RunSettings) -> System:
    """The system on the CPU, at the temperature `evaluation.gamma` if that is set."""
    gamma = settings.evaluation.gamma or settings.model.gamma
    model = settings.model.model_copy(update={"gamma": gamma})
    system = build_system(settings.model_copy(update={"model": model}))
    system.load_state_dict(torch.load(path, weights_only=True))
    return system.eval()
