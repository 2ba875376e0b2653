"""The table of versions, and the command that renews it."""

import shutil

import numpy as np
import pytest

from dcrf_bench.common.files import read_json
from dcrf_bench.workflow import versions
from tests.frozen import numbers
from tests.frozen.numbers import Measured
from tests.frozen.renew import renew, renewed


def test_the_table_is_not_stale():
    assert read_json(versions.TABLE) == renewed(), "the source has changed: run `make versions`"


@pytest.mark.slow
def test_every_job_gives_its_frozen_numbers(tmp_path):
    before, now = numbers.frozen(), numbers.measure(tmp_path)
    assert list(numbers.faults(before, now)) == []
    assert now.keys() == before.keys()


@pytest.fixture
def copies(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "TABLE", shutil.copy(versions.TABLE, tmp_path / "table.json"))
    monkeypatch.setattr(numbers, "FROZEN", tmp_path / "numbers.json")
    numbers.FROZEN.write_text("{}")
    renew([], giving(1.0))


def giving(number, name="job"):
    """Stands in for the tiny studies: one job, which uses every part."""

    def measure(folder):
        marks = versions.Versions().marks(*versions.parts())
        return {f"{name} {marks['layer']}": Measured(marks, [number])}

    return measure


def test_other_numbers_are_refused_until_the_version_rises(copies):
    table = read_json(versions.TABLE)
    renew([], giving(1.0008))
    with pytest.raises(SystemExit, match="gives other numbers"):
        renew([], giving(1.0016))  # each step is within the tolerance, but not the two
    with pytest.raises(SystemExit, match="gives other numbers"):
        renew(["toy"], giving(2))
    assert read_json(versions.TABLE) == table
    renew(["layer"], giving(2))
    version = table["parts"]["layer"]["version"] + 1
    assert versions.Versions().marks("layer") == {"layer": str(version)}


def test_a_refactor_that_changes_an_id_is_refused(copies):
    with pytest.raises(SystemExit, match="stored jobs would be lost"):
        renew([], giving(1.0, name="renamed"))


def test_only_scores_may_differ_by_a_frame():
    curve = np.array([9.0, 5, 5, 1, 4, 2.5, 0.5, 0.01])  # three sizes, and one point
    moved = [numbers.agree("train/a", curve * (1 + 0.005 * each), curve) for each in np.eye(8)]
    assert np.flatnonzero(moved).tolist() == [6]
    assert not numbers.agree("evaluate/a", [0.51], [0.5])
