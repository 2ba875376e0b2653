"""Training in bfloat16."""

import pytest
import torch

from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.training.system import build_system


def gradients(task, quick):
    torch.manual_seed(0)
    changes = {"training.bfloat16": quick, "model.temporal": "none"}
    system = build_system(changed(task_named(task).defaults, changes))
    if task == "melody":  # this layer starts at 0, and would hide those before it
        torch.nn.init.normal_(system.front_end.phrases.up.weight, std=0.1)
    system.loss(system.made_up_batch(80)).backward()
    return [each.grad.flatten() for each in system.parameters()]


@pytest.mark.parametrize("task", ["melody", "speech"])
def test_each_gradient_is_near_that_of_float32(task):
    """oneDNN once gave wrong ones for a layer of 24 units."""
    quick, exact = gradients(task, True), gradients(task, False)
    assert not torch.equal(torch.cat(quick), torch.cat(exact))
    for one, other in zip(quick, exact, strict=True):
        assert torch.cosine_similarity(one, other, dim=0, eps=1e-20) > 0.9
