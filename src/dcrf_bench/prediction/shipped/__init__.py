"""The models that come with the package. Each has a card beside its weights."""

import json
from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open

from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.training.system import build_system

FOLDER = Path(__file__).parent
MODELS = "melody", "ensemble"


@cache
def shipped_model(task: str) -> NetworkTracker:
    with safe_open(FOLDER / f"{task}.safetensors", "pt") as file:
        model = json.loads(file.metadata()["model"])
        settings = task_named(task).settings.model_validate({"model": model})
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
            system = build_system(settings)
        system.load_state_dict(file.get_tensors())
    return system.eval()
