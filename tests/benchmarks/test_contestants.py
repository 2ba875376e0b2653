import pkgutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from dcrf_bench.benchmarks import agreement
from dcrf_bench.benchmarks.cases import Case, Kind, Work, make_problem, regime_of
from dcrf_bench.benchmarks.contestants import CONTESTANTS, OURS
from dcrf_bench.benchmarks.peers import algorithm_1
from dcrf_bench.benchmarks.targets import TARGETS

OPTIONAL = {
    "dynamax": "dynamax",
    "pytorch-crf": "torchcrf",
    "pytorch-struct": "torch_struct",
    "torbi": "torbi",
}
ENTRIES = [
    pytest.param(peer, work, kind, id=f"{peer.name}-{work.name}-{kind.name}")
    for peer in CONTESTANTS
    if peer is not OURS and peer.answers
    for work in peer.entries
    for kind in peer.kinds
    if kind is Kind.DENSE or any((t.case.work, t.case.kind) == (work, kind) for t in TARGETS)
]


def results(contestant, work, problem):
    call = pkgutil.resolve_name(contestant.entries[work])(problem, torch.device("cpu"))
    call()  # a second call must give the same
    return {name: np.asarray(value) for name, value in call().items()}


@pytest.mark.parametrize(("peer", "work", "kind"), ENTRIES)
def test_each_peer_computes_what_the_layer_does(peer, work, kind):
    pytest.importorskip(OPTIONAL.get(peer.name, "torch"))
    gamma = 0.7 if work is Work.THETA else 1.0
    problem = make_problem(Case(work, 3, 12, 36, gamma, noise=True, kind=kind))
    expected, actual = results(OURS, work, problem), results(peer, work, problem)
    assert agreement.check(problem, expected, actual, peer.name) < 1e-4


def test_algorithm_1_never_makes_a_gradient_of_all_frames_for_one_frame():
    scores = torch.randn(2, 30, 3, requires_grad=True)
    pending, seen = [algorithm_1(scores, torch.randn(3, 3), 1.0).grad_fn], set()
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            seen.add(node)
            pending += [child for child, _ in node.next_functions]
    names = [node.name() for node in seen]
    assert sum("Softmax" in name for name in names) == 30
    assert not any("Select" in name for name in names)


@pytest.mark.parametrize("spoil", [lambda x: 1.01 * x, lambda x: x * np.nan, lambda x: x[:1]])
@pytest.mark.parametrize("name", ["theta", "to_scores", "to_transitions"])
def test_each_result_is_checked(name, spoil):
    problem = make_problem(Case(Work.THETA, 3, 40, 5, noise=True))
    right = results(OURS, Work.THETA, problem)
    with pytest.raises(agreement.Disagreement, match=name):
        agreement.check(problem, right, right | {name: spoil(right[name])}, "peer")


def test_a_drifting_peer_gets_more_room_in_its_gradients_only():
    problem = make_problem(Case(Work.NLL, 1, 500, 5))
    right = results(OURS, Work.NLL, problem)
    gradient, loss = (right | {name: 1.005 * right[name]} for name in ("to_scores", "loss"))
    agreement.check(problem, right, gradient, "peer", drifts=True)
    for wrong, drifts in (gradient, False), (loss, True):
        with pytest.raises(agreement.Disagreement):
            agreement.check(problem, right, wrong, "peer", drifts)


def test_a_path_may_differ_only_in_a_tie():
    problem = make_problem(Case(Work.VITERBI, 2, 500, 5))
    right = results(OURS, Work.VITERBI, problem)
    other = {"paths": right["paths"].copy()}
    other["paths"][1, 7] = (other["paths"][1, 7] + 1) % 5
    with pytest.raises(agreement.Disagreement, match="paths"):
        agreement.check(problem, right, other, "peer")
    level = replace(problem, scores=np.ones_like(problem.scores), transitions=np.ones((5, 5)))
    assert agreement.check(level, right, other, "peer") == 0


def test_the_targets_run_in_the_regimes_that_they_claim():
    usual, cold = (
        next(t.case for t in TARGETS if t.case.work is Work.THETA and t.case.gamma == gamma)
        for gamma in (1, 0.01)
    )
    problem = make_problem(usual)
    assert 12 <= np.ptp(problem.transitions) <= 17
    assert regime_of(usual, problem, "numba") == "rescaled float32"
    assert regime_of(usual, problem, "torch") == "rescaled float64"
    assert regime_of(cold, make_problem(cold), "numba") == "log domain"
