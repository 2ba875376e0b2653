from pathlib import Path

import pytest

from dcrf_bench.results.tables import Results
from dcrf_bench.settings.experiment import Range
from dcrf_bench.training.tuning import propose, space_of


@pytest.mark.parametrize(("highs", "at_once", "points"), [([8], 2, 8), ([3, 4], 5, 12)])
def test_a_search_of_whole_numbers_tries_each_once_and_ends(highs, at_once, points):
    ranges = {f"key{place}": Range(low=1, high=high) for place, high in enumerate(highs)}
    space, finished = space_of(ranges, list(ranges)), []
    for _ in range(5):
        proposed = propose(space, dict.fromkeys(ranges, 2), finished, at_once)
        assert len(proposed) == min(at_once, points - len(finished))
        finished += [(point, sum(point.values())) for point in proposed]
    tried = [tuple(point[key] for key in ranges) for point, _ in finished]
    assert set(tried[0]) == {2}
    assert len(set(tried)) == points
    assert all(1 <= each <= high for row in tried for each, high in zip(row, highs, strict=True))


@pytest.mark.parametrize("at_once", [1, 2, 3])
@pytest.mark.parametrize(
    ("bounds", "untuned", "expected"),
    [
        ({"low": 0.001, "high": 0.016}, {"key": 0.002}, [0.002, 0.016, 0.002 * 8**0.5, 0.001]),
        ({"low": 0, "high": 8, "log": False}, None, [4, 0, 8, 2]),
    ],
)
def test_the_first_trials_are_spread_over_the_range(bounds, untuned, expected, at_once):
    space, finished = space_of({"key": Range(**bounds)}, []), []
    while len(finished) < 4:
        finished += [
            (each, 0.5) for each in propose(space, untuned, finished, at_once, spread=True)
        ]
    assert [point["key"] for point, _ in finished[:4]] == pytest.approx(expected)


def test_a_search_of_real_numbers_takes_the_course_of_the_reference():
    reference = Results.load(Path(__file__).parents[2] / "results/reference/bach10")
    trials = reference.trials.query("experiment == 'gamma_tuning'")
    bounds = reference.summary["experiments"]["gamma_tuning"]["search"]["model.gamma"]
    space, gammas = space_of({"gamma": Range(**bounds)}, []), trials["model.gamma"].tolist()
    finished = list(zip([{"gamma": g} for g in gammas], trials.validation_accuracy, strict=True))
    rounds = [propose(space, {"gamma": 1.0}, finished[:done], 2) for done in (0, 2, 4)]
    assert [point["gamma"] for points in rounds for point in points] == pytest.approx(gammas[:6])
