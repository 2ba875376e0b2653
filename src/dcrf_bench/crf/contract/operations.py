"""Every operation, on every kind of transitions, equals enumeration."""

import itertools
import math

import torch
from torch import Tensor

from dcrf_bench.crf import (
    Durations,
    Stream,
    best_paths,
    entropy,
    nll,
    sample,
    soft_score,
    soft_viterbi,
    viterbi,
)
from dcrf_bench.crf.contract.cases import DTYPES, TOLERANCE, Choices, assert_near, check
from dcrf_bench.crf.contract.examples import KINDS, LONG, WIDE, Example, Kind, Shape, arcs, matrix
from dcrf_bench.crf.contract.oracle import path_scores

# Only a matrix reaches Triton's interpreter, which is slow.
FEW: Choices = {"kind": [matrix, arcs], "shape": [(2, 3, 4)]}
SHAPES = [LONG, WIDE]


def _assert_same(example: Example, found: Tensor, expected: Tensor, slack: float = 1) -> None:
    """Compare two results in value, and in the gradient to every leaf."""
    tolerance, weights = slack * TOLERANCE[example.scores.dtype], torch.randn_like(found)
    assert found.dtype == example.scores.dtype
    assert_near(found, expected, tolerance)
    ours, theirs = (
        torch.autograd.grad(
            each, example.leaves, weights.to(each), retain_graph=True, materialize_grads=True
        )
        for each in (found, expected)
    )
    for gradient, wanted in zip(ours, theirs, strict=True):
        assert_near(gradient, wanted, tolerance)


def _entropy(totals: Tensor) -> Tensor:
    return -(totals.softmax(0) * totals.log_softmax(0)).sum()


@check(kind=KINDS, shape=SHAPES, dtype=DTYPES, small={**FEW, "dtype": DTYPES[:1]})
def theta_score_and_entropy(kind: Kind, shape: Shape, dtype: torch.dtype) -> None:
    example, gamma = Example.of(kind, shape, dtype), 0.7
    inputs = example.scores, example.transitions, gamma, example.lengths
    _assert_same(
        example, soft_viterbi(*inputs), example.each(lambda p, t: example.theta(p, t / gamma))
    )
    _assert_same(
        example, soft_score(*inputs), example.each(lambda _, t: gamma * (t / gamma).logsumexp(0))
    )
    _assert_same(example, entropy(*inputs), example.each(lambda _, t: _entropy(t / gamma)))


@check(
    every_regime=False,
    kind=KINDS,
    shape=SHAPES,
    size=[25.0, 60.0, 600.0],
    small={**FEW, "size": [60.0]},
)
def states_far_behind_still_count(kind: Kind, shape: Shape, size: float) -> None:
    """Scores and transitions lie near whole multiples of a size, so deep paths often tie."""
    example = Example.of(kind, shape, torch.float32 if size < 100 else torch.float64, steps=size)
    inputs = example.scores, example.transitions, 1.0, example.lengths
    _assert_same(example, soft_viterbi(*inputs), example.each(example.theta), slack=size / 10)
    _assert_same(example, entropy(*inputs), example.each(lambda _, t: _entropy(t)), slack=size / 5)


@check(
    every_regime=False,
    kind=KINDS,
    shape=[WIDE],
    gamma=[1e-6, 1e-200],
    small={**FEW, "gamma": [1e-6]},
)
def one_path_is_left_as_gamma_falls(kind: Kind, shape: Shape, gamma: float) -> None:
    example = Example.of(kind, shape)
    inputs = example.scores, example.transitions
    nats = entropy(*inputs, gamma, example.lengths)
    assert not any(each.any() for each in (nats, *torch.autograd.grad(nats.sum(), example.leaves)))
    best = viterbi(*inputs, example.lengths)
    assert torch.equal(sample(*inputs, 1, gamma, example.lengths)[0], best)
    assert torch.equal(soft_viterbi(*inputs, gamma, example.lengths).argmax(2), best)


@check(kind=KINDS, shape=SHAPES, form=["whole", "partial", "mask"], small=FEW)
def nll_sums_the_paths_that_fit_the_labels(kind: Kind, shape: Shape, form: str) -> None:
    example = Example.of(kind, shape)
    labels = sample(example.scores, example.transitions, 1, 3.0, example.lengths)[0]
    allowed = torch.nn.functional.one_hot(labels, shape[2]).bool()
    if form == "partial":
        hidden = torch.rand(shape[:2]) < 0.5
        labels, allowed = labels.masked_fill(hidden, -100), allowed | hidden[..., None]
    elif form == "mask":
        labels = allowed = allowed | (torch.rand(shape) < 0.4)
    masks = iter(allowed)

    def loss(paths: Tensor, totals: Tensor) -> Tensor:
        return totals.logsumexp(0) - totals[next(masks).gather(1, paths.T).all(0)].logsumexp(0)

    found, expected = (
        nll(example.scores, example.transitions, labels, example.lengths),
        example.each(loss),
    )
    _assert_same(example, found, expected)
    _assert_same_second_derivatives(example, found, expected)


@check(every_regime=False)
def labels_that_no_path_fits_cost_inf_and_leave_the_others_alone() -> None:
    scores, transitions = torch.randn(3, 4, 2, requires_grad=True), torch.eye(2).log()
    allowed = torch.ones(3, 4, 2, dtype=torch.bool)
    allowed[0, 1] = allowed[1, 0, 0] = allowed[1, 3, 1] = allowed[2, 2, 0] = False
    loss = nll(scores, transitions, allowed)
    assert loss[:2].tolist() == [math.inf, math.inf]
    expected = -scores[2].sum(0).log_softmax(0)[1]
    assert_near(loss[2], expected, 1e-5)
    ours, theirs = (torch.autograd.grad(each.sum(), scores)[0] for each in (loss, expected))
    assert_near(ours, theirs, 1e-5)


def _assert_same_second_derivatives(example: Example, found: Tensor, expected: Tensor) -> None:
    """The square makes the incoming gradient depend on the leaves too."""
    ours, theirs = (
        torch.autograd.grad(
            each.square().sum(), example.leaves, create_graph=True, materialize_grads=True
        )
        for each in (found, expected)
    )
    found, expected = (torch.cat([part.flatten() for part in each]) for each in (ours, theirs))
    _assert_same(example, found, expected)


@check(kind=KINDS, shape=SHAPES, dtype=DTYPES, small={**FEW, "dtype": DTYPES[:1]})
def second_derivatives_of_the_soft_score(kind: Kind, shape: Shape, dtype: torch.dtype) -> None:
    example = Example.of(kind, shape, dtype)
    found = soft_score(example.scores, example.transitions, 0.7, example.lengths)
    _assert_same_second_derivatives(
        example, found, example.each(lambda _, t: 0.7 * (t / 0.7).logsumexp(0))
    )


@check(every_regime=False, kind=KINDS, shape=SHAPES, small=FEW)
def the_best_paths_in_order(kind: Kind, shape: Shape) -> None:
    example, count = Example.of(kind, shape, torch.float64), 40
    paths, totals = best_paths(example.scores, example.transitions, count, example.lengths)
    assert torch.equal(viterbi(example.scores, example.transitions, example.lengths), paths[0])
    expected, wanted = [], torch.zeros_like(paths)
    for item, length in enumerate(example.lengths):
        legal, scores = example.legal(item)
        scores, ranks = scores.topk(min(count, len(scores)))
        wanted[: len(ranks), item, :length] = legal[ranks]
        assert (totals[len(ranks) :, item] == -math.inf).all()
        expected.append(scores)
    assert torch.equal(paths, wanted)
    _assert_same(example, totals.T[-math.inf < totals.T], torch.cat(expected))


@check(every_regime=False, kind=KINDS, shape=[LONG], small=FEW)
def paths_that_tie_are_each_given_once(kind: Kind, shape: Shape) -> None:
    example = Example.of(kind, shape, size=0)
    legal, _ = example.legal(0)
    count = min(len(legal), 60)
    paths, totals = best_paths(example.scores, example.transitions, count, example.lengths)
    assert len(paths[:, 0].unique(dim=0)) == count
    assert not totals[:, 0].any()
    assert torch.equal(paths[0, 0], legal[0])


@check(every_regime=False, kind=KINDS, shape=SHAPES, small=FEW)
def samples_come_as_often_as_they_should(kind: Kind, shape: Shape) -> None:
    example, count, gamma = Example.of(kind, shape, size=1.5), 4000, 0.8
    paths = sample(example.scores, example.transitions, count, gamma, example.lengths)
    for item, length in enumerate(example.lengths):
        assert not paths[:, item, length:].any()
        (legal, totals), digits = example.legal(item), shape[2] ** torch.arange(length)
        drawn, known = ((each * digits).sum(1) for each in (paths[:, item, :length], legal))
        seen = drawn.bincount(minlength=shape[2] ** length)[known]
        expected = count * (totals.detach() / gamma).softmax(0)
        assert seen.sum() == count
        assert ((seen - expected).abs() <= 5 * expected.sqrt() + 4).all()


@check(
    every_regime=False,
    kind=KINDS,
    lag=[0, 2, 9],
    pieces=[(1, 1, 1, 1, 1, 1), (4, 2)],
    small={"kind": [matrix, arcs], "lag": [2], "pieces": [(4, 2)]},
)
def a_stream_gives_each_frame_as_seen_from_its_lag(kind: Kind, lag: int, pieces: list[int]) -> None:
    example, frames = Example.of(kind, (1, 6, 4)), 6
    views = [example.legal(0, min(frame + lag + 1, frames)) for frame in range(frames)]
    theta = torch.stack([example.theta(*view)[frame] for frame, view in enumerate(views)])
    best = torch.stack(
        [paths[totals.argmax(), frame] for frame, (paths, totals) in enumerate(views)]
    )
    for best_path, expected in ((False, theta), (True, best)):
        stream, answers, pushed = Stream(example.transitions, lag, best_path=best_path), [], 0
        for piece in example.scores.split(list(pieces), dim=1):
            answers.append(stream.push(piece))
            pushed += piece.shape[1]
            assert torch.cat(answers, dim=1).shape[1] == max(0, pushed - lag)
        assert_near(torch.cat([*answers, stream.flush()], dim=1)[0], expected, 1e-5)


@check(every_regime=False, kind=KINDS, small={"kind": [matrix]})
def each_item_has_its_own_start_and_end(kind: Kind) -> None:
    example = Example.of(kind, LONG)
    start, end = ends = torch.randn(2, LONG[0], LONG[2], requires_grad=True)
    example.leaves.append(ends)
    own = iter(ends.unbind(1))

    def total(paths: Tensor, totals: Tensor) -> Tensor:
        first, last = next(own)
        return (totals + first[paths[:, 0]] + last[paths[:, -1]]).logsumexp(0)

    inputs = example.scores, example.transitions, 1.0, example.lengths
    _assert_same(example, soft_score(*inputs, start=start, end=end), example.each(total))


@check(every_regime=False, longest=[1, 2, 4], small={"longest": [2]})
def durations_sum_over_every_way_to_cut_an_item(longest: int) -> None:
    example = Example.of(matrix, (4, 5, 2), torch.float64)
    by_length, start, end = (
        torch.randn(size, dtype=torch.float64, requires_grad=True) for size in ((2, longest), 2, 2)
    )
    example.leaves.extend([by_length, start, end])

    def segmentations(item: int) -> tuple[Tensor, Tensor]:
        paths, totals, frames = [], [], example.lengths[item]
        for count in range(1, frames + 1):
            for sizes in itertools.product(range(1, longest + 1), repeat=count):
                if sum(sizes) == frames:
                    states, moves = path_scores(torch.zeros(count, 2), example.leaves[1])
                    paths.append(states.repeat_interleave(torch.tensor(sizes), dim=1))
                    visits = example.scores[item, torch.arange(frames), paths[-1]].sum(1)
                    lasting = by_length[states, torch.tensor(sizes) - 1].sum(1)
                    totals.append(
                        visits + moves + lasting + start[states[:, 0]] + end[states[:, -1]]
                    )
        legal = torch.cat(totals) > -math.inf
        return torch.cat(paths)[legal], torch.cat(totals)[legal]

    listed, model = [*map(segmentations, range(4))], Durations(example.leaves[1], by_length)
    chain = model.expand(example.scores, start=start, end=end)
    chain["lengths"] = example.lengths
    theta, best = model.theta(soft_viterbi(**chain)), model.path(viterbi(**chain))
    losses = []
    for path, (paths, totals) in zip(best, listed, strict=True):
        assert torch.equal(path[: paths.shape[1]], paths[totals.argmax()])
        losses.append(-totals.log_softmax(0)[(paths == paths[totals.argmax()]).all(1)].logsumexp(0))
    _assert_same(example, nll(states=model.labels(best), **chain), torch.stack(losses))
    _assert_same(example, theta, torch.stack([example.theta(*each) for each in listed]))
    _assert_same(example, soft_score(**chain), torch.stack([t.logsumexp(0) for _, t in listed]))
    _assert_same(example, entropy(**chain), torch.stack([_entropy(t) for _, t in listed]))
