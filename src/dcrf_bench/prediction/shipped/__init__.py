"""The models that come with the package. Each has a card beside its weights."""

from functools import cache
from pathlib import Path

import torch
from safetensors import safe_open

from dcrf_bench.tasks.f0.ensemble.models import VoiceCrf
from dcrf_bench.tasks.f0.melody.models import LeadCrf
from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.settings import F0Settings, TrackerSettings

FOLDER = Path(__file__).parent
MODELS = {"melody": LeadCrf, "ensemble": VoiceCrf}


@cache
def shipped_model(task: str) -> NetworkTracker:
    with safe_open(FOLDER / f"{task}.safetensors", "pt") as file:
        model = TrackerSettings.model_validate_json(file.metadata()["model"])
        # Not the task's whole settings, which would load all its systems and their libraries.
        settings = F0Settings.model_construct(model=model)
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
            system = MODELS[task](settings)
        system.load_state_dict(file.get_tensors())
    return system.eval()
