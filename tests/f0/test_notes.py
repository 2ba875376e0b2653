import numpy as np
import pytest

from dcrf_bench.tasks.f0 import measures, notes
from dcrf_bench.tasks.f0.scores import Clip, note_measures
from dcrf_bench.tasks.f0.tracker import PitchTracks


def cut(midi, *onset_frames):
    onsets = np.isin(np.arange(len(midi)), onset_frames).astype(float)
    return [(n.frames.start, n.note) for n in notes.cut(np.array([midi]), onsets[None], 0)]


def test_an_onset_parts_two_notes_of_one_pitch_and_a_rest_does_too():
    assert cut([60.0] * 20 + [np.nan] * 5 + [60.0] * 10, 10) == [(0, 60), (10, 60), (25, 60)]


def test_a_short_step_needs_an_onset_and_a_long_one_does_not():
    midi = [60.0] * 20 + [61.0] * 6 + [60.0] * 20 + [62.0] * 20
    assert cut(midi) == [(0, 60), (46, 62)]
    assert cut(midi, 20, 26) == [(0, 60), (20, 61), (26, 60), (46, 62)]


@pytest.mark.parametrize(
    "midi", [np.resize(np.repeat([60, 61], 6), 200), 60 + 0.6 * np.sin(0.7 * np.arange(200))]
)
def test_neither_a_trill_nor_a_vibrato_moves_the_tuning(midi):
    assert notes.tuning_of(midi[None] + 0.2) == 445


def test_notes_are_scored_with_their_repeats_apart():
    true = np.array([[0, 0.38, 60], [0.4, 0.8, 60], [0.8, 1.2, 62], [1.4, 1.8, 62]])
    assert measures.repeated(true).tolist() == [[0.4, 0.8, 60]]
    midi = np.repeat([[60.0, 62, 0, 62]], [40, 20, 10, 20], axis=1)
    scores = note_measures(Clip("a", "a", midi, true), PitchTracks(midi, np.sign(midi)), 0.5)
    assert list(scores.values()) == pytest.approx([6 / 7, 4 / 7, 0])
