from functools import cache

import mir_eval
import numpy as np
import pytest

from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.counts import count
from dcrf_bench.tasks.louder_voice.evaluation import describe
from dcrf_bench.training.sequences import edits

REST = INACTIVE


def test_a_mixture_by_hand():
    pitches = np.array([60, 60, 60, 60, REST, REST, 62, 62, 62, 74, 74, 64])
    rival = np.array([55, 55, 48, 48, 48, 48, 49, 49, REST, REST, 50, 50])
    predicted = np.array([0, 7, 0, 0, 5, 0, 1, 3, 11, 2, 2, 4])
    counted = count(predicted, pitches, [rival], frame_rate=50)
    assert {name: counted[name] for name in counted if not name.startswith("onset")} == {
        "active": 10,
        "correct": 6,
        "wrong_interferer": 2,  # the second is also a semitone off; a rest is not a B
        "wrong_semitone": 1,
        "unshared": 7,
        "unshared_correct": 3,
        "notes": 4,
        "notes_correct": 2,
        "flips": 1,
        "neighbours": 8,
        "stays": 2,
        "true_stays": 7,
        "melody_notes": 3,
        "substitutions": 0,
        "deletions": 0,
        "insertions": 5,
    }


def test_distance_from_an_onset_counts_both_sides():
    pitches = np.repeat([60, 62], [40, 20])
    predicted = np.repeat([0, 2], [41, 19])  # one frame late
    counted = count(predicted, pitches, [], frame_rate=50)
    groups = ["onset_20", "onset_60", "onset_140", "onset_300", "onset_far"]
    assert [counted[group] for group in groups] == [3, 6, 12, 24, 15]
    assert [counted[f"{group}_correct"] for group in groups] == [2, 6, 12, 24, 15]


def test_a_target_that_never_sounds_counts_nothing():
    assert not any(count(np.zeros(5, int), np.full(5, REST), [np.full(5, 60)], 50).values())


@pytest.mark.parametrize("seed", range(3))
def test_accuracy_is_mir_evals_raw_chroma_accuracy(seed):
    rng = np.random.default_rng(seed)
    pitches = np.where(rng.random(300) < 0.2, REST, rng.integers(40, 80, 300))
    predicted = np.where(rng.random(300) < 0.5, pitches % 12, rng.integers(0, 12, 300))
    time = np.arange(300) / 50
    true_hz = np.where(pitches == REST, 0, mir_eval.util.midi_to_hz(pitches))
    peer = mir_eval.melody.evaluate(time, true_hz, time, mir_eval.util.midi_to_hz(60 + predicted))
    counted = count(predicted, pitches, [], 50)
    assert counted["correct"] / counted["active"] == pytest.approx(peer["Raw Chroma Accuracy"])


@cache
def every_alignment(reference, estimate):
    if not reference or not estimate:
        return {(0, len(reference), len(estimate))}
    differ = reference[0] != estimate[0]
    return (
        {(s + differ, d, i) for s, d, i in every_alignment(reference[1:], estimate[1:])}
        | {(s, d + 1, i) for s, d, i in every_alignment(reference[1:], estimate)}
        | {(s, d, i + 1) for s, d, i in every_alignment(reference, estimate[1:])}
    )


def test_edits_are_the_best_of_every_alignment():
    rng = np.random.default_rng(0)
    for _ in range(200):
        reference, estimate = (rng.integers(0, 4, rng.integers(7)) for _ in range(2))
        found = every_alignment(tuple(reference), tuple(estimate))
        assert edits(reference, estimate) == min(found, key=lambda kinds: (sum(kinds), -kinds[0]))


def test_the_structure_of_matrices_by_hand():
    staying = describe(10 * np.eye(4) + 7)
    assert staying == pytest.approx({"effective_rank": 3, "sparsity": 0.75, "toeplitz_distance": 0})
    opposed = describe(np.array([[1.0, 0], [0, -1]]))
    assert opposed == pytest.approx({"effective_rank": 2, "sparsity": 0, "toeplitz_distance": 1})
