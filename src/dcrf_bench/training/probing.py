"""Trying a user's model on made-up input, before any training, in any task and role."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.run import BaseRunSettings
from dcrf_bench.temporal.checked import CheckedModule
from dcrf_bench.temporal.methods import TRAINING_HOOKS, misfit, near_misses
from dcrf_bench.temporal.own_files import explained
from dcrf_bench.temporal.stage import TemporalStage
from dcrf_bench.training.fitting import seed_everything, take_step
from dcrf_bench.training.optimizers import TorchSchedule, make_optimizer, transition_weights
from dcrf_bench.training.system import System, build_system

FRAMES, SONG_FRAMES = 100, 3001  # a short segment, and a minute
_FOR_TRAINING = ("loss", *TRAINING_HOOKS)


class Probed(NamedTuple):
    parameters: int
    methods: list[str]  # those of its own that are called, beside forward
    # How it is trained or decoded, where that is not the plain way. These enter its runs' ids.
    traits: list[str]
    remarks: list[str]


def probe(settings: BaseRunSettings) -> Probed:
    """Try the one model of the user's that these settings use. Raise an error that explains."""
    (own,), row = settings.own_models.values(), settings.system
    system, batch, model = _built(settings, seed=0)
    one, two, three, song = (_made_up(model, size) for size in (*[FRAMES] * 3, SONG_FRAMES))
    pair = torch.cat([one, two])
    with explained(own):
        if isinstance(model, TemporalStage) and (fault := misfit(model.module, model.hooks)):
            raise model.fault(fault)
        # A temporal module need have no weights, since it passes the gradient to the front end.
        trained = model.train(row.learns)(pair.clone().requires_grad_(own.role == "temporal") * 1)
        if trained.requires_grad and row.learns:
            trained.sum().backward()
        with torch.no_grad():
            tried = (pair, pair, torch.cat([one, three]), torch.cat([two, one]), song)
            *outputs, of_song = map(model.eval(), tried)
            if isinstance(model, TemporalStage):
                model.path(pair, None)
        fault = _wrong_values(model, trained, of_song) or _dependence(*outputs)
        if fault := fault or _unregistered_layers(model.module):
            raise model.fault(fault)
        if row.learns and not trained.requires_grad and not system.own_method("loss"):
            raise model.fault(
                "no gradient passes through forward, so it cannot learn"
                + ". If it is only to be tested, set `frozen: true`" * (own.role != "front_end")
            )
        if not row.seeded and not _same(outputs[0], _built(settings, seed=1)[2].eval()(pair)):
            raise model.fault(
                "it is frozen, but its output depends on the seed. Load its weights, "
                "or set `every_seed: true` to test it untrained"
            )
        if not isinstance(model, TemporalStage):
            return Probed(system.size(), [], [], [])
        found = _describe(system.eval(), model, row.learns)
        if row.learns and any(map(system.own_method, _FOR_TRAINING)):
            _try_a_step(system.train(), settings, batch)
    return found


def _built(settings: BaseRunSettings, seed: int) -> tuple[System, Any, CheckedModule]:
    """Return the system, a made-up batch for it, and the user's model in it."""
    seed_everything(seed)
    system = build_system(settings)
    batch = system.made_up_batch(FRAMES)
    models = (each for each in system.modules() if isinstance(each, CheckedModule) and each.own)
    return system, batch, next(models)


def _made_up(model: CheckedModule, frames: int) -> Tensor:
    if model.hop is None:
        return torch.rand(1, frames, model.inputs)
    samples = torch.arange(frames * model.hop - 1)[None]
    return 0.1 * (samples * (0.1 + 0.05 * torch.rand(()))).sin() + 1e-3 * torch.randn(samples.shape)


def _same(one: Tensor, other: Tensor) -> bool:
    return torch.allclose(one, other, rtol=1e-3, atol=1e-5)


def _wrong_values(model: CheckedModule, *outputs: Tensor) -> str | None:
    for output in (each.detach() for each in outputs):
        sums = output.sum(dim=-1)
        if not isinstance(model, TemporalStage):
            if not sums.isfinite().all():
                return "forward must return finite scores"
        elif not ((output >= 0).all() and ((sums - 1).abs() < 1e-3).all()):
            return (
                f"forward must return probabilities, but its values start at {output.min():.3g} "
                f"and a frame's sum to {sums.flatten()[0]:.3g}. End it with .softmax(dim=-1)"
            )
    return None


def _dependence(first: Tensor, again: Tensor, beside_other: Tensor, swapped: Tensor) -> str | None:
    if not _same(first, again):
        return "two calls in eval mode differ. Does F.dropout lack training=self.training?"
    if not (_same(first[0], beside_other[0]) and _same(first[0], swapped[1])):
        return "a sequence's output depends on the rest of the batch. Is batch_first=True missing?"
    return None


def _unregistered_layers(top: nn.Module) -> str | None:
    known = set(top.modules())
    for name, value in ((name, value) for each in known for name, value in vars(each).items()):
        items = value.values() if isinstance(value, dict) else value
        if isinstance(value, list | tuple | dict) and any(
            isinstance(item, nn.Module) and item not in known for item in items
        ):
            return f"the layers in {name} would never be trained. Keep them in an nn.ModuleList"
    return None


def _try_a_step(system: System, settings: BaseRunSettings, batch: Any) -> None:
    optimizer, schedule = make_optimizer(system, settings.training), None
    if make := system.own_method("make_schedule"):
        schedule = TorchSchedule(optimizer, settings, make, steps=100 * settings.training.epochs)
    if not math.isfinite(loss := take_step(system, optimizer, batch, None)):
        raise InputError(f"loss is {loss} on made-up input with rests")
    if schedule:
        schedule.after_step()
        schedule.after_epoch()


def _describe(system: System, stage: TemporalStage, learns: bool) -> Probed:
    module, hooks = stage.module, stage.hooks
    usable = [name for name in hooks if learns or name not in _FOR_TRAINING]
    called = [name for name in usable if stage.methods[name]]
    traits, remarks = list(called), system.remarks()
    if ignored := near_misses(module, hooks, called):
        remarks.append(
            f"nothing calls its {', '.join(ignored)}. The harness calls only "
            f"{', '.join(['forward', *usable])}; see docs/models.md"
        )
    for name in usable:
        if hasattr(module, name) and name not in (*called, *ignored):
            remarks.append(
                f"its {name} is taken for a helper. To be called, it must be a method that takes "
                f"{hooks[name].describe()}"
            )
    # In runs of format 1, all weights of a module with this attribute learned at the fast rate.
    named = (each for each in module.modules() if hasattr(each, "transitions"))
    slower = {w for each in named for w in each.parameters()} - transition_weights(module).keys()
    if learns and any(weight.requires_grad for weight in slower):
        traits.append("ordinary rate")
        remarks.append(
            "it has `transitions`, but only a DCRF's scores learn at training.transition_lr_factor "
            "times the rate"
        )
    return Probed(system.size(), called, traits, remarks)
