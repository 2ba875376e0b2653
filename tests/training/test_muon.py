import copy

import torch

from dcrf_bench.training.optimizers import Muon


def test_a_layer_moves_as_under_torchs_muon_and_its_bias_as_under_adam():
    torch.manual_seed(0)
    ours, inputs = torch.nn.Linear(40, 24), torch.randn(64, 40)
    theirs, start = copy.deepcopy(ours), ours.weight.detach().clone()
    options = {"lr": 0.01, "weight_decay": 0.05, "adjust_lr_fn": "match_rms_adamw"}
    peers = torch.optim.Muon([theirs.weight], **options), torch.optim.Adam([theirs.bias], lr=0.01)
    for layer, optimizers in ((ours, [Muon(ours.parameters(), lr=0.01)]), (theirs, peers)):
        for step in range(4):
            layer.zero_grad()
            (layer(inputs) * inputs.roll(step, 1)[:, :24]).sum().backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.load_state_dict(optimizer.state_dict())  # as a resumed run does
    # torch's works in bfloat16.
    assert (ours.weight - theirs.weight).norm() < 0.05 * (theirs.weight - start).norm()
    torch.testing.assert_close(ours.bias, theirs.bias)
