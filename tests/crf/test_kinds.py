"""Bands and arcs at sizes that cannot be enumerated, against the same transitions as a matrix."""

import math
import random
from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from dcrf_bench.crf import (
    DCRF,
    Arcs,
    Band,
    best_paths,
    entropy,
    nll,
    soft_score,
    soft_viterbi,
    viterbi,
)
from dcrf_bench.crf.cpu import slots
from dcrf_bench.crf.graph import graph_of


def drawn(seed):
    rng = random.Random(seed)
    torch.manual_seed(seed)
    states, size = rng.choice([1, 2, 15, 16, 17, 48, 90, 131]), rng.choice([1, 1, 30])
    extra = rng.choice([0, 0, min(1, states), min(18, states)])
    weights = size * torch.randn(2 * rng.choice([0, 1, 5, 14, 40, 140]) + 1).double()
    weights[:: rng.choice([3, 1000])] -= rng.choice([0, 500])
    dense = {"rows": torch.randn(extra, states), "columns": torch.randn(states - extra, extra)}
    band = Band(weights, rng.choice([-math.inf, -3.0 * size, 2.0]), **dense)
    scores = size * torch.randn(rng.choice([1, 4, 7]), 9, states).double()
    if seed >= 40:
        moves = rng.choice([1, len(scores)]), rng.choice([1, 8, 8]), len(weights)
        return scores, replace(band, weights=weights + torch.randn(moves))
    if seed % 2:
        return scores, band
    matrix = band.dense(states).masked_fill(
        torch.rand(states, states) < rng.choice([0, 0.9]), -math.inf
    )
    ends = matrix.fill_diagonal_(0.5).isfinite().nonzero().T
    return scores, Arcs(*ends, matrix[tuple(ends)])


@pytest.mark.parametrize("seed", range(56))
def test_equals_the_matrix(backend, seed):
    scores, transitions = drawn(seed)
    leaves = scores.requires_grad_(), transitions.weights.requires_grad_()
    lengths, weights = torch.randint(1, 10, scores.shape[:1]), torch.randn_like(scores)

    def results(kind):
        theta, paths = soft_viterbi(scores, kind, 0.9, lengths), viterbi(scores, kind, lengths)
        totals = nll(scores, kind, paths, lengths) + entropy(scores, kind, 0.9, lengths)
        gradients = torch.autograd.grad((theta * weights).sum() + totals.sum(), leaves)
        return theta, paths, totals, gradients, best_paths(scores, kind, 3, lengths)[1]

    assert_close(
        results(transitions), results(transitions.dense(scores.shape[2])), rtol=1e-8, atol=1e-8
    )


@pytest.mark.parametrize("outside", [-math.inf, -6.0])
@pytest.mark.parametrize("reach", [2, 20])
def test_a_varying_band_whose_vectors_share_their_weights_equals_its_matrices(reach, outside):
    scores = 3 * torch.randn(5, 6, 14 * slots.LANES + 3)
    weights, incoming = torch.randn(5, 5, 2 * reach + 1), torch.randn_like(scores)
    leaves, band = (scores.requires_grad_(), weights.requires_grad_()), Band(weights, outside)

    def results(kind):
        theta, total = soft_viterbi(scores, kind), soft_score(scores, kind).sum()
        gradients = torch.autograd.grad((theta, total), leaves, (incoming, None))
        return theta, viterbi(scores, kind), gradients

    assert_close(results(band), results(band.dense(scores.shape[2])), rtol=1e-4, atol=1e-4)


def test_graphs_of_many_sizes_give_what_each_gives_alone():
    graphs = [drawn(seed)[1] for seed in range(0, 18, 2)]
    sizes = [int(graph.sources.max()) + 1 for graph in graphs]
    scores, lengths = torch.randn(9, 30, max(sizes)).double(), torch.randint(2, 31, (9,)).tolist()
    start = (torch.arange(max(sizes)) < torch.tensor(sizes)[:, None]).log()
    leaves, weights = [graph.weights.requires_grad_() for graph in graphs], torch.randn_like(scores)
    theta = soft_viterbi(scores, graphs, lengths=lengths, start=start)
    gradients = torch.autograd.grad(theta, leaves, weights)
    for item, graph in enumerate(graphs):
        own = slice(item, item + 1), slice(lengths[item]), slice(sizes[item])
        assert_close(theta[own], alone := soft_viterbi(scores[own], graph))
        assert_close(gradients[item], torch.autograd.grad(alone, graph.weights, weights[own])[0])


@pytest.mark.parametrize("states", [1, 3, slots.LANES])
def test_the_shortcut_to_the_best_path_rounds_as_the_general_path_does(states):
    inputs = torch.randint(5, (40, 30, states)) / 10, torch.randint(5, (states, states)) / 10
    lengths = torch.randint(1, 31, (40,))
    assert torch.equal(viterbi(*inputs, lengths), best_paths(*inputs, 1, lengths)[0][0])


def test_a_band_is_indexed_by_the_move():
    band = Band(torch.tensor([-9.0, -9.0, 0.0]), -9.0)
    assert viterbi(torch.zeros(1, 4, 4), band).tolist() == [[0, 1, 2, 3]]


def test_weights_beyond_the_states_play_no_part():
    weights, scores = torch.randn(9), torch.randn(1, 5, 2)
    weights[0] = 1e30
    assert_close(
        soft_viterbi(scores, Band(weights, 1e30)), soft_viterbi(scores, Band(weights[3:6]))
    )


def test_no_arcs_allow_one_frame(backend):
    scores, none = torch.randn(2, 2, 3), Arcs([], [], torch.zeros(0))
    assert_close(soft_viterbi(scores[:, :1], none), scores[:, :1].softmax(2))
    assert_close(best_paths(scores, none, 1, [1, 1])[1][0], scores[:, 0].amax(1))
    with pytest.raises(ValueError, match="item 1 has no legal path"):
        soft_score(scores, none, lengths=[1, 2])


def test_one_frame_takes_no_matrices(backend):
    scores, none = torch.randn(2, 1, 3), torch.zeros(2, 0, 3, 3, requires_grad=True)
    for function in (soft_viterbi, entropy, lambda *inputs: nll(*inputs, torch.zeros(2, 1).long())):
        assert_close(result := function(scores, none), function(scores, torch.zeros(3, 3)))
        result.sum().backward()
    assert_close(best_paths(scores, none, 3)[1].T, scores[:, 0].sort(descending=True).values)


def test_arcs_that_are_edited_in_place_are_read_again():
    arcs, scores = Arcs(torch.tensor([0]), torch.tensor([1]), torch.zeros(1)), torch.zeros(1, 2, 3)
    assert viterbi(scores, arcs).tolist() == [[0, 1]]
    arcs.targets.numpy()[0] = 2
    assert viterbi(scores, arcs).tolist() == [[0, 2]]


def test_each_matrix_may_have_a_large_offset(backend):
    scores, matrices = torch.randn(2, 5, 3), torch.randint(4, (2, 4, 3, 3)).float()
    shifted = matrices + 1e6 * torch.randint(-3, 4, (2, 4, 1, 1))
    assert_close(soft_viterbi(scores, shifted), soft_viterbi(scores, matrices))


def test_a_large_number_as_a_mask_leaves_the_entropys_gradient_right(backend):
    scores, transitions = torch.randn(2, 6, 4), torch.randn(4, 4)

    def gradients(low):
        leaves = scores.clone().requires_grad_(), transitions.clone().requires_grad_()
        masked = (each.index_fill(-1, torch.tensor(1), low) for each in leaves)
        return torch.autograd.grad(entropy(*masked).sum(), leaves)

    assert_close(gradients(torch.finfo(torch.float32).min), gradients(-math.inf))


@pytest.mark.parametrize("outside", [-math.inf, -4.0])
def test_memory_follows_the_arcs(backend, outside):
    """As a matrix these transitions would take 90 GB."""
    states = 150_000
    scores, rest = torch.zeros(1, 2, states, requires_grad=True), torch.zeros(1, states)
    band = Band(torch.zeros(3), outside, rows=rest, columns=rest.T[1:])
    listed, others = 5 * states - 6, (states - 2) * (states - 3)
    total = soft_score(scores, band)
    assert total.item() == pytest.approx(math.log(listed + others * math.exp(outside)))
    assert torch.autograd.grad(total, scores)[0].sum().item() == pytest.approx(2, rel=1e-4)
    assert best_paths(scores, band, 2)[1].tolist() == [[0], [0]]


def test_a_band_and_a_rest_as_arcs_fill_their_slots():
    full = Band(torch.zeros(49), rows=torch.zeros(1, 300), columns=torch.zeros(299, 1)).dense(300)
    arcs = full.isfinite().nonzero().T.contiguous()
    packed, _ = slots.packed(graph_of(torch.zeros(arcs.shape[1]), arcs, 0, 300))
    assert len(packed.scattered) <= slots.LANES
    assert len(packed.reads) * slots.LANES < 2 * arcs.shape[1]


def fixed(*shape):
    """Draw numbers for a parameter, which is made before any test is seeded."""
    return torch.randn(shape, generator=torch.Generator().manual_seed(1)) / 4


@pytest.mark.parametrize(
    ("initial", "learned"),
    [
        (Band(fixed(3)), {"weight"}),
        (Band(fixed(3), torch.tensor(-1.0)), {"weight", "outside"}),
        (
            Band(torch.ones(1), -2, rows=torch.ones(1, 4), columns=torch.ones(3, 1)),
            {"weight", "rows", "columns"},
        ),
        (Arcs([0, 1, 1, 3], [1, 0, 1, 3], fixed(4)), {"weight"}),
        ([Arcs([0], [0], fixed(1)), Arcs([1, 1, 2], [1, 2, 1], fixed(3))], {"weight"}),
        (Band(fixed(2, 4, 3)), {"weight"}),
        (fixed(1, 4, 4, 4), {"weight"}),
    ],
)
def test_the_module_owns_each_kind(initial, learned):
    layer, scores = DCRF(4, gamma=0.5, initial=initial), torch.randn(2, 5, 4)
    assert dict(layer.named_parameters()).keys() == learned
    assert not list(DCRF(4, initial=initial, learnable=False).parameters())
    assert_close(layer(scores), soft_viterbi(scores, initial, 0.5))
    assert_close(layer.entropy(scores), entropy(scores, initial, 0.5))
    assert_close(layer.best_paths(scores, 2), best_paths(scores, initial, 2))
    assert_close(layer.stream(lag=4).push(scores), layer(scores)[:, :1].detach())
    drawn = [layer.sample(scores, 9, generator=torch.Generator().manual_seed(n)) for n in (1, 1, 2)]
    assert torch.equal(drawn[0], drawn[1])
    assert not torch.equal(drawn[0], drawn[2])

    optimizer = torch.optim.AdamW(layer.parameters(), weight_decay=0.1)
    layer.nll(scores, drawn[0][0]).sum().backward()
    optimizer.step()
    loaded = DCRF(4, gamma=0.5, initial=initial)
    assert not torch.equal(loaded(scores), layer(scores))
    loaded.load_state_dict(layer.state_dict())
    assert_close(loaded.double()(scores).float(), layer(scores))
