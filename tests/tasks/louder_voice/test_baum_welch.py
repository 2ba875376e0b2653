"""Against hmmlearn, and on the inputs that break Baum-Welch."""

import numpy as np
import pytest
import torch
from hmmlearn.hmm import GMMHMM, GaussianHMM

from dcrf_bench.crf import viterbi
from dcrf_bench.tasks.louder_voice.systems.gmm_hmm import baum_welch
from dcrf_bench.training.gaussians import Gaussians

LENGTHS = [40, 25, 1]
START = np.array([0.5, 0.3, 0.2])
MOVES = np.array([[0.8, 0.2, 0.0], [0.1, 0.7, 0.2], [0.3, 0.1, 0.6]])


def problem(components, seed=0):
    rng = np.random.default_rng(seed)
    gaussians = Gaussians(3, components, 2).double()
    gaussians.means.copy_(torch.tensor(rng.normal(0, 1.5, (3, components, 2))))
    gaussians.variances.copy_(torch.tensor(rng.uniform(0.5, 2, (3, components, 2))))
    gaussians.log_weights.copy_(torch.tensor(rng.dirichlet([5] * components, 3)).log())
    frames = torch.tensor(rng.normal(0, 1.5, (3, 40, 2)))
    return (
        gaussians,
        frames,
        np.concatenate([row[:n] for row, n in zip(frames, LENGTHS, strict=True)]),
    )


def step(gaussians, log_moves, frames, floor=1e-12):
    # Two batches, so that their sums are tested too.
    batches = [(frames[:1], None), (frames[1:], torch.tensor(LENGTHS[1:]))]
    return baum_welch(gaussians, log_moves, torch.tensor(START).log(), batches, floor)


def test_iterations_equal_hmmlearns():
    gaussians, frames, joined = problem(components=1)
    peer = GaussianHMM(3, "diag", covars_prior=0, n_iter=5, tol=0, params="tmc", init_params="")
    peer.startprob_, peer.transmat_ = START, MOVES
    peer.means_, peer.covars_ = (
        v[:, 0].numpy().copy() for v in (gaussians.means, gaussians.variances)
    )
    peer.fit(joined, LENGTHS)

    moves, likelihoods = torch.tensor(MOVES).log(), []
    for _ in range(5):
        moves, likelihood = step(gaussians, moves, frames)
        likelihoods.append(likelihood)
    assert likelihoods == pytest.approx(list(peer.monitor_.history), rel=1e-9)
    np.testing.assert_allclose(moves.exp(), peer.transmat_, atol=1e-8)
    np.testing.assert_allclose(gaussians.means[:, 0], peer.means_, atol=1e-8)
    np.testing.assert_allclose(gaussians.variances[:, 0], peer.covars_.diagonal(0, 1, 2), atol=1e-8)


def test_mixtures_equal_hmmlearns():
    gaussians, frames, joined = problem(components=2)
    peer = GMMHMM(3, 2, covariance_type="diag", n_iter=1, params="tmcw", init_params="")
    peer.startprob_, peer.transmat_ = START, MOVES
    peer.weights_, peer.means_, peer.covars_ = (v.numpy().copy() for v in gaussians.buffers())
    peer.weights_ = np.exp(peer.weights_)
    means_before = peer.means_.copy()
    scores, moves = gaussians(frames[0])[0].T[None], torch.tensor(MOVES).log()
    path = viterbi(scores, moves, start=torch.tensor(START).log())
    assert path[0].tolist() == peer.predict(joined[:40]).tolist()

    moves, likelihood = step(gaussians, moves, frames)
    assert likelihood == pytest.approx(peer.score(joined, LENGTHS), rel=1e-9)
    peer.fit(joined, LENGTHS)
    np.testing.assert_allclose(moves.exp(), peer.transmat_, atol=1e-8)
    np.testing.assert_allclose(gaussians.log_weights.exp(), peer.weights_, atol=1e-8)
    np.testing.assert_allclose(gaussians.means, peer.means_, atol=1e-8)
    # hmmlearn takes a mixture's variances about the means from before the step.
    about_the_old = gaussians.variances.numpy() + (peer.means_ - means_before) ** 2
    np.testing.assert_allclose(about_the_old, peer.covars_, atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_an_unvisited_state_and_a_structural_zero(seed):
    gaussians, frames, _ = problem(components=2, seed=seed)
    gaussians.means[1] = 1000
    moves, likelihoods = torch.tensor(MOVES).log(), []
    for _ in range(12):
        moves, likelihood = step(gaussians, moves, frames, floor=0.05)
        likelihoods.append(likelihood)
    assert moves.exp().sum(dim=1).tolist() == pytest.approx([1, 1, 1])
    assert moves[0, 2] == -torch.inf
    assert moves[1].exp().tolist() == pytest.approx(MOVES[1])
    assert np.diff(likelihoods).min() > -1e-9
    assert likelihoods[-1] > likelihoods[0]
    assert all(values.isfinite().all() for values in gaussians.buffers())
