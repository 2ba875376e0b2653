"""A trained system on disk, with just the settings that rebuild it and its features."""

import re
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor

from dcrf_bench.results.format1.contents import weights_settings
from dcrf_bench.settings.keys import changed, model_settings
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.training.system import build_system
from dcrf_bench.training.tensor_files import load_tensors, save_tensors

R = TypeVar("R", bound=BaseRunSettings)
# Before format 3 each task had its own names for a front end and a module.
_RENAMED = {
    r"scorer\.": "front_end.",
    r"(?=first\.|lower\.)": "front_end.",
    r"(guest|wrapper)\.": "temporal.",
    r"(temporal|moves|crf)\.weight$": "temporal.module.layer.weight",
    r"(temporal\.)?(?=lstm\.|switch$)|temporal\.(?=output\.)": "temporal.module.",
    r"correction\.": "temporal.module.output.",
}
# What the trackers were before these settings came, and so are in a file that lacks them.
_BEFORE = {"phrase_units": 0, "onsets": False, "singers": False, "by_height": False}


def save_weights(weights: dict[str, Tensor], settings: BaseRunSettings, path: Path) -> None:
    """Store a run's weights, of which one that diverged has none."""
    content = {
        "task": settings.task_name,
        "settings": model_settings(settings),
        "models": {name: own.model_dump() for name, own in settings.own_models.items()},
        "weights": {name: value.cpu() for name, value in weights.items()},
    }
    save_tensors(path, content)


def stored_settings(path: Path, kind: type[R]) -> R:
    """Return the settings that the file holds, with all others at their defaults."""
    content = load_tensors(path)
    if content["format"] == 1:
        content = weights_settings(content["settings"], kind)
    values, own = content["settings"], content.get("own_model")
    of_model = type(kind.model_fields["model"].default).model_fields
    values = {f"model.{key}": _BEFORE[key] for key in _BEFORE if key in of_model} | values
    models = {values["model.temporal"]: own} if own else content.get("models", {})
    return changed(kind.model_validate({"models": models}), values)


def load_weights(path: Path) -> dict[str, Tensor]:
    """Return the state dict of a file of any format, under today's names."""
    content = load_tensors(path)
    weights = content["weights"]
    if content["format"] < 3:
        if "gaussians.weights" in weights:
            weights["gaussians.log_weights"] = weights.pop("gaussians.weights").log()
        for old, new in _RENAMED.items():
            weights = {re.sub(f"^(?:{old})", new, name): each for name, each in weights.items()}
    return weights


def load_system(path: Path, settings: BaseRunSettings) -> Any:
    """Return the trained system on the CPU, ready to be tested."""
    system = build_system(settings)
    system.load_state_dict(load_weights(path))
    return system.eval()
