"""Each built-in module, on the states of each kind of task."""

import itertools

import pytest
import torch

from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.temporal.catalogue import MODULES
from dcrf_bench.temporal.chain import ChainBatch
from dcrf_bench.temporal.stage import States, TemporalStage
from dcrf_bench.temporal.tcn import Tcn
from dcrf_bench.temporal.transformer import Layer

STATES = {
    "louder_voice": States(4),
    "melody": States(4, last_is_rest=True),
    "speech": States(4, states_are_ordered=False),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def stage(task, temporal, trained=True, **model):
    changes = {f"model.{key}": value for key, value in (model | {"temporal": temporal}).items()}
    built = TemporalStage(changed(task_named(task).defaults, changes), STATES[task], ("states",))
    for weight in built.parameters() if trained else []:
        weight.data += 0.3 * torch.randn_like(weight)
    return built


class Labels:
    """Frame 0 is in state 1, frame 1 has no label, and frame 2 is in state 2 or 3."""

    def allowed(self):
        return torch.tensor([[[0, 1, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1]]]).bool()

    def cross_entropy(self, probabilities):
        return -probabilities[0, 0, 1].log()


def weights_of_paths(scores, transitions):
    paths = torch.tensor(list(itertools.product(range(4), repeat=scores.shape[1])))
    totals = scores[0, range(scores.shape[1]), paths].sum(1)
    return paths, (totals + transitions[paths[:, :-1], paths[:, 1:]].sum(1)).softmax(0)


@pytest.mark.parametrize(("task", "temporal"), list(itertools.product(STATES, MODULES)))
def test_a_module_gives_probabilities_and_ignores_padding(task, temporal):
    module, scores = stage(task, temporal), torch.randn(2, 9, 4)
    padded = module(scores, torch.tensor([4, 9]))
    torch.testing.assert_close(padded[0, :4], module(scores[:1, :4])[0])
    torch.testing.assert_close(padded[1].sum(dim=-1), torch.ones(9))
    assert module(scores[:, :1]).shape == (2, 1, 4)


@pytest.mark.parametrize("temporal", ["bilstm", "tcn", "transformer", "dcrf"])
def test_a_module_starts_as_no_module_and_learns(temporal):
    module, scores = stage("speech", temporal, trained=False), torch.randn(2, 9, 4)
    torch.testing.assert_close(module(scores), scores.softmax(dim=-1))
    module(scores)[0, 3, 1].backward()
    assert any(weight.grad.any() for weight in module.parameters())


@pytest.mark.parametrize("frames", [1, 3, 7, 12])
def test_attention_in_blocks_equals_masked_attention(frames):
    layer, (queries, keys, values) = Layer(8, reach=3), torch.randn(3, 2, 4, frames, 2)
    torch.nn.init.normal_(layer.by_distance)
    distance = torch.arange(frames) - torch.arange(frames)[:, None]
    logits = queries @ keys.mT / 2**0.5 + layer.by_distance[:, (distance + 3).clamp(0, 6)]
    expected = logits.masked_fill(distance.abs() > 3, -torch.inf).softmax(dim=-1) @ values
    found = layer.attend(queries, keys, values)
    torch.testing.assert_close(found, expected)
    assert torch.autograd.grad(found.square().sum(), layer.by_distance)[0].isfinite().all()


def test_a_tcn_sees_as_far_as_its_setting_says():
    module, scores = Tcn(4, units=8, layers=3), torch.randn(1, 30, 4, requires_grad=True)
    torch.nn.init.normal_(module.output[1].weight)
    module(scores)[0, 15, 0].backward()
    assert scores.grad[0].any(dim=1).nonzero()[[0, -1], 0].tolist() == [15 - 7, 15 + 7]


@pytest.mark.parametrize("temporal", ["dcrf", "none"])
def test_the_likelihood_equals_enumeration(temporal):
    module, scores = stage("melody", temporal, objective="likelihood"), torch.randn(1, 3, 4)
    moves = module.chain(scores, None).transitions if temporal == "dcrf" else torch.zeros(4, 4)
    paths, weights = weights_of_paths(scores, moves)
    fitting = weights[(paths[:, 0] == 1) & (paths[:, 2] >= 2)].sum()
    torch.testing.assert_close(module.loss(scores, None, Labels()), -fitting.log() / 2)


def test_what_each_objective_teaches_the_front_end_and_the_module():
    module, scores = stage("melody", "dcrf"), torch.randn(1, 3, 4, requires_grad=True)

    def gradients(objective):
        module.objective = objective
        loss = module.loss(scores, None, Labels())
        return torch.autograd.grad(loss, [scores, module.module.layer.weight])

    (alone,) = torch.autograd.grad(Labels().cross_entropy(scores.softmax(dim=-1)), scores)
    through, of_module = gradients("output")
    assert through[0, 1].any() and not alone[0, 1].any()
    torch.testing.assert_close(gradients("scores"), (alone, of_module))
    torch.testing.assert_close(gradients("both"), (alone + through, of_module))


@pytest.mark.parametrize(
    ("task", "moves", "bonus"),
    [
        ("louder_voice", [[0, 1, 2, 3], [1, 0, 1, 2], [2, 1, 0, 1], [3, 2, 1, 0]], 0),
        ("melody", [[0, 0.5, 1, 3], [0.5, 0, 0.5, 3], [1, 0.5, 0, 3], [3, 3, 3, 0]], 1),
        ("speech", (6 - 6 * torch.eye(4)).tolist(), 0),
    ],
)
def test_viterbi_after_any_module_takes_the_hand_set_costs(task, moves, bonus):
    module = stage(task, "tcn", decoder="viterbi")
    for scores in 4 * torch.randn(8, 1, 5, 4):
        logs = module(scores).log() + bonus * torch.tensor([1, 1, 1, 0])
        paths, weights = weights_of_paths(logs, -torch.tensor(moves).float())
        assert module.path(scores, None)[0].tolist() == paths[weights.argmax()].tolist()


def test_both_scales_multiply_the_transitions():
    plain, scores = stage("melody", "dcrf"), torch.randn(1, 3, 4)
    scaled = stage("melody", "dcrf", transition_scale=2, decoding_scale=1.5)
    scaled.load_state_dict(plain.state_dict())
    paths, weights = weights_of_paths(scores, 3 * plain.chain(scores, None).transitions)
    torch.testing.assert_close(scaled(scores)[0, 1, 2], weights[paths[:, 1] == 2].sum())


@pytest.mark.parametrize("task", STATES)
def test_a_band_that_follows_starts_as_the_fixed_one_and_then_differs_by_frame(task):
    fixed, scores = stage(task, "dcrf_tuned", transition_scale=2), torch.randn(2, 9, 4)
    module = stage(task, "dcrf_tuned", trained=False, band_follows=True, transition_scale=2)
    module.load_state_dict(fixed.state_dict(), strict=False)
    torch.testing.assert_close(module(scores), fixed(scores))
    module(scores)[0, 3, 1].backward()
    last = module.module.follower[-1].weight
    last.data += last.grad.sign()
    moves = module.chain(scores, None).transitions
    moves = moves if task == "speech" else moves.dense(4)
    assert moves[0, :, 1, 1].unique().numel() == 8
    padded = module(scores, torch.tensor([4, 9]))
    torch.testing.assert_close(padded[0, :4], module(scores[:1, :4])[0])
    torch.testing.assert_close(module(scores[:, :1]), scores[:, :1].softmax(dim=-1))


def test_three_decoders_by_hand():
    # The paths 00, 11 and 12 have the probabilities 0.4, 0.35 and 0.25.
    moves = torch.tensor([[0.4, 0, 0], [0, 0.35, 0.125], [0, 0, 0]]).log()
    chain = ChainBatch(torch.tensor([[[1.0, 1, 1], [1, 1, 2]]]).log(), moves)
    found = [chain.decode(decoder)[0].tolist() for decoder in ("frame", "marginals", "viterbi")]
    assert found == [[0, 2], [1, 0], [0, 0]]  # the first frame's tie goes to the lowest state
