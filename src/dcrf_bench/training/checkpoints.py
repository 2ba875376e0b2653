"""Checkpoints, from which a killed run goes on to the numbers of an unbroken one."""

import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dcrf_bench.common.files import is_damaged
from dcrf_bench.training.progress import Progress, TrainingRun
from dcrf_bench.training.tensor_files import load_tensors, save_tensors


def save(run: TrainingRun, system: nn.Module, progress: Progress, **more: Any) -> None:
    """Store all that training has changed so far, and `more`, such as an optimiser's state."""
    state = {
        "system": system.state_dict(),
        "progress": vars(progress),
        "generators": {name: _state_of(each) for name, each in _generators(system)},
        "attributes": {
            name: {key: value for key, value in vars(module).items() if _is_number(value)}
            for name, module in _users_modules(system)
        },
    }
    save_tensors(run.checkpoint, state | more)


def resume(run: TrainingRun, system: nn.Module) -> tuple[Progress, dict[str, Any]]:
    """Bring the system to its checkpoint, if it has one. Return its progress and all else stored.

    Loading may replace the system's modules, so an optimiser must be made after this call.
    """
    if not run.checkpoint.exists():
        return Progress(), {}
    # A checkpoint of an earlier release lacks the random generators.
    if is_damaged(run.checkpoint) or "generators" not in (saved := load_tensors(run.checkpoint)):
        print(f"{run.checkpoint} is damaged or old, so this run starts again.", file=sys.stderr)
        return Progress(), {}
    system.load_state_dict(saved["system"])
    system.to(run.device)
    for name, module in _users_modules(system):
        for key, value in saved["attributes"].get(name, {}).items():
            vars(module)[key] = value.to(run.device) if isinstance(value, Tensor) else value
    for name, generator in _generators(system):
        if name in saved["generators"]:
            _set_state(generator, saved["generators"][name])
    print(f"Resuming from the checkpoint of epoch {saved['progress']['epoch']}.")
    return Progress(**saved["progress"]), saved


def _users_modules(system: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """Yield the modules that may keep state outside their state dict: those of a user's code."""
    for name, module in system.named_modules():
        if type(module).__module__.partition(".")[0] not in ("torch", "dcrf_bench"):
            yield name, module


def _is_number(value: object) -> bool:
    return type(value) in (bool, int, float, Tensor)


def _generators(system: nn.Module) -> Iterator[tuple[str, Any]]:
    """Yield the global generators, and those that a user's modules or their files hold.

    torch's own global one is left out, since each epoch seeds it.
    """
    yield from (("random", random), ("numpy", np.random))
    kinds = random.Random, np.random.RandomState, np.random.Generator, torch.Generator
    for name, module in _users_modules(system):
        of_file = getattr(type(module).forward, "__globals__", {})
        for key, value in (of_file | vars(module)).items():
            for place, item in enumerate(value if type(value) in (list, tuple) else [value]):
                if isinstance(item, kinds) and not isinstance(item, random.SystemRandom):
                    yield f"{name}.{key}.{place}", item


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return _without_arrays(generator.bit_generator.state)
    if isinstance(generator, torch.Generator):
        return generator.get_state()
    if hasattr(generator, "getstate"):
        return generator.getstate()
    return _without_arrays(generator.get_state(legacy=False))


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "setstate"):
        generator.setstate(state)
    else:
        generator.set_state(state)


def _without_arrays(state: Any) -> Any:
    """Return a NumPy generator's state in plain types, which load without running code."""
    if isinstance(state, dict):
        return {key: _without_arrays(value) for key, value in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state
