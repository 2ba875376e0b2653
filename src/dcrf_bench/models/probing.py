"""Trying a user's model on made-up spectra, before any training."""

import torch

from dcrf_bench.errors import InputError
from dcrf_bench.models.own import Guest, build, explained
from dcrf_bench.settings.run import RunSettings

SHAPES = ((2, 100), (1, 77))  # batch and frames: test songs come in any length


def probe(settings: RunSettings) -> int:
    """Raises an explained error, or returns the number of parameters."""
    model = settings.models[settings.model.temporal]
    torch.manual_seed(0)
    system = build(settings)
    (guest,) = (module for module in system.modules() if isinstance(module, Guest))
    outputs = []
    guest.register_forward_hook(lambda module, inputs, output: outputs.append(output))
    with explained(model):
        for training, shape in zip((True, False), SHAPES, strict=True):
            classes = system.train(training)(torch.rand(*shape, settings.features.bins))
            if training and classes.requires_grad:
                classes.sum().backward()
    for output in outputs:
        if not ((output >= 0) & (output <= 1.001)).all():
            raise InputError(
                f"{model.source}: forward must return probabilities, but gave values from "
                f"{output.min():.3g} to {output.max():.3g}. End it with .softmax(dim=-1)"
            )
    if not outputs[0].requires_grad:
        raise InputError(f"{model.source}: no gradient passes through forward, so it cannot learn")
    return system.size()
