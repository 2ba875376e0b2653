import mir_eval
import numpy as np
import pytest

from dcrf_bench.tasks.f0.ensemble import evaluation as ensemble
from dcrf_bench.tasks.f0.melody import evaluation as melody
from dcrf_bench.tasks.f0.scores import Clip
from dcrf_bench.tasks.f0.tracker import PitchTracks

TIMES = np.arange(400) / 50


def clip(midi):
    return Clip("song", "clip", midi, np.zeros((0, 3)))


def hertz(midi):
    return 440 * 2 ** ((midi - 69) / 12)


def guessed(voices, seed):
    """Close voices, so that one found pitch often suits two true ones."""
    random = np.random.default_rng(seed)
    pitches = random.uniform(60, 62, (voices, len(TIMES)))
    lines = PitchTracks(random.normal(pitches, 0.5), random.random(pitches.shape))
    return pitches * (random.random(pitches.shape) < 0.7), lines


@pytest.mark.parametrize("seed", range(3))
def test_the_measures_of_a_melody_are_those_of_mir_eval(seed):
    truth, lines = guessed(1, seed)
    lines.midi[0, ::3] += np.random.default_rng(seed).choice([-24, -12, 7, 12], 134)
    lines.midi[0, ::5], lines.voicing[0, ::5] = 0, 0  # no guess at all
    found = hertz(lines.midi[0]) * np.where(lines.voicing[0] >= 0.3, 1, -1) * (lines.midi[0] > 0)
    theirs = mir_eval.melody.evaluate(TIMES, hertz(truth[0]) * (truth[0] > 0), TIMES, found)
    ours = melody.measures(clip(truth), lines, 0.3)
    ours = {name: value for name, value in ours.items() if "note" not in name}
    assert ours == pytest.approx({key.lower().replace(" ", "_"): theirs[key] for key in theirs})
    assert ours["raw_chroma_accuracy"] > ours["raw_pitch_accuracy"]


@pytest.mark.parametrize("voices", [2, 3, 4])
def test_multi_pitch_f_is_that_of_mir_eval(voices):
    truth, lines = guessed(voices, voices)
    true = [hertz(frame[frame > 0]) for frame in truth.T]
    found = [
        hertz(midi[kept]) for midi, kept in zip(lines.midi.T, lines.voicing.T >= 0.3, strict=True)
    ]
    precision, recall, *_ = mir_eval.multipitch.metrics(TIMES, true, TIMES, found)
    ours = ensemble.measures(clip(truth), lines, 0.3)
    assert [ours["precision"], ours["recall"], ours["f_measure"]] == pytest.approx(
        [precision, recall, mir_eval.util.f_measure(precision, recall)]
    )


def test_swapped_voices_keep_their_f_and_lose_their_accuracy():
    truth = np.array([[72, 72, 72, 0], [60, 60, 60, 60.0]])
    lines = PitchTracks(
        np.array([[72, 60, 72, 72], [60, 72, 60, 60.0]]), np.array([[1, 1, 0, 0], [1] * 4])
    )
    found = ensemble.measures(clip(truth), lines, 0.5)
    assert (found["f_measure"], found["voice_accuracy"]) == (12 / 13, 4 / 7)
    assert (found["voice1_accuracy"], found["voice2_accuracy"]) == (1 / 3, 3 / 4)
    assert np.isnan(ensemble.measures(clip(truth), lines, 0.5, named=False)["voice_accuracy"])


def test_frames_in_which_some_voice_rests_are_scored_apart():
    truth = np.array([[72, 0, 0, 0, 0], [60, 60, 60, 60.0, 0]])
    lines = PitchTracks(np.array([[72.0] * 5, [60] * 5]), np.array([[1, 1, 0, 0, 1], [1] * 5]))
    assert np.isnan(ensemble.measures(clip(truth), lines, 0.5)["resting_f_measure"])  # too short
    longer = PitchTracks(*(each.repeat(10, axis=1) for each in lines[:2]))
    found = ensemble.measures(clip(truth.repeat(10, axis=1)), longer, 0.5)
    assert (found["resting_f_measure"], found["resting_too_many"]) == (6 / 7, 1 / 3)
