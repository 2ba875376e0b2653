import numpy as np
import pytest
import scipy.stats

from dcrf_bench.report.intervals import holm, paired_difference

FOLDS = np.repeat(np.arange(5), 2)


def test_where_folds_add_nothing_it_is_the_paired_t_test():
    differences = np.array([0.05, -0.01, 0.04, 0.0, 0.03, 0.02, -0.02, 0.06, 0.01, 0.03])
    peer = scipy.stats.ttest_1samp(differences, 0)
    expected = (differences.mean(), *peer.confidence_interval(), peer.pvalue)
    assert paired_difference(differences, FOLDS) == pytest.approx(expected)


def test_chorales_that_move_with_their_fold_count_as_one():
    by_fold = np.array([0.05, -0.01, 0.04, 0.0, 0.03])
    found = paired_difference(np.repeat(by_fold, 2), FOLDS)
    assert found.high - found.mean == pytest.approx(2.2622 * scipy.stats.sem(by_fold), rel=1e-4)


def test_weights_give_the_rate_of_all_errors_in_all_words():
    errors, words = np.array([3.0, 9, 4, 8]), np.array([10.0, 100, 10, 120])
    found = paired_difference(errors / words, weights=words)
    assert found.mean == pytest.approx(24 / 240)
    # The errors beyond those that the rate predicts are 2, -1, 3 and -4.
    assert found.high - found.mean == pytest.approx(3.1824 * (30 / 3 / 4) ** 0.5 / 60, rel=1e-4)


def test_equal_systems_have_no_winner():
    assert paired_difference(np.zeros(10), FOLDS) == (0, 0, 0, 1)


def test_holm_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def coverage(share_of_folds, skewed, experiments=2000):
    """Chorales differ, and each fold's two seeds give models that are luckier or less so."""
    rng = np.random.default_rng(0)
    shape = experiments, 10
    chorales = (rng.gamma(4, size=shape) - 4) / 2 if skewed else rng.standard_normal(shape)
    models = rng.standard_normal((experiments, 5, 2)).mean(axis=2)[:, FOLDS] * 2**0.5
    noise = (1 - share_of_folds) ** 0.5 * chorales + share_of_folds**0.5 * models
    found = np.array([paired_difference(0.03 + 0.02 * row, FOLDS) for row in noise])
    return ((found[:, 1] <= 0.03) & (found[:, 2] >= 0.03)).mean()


@pytest.mark.parametrize(
    ("share_of_folds", "skewed"), [(0, False), (0, True), (0.25, True), (0.5, False)]
)
def test_intervals_cover_the_true_difference(share_of_folds, skewed):
    assert 0.93 <= coverage(share_of_folds, skewed) <= 0.98
