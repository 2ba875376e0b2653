"""The example that a report plays, from a study's runs to decoded MP3."""

import io
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import torch

from dcrf_bench.common.files import write_result
from dcrf_bench.prediction.choosing import shipped_model
from dcrf_bench.report.sections.listening import listening
from dcrf_bench.results.example import SoundExample
from dcrf_bench.tasks.f0.tracker import PitchTracks
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.workflow import plan
from dcrf_bench.workflow.rules.report import reported
from tests.studies import run_study, small_study, write_custom

FUSSY = """
import torch


class Fussy(torch.nn.Linear):
    def __init__(self, states):
        super().__init__(states, states)

    def forward(self, scores):
        assert not 300 < scores.shape[1] < 400
        return super().forward(scores).softmax(-1)
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, systems = tmp_path_factory.mktemp("heard"), ["none", "dcrf_t_told", "fussy", "dcrf"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(plan, "MOST_SHOWN", 2)
        write_custom(Path("recordings"))
        Path("fussy.py").write_text(FUSSY)
        study = small_study(
            models={"fussy": {"source": "fussy.py:Fussy"}},
            experiments={"modules": {"grid": {"model.temporal": systems}}},
        )
        found = run_study(study)
    return replace(found, folder=folder / found.folder)


def section_of(results, folder=None):
    study = reported(results)
    study.illustrations = replace(results, folder=folder or results.folder).illustrations()
    return listening(study)


def test_each_system_is_heard_but_an_oracle_and_one_that_fails(results):
    section = section_of(results)
    labels = [block.label for block in section.blocks]
    assert labels == ["The mixture", "The right answer", "No module", "dCRF"]
    assert section == section_of(results)
    for block in section.blocks:
        audio, rate = soundfile.read(io.BytesIO(block.mp3))
        assert 6 < len(audio) / rate < 8  # the study's own recordings last 1.2 s
        assert 0.2 < np.abs(audio).max() < 0.95
        assert len(block.mp3) < 50_000


def test_an_answer_sounds_at_its_pitches_and_times(results, tmp_path):
    example = SoundExample.stored_in(results.illustrations())
    midi = np.full(example.truth.shape, np.nan)
    midi[0, 50:100], midi[0, 150:200] = 57, 81
    arrays = example._replace(answers={"model.temporal=none": midi}).arrays()
    np.savez(tmp_path / "illustrations.npz", **arrays)
    blocks = section_of(results, tmp_path).blocks
    mixture, _, over = (soundfile.read(io.BytesIO(block.mp3))[0] for block in blocks)
    seconds = (over - mixture)[: 6 * 16_000].reshape(6, 16_000)
    assert np.abs(np.fft.rfft(seconds[[1, 3]])).argmax(axis=1).tolist() == [220, 880]
    assert seconds[[0, 2, 4, 5]].std(axis=1).max() < 0.2 * seconds[[1, 3]].std(axis=1).min()


def test_results_without_the_example_have_no_section(results, tmp_path):
    assert section_of(results, tmp_path) is None
    np.savez(tmp_path / "illustrations.npz", truth=np.zeros(3))
    assert section_of(results, tmp_path) is None


def test_a_pitch_class_is_played_near_the_note_at_any_frame_rate():
    task = task_named("louder_voice").illustrations
    example = task.example()
    settings = small_study(features={"hop": 640})
    flat = SimpleNamespace(oracle=False, predict=lambda batch: (batch.classes + 11) % 12)
    apart = task.answer(example, flat, SimpleNamespace(settings=settings)) - example.truth
    assert np.array_equal(np.isnan(apart), np.isnan(example.truth))
    assert np.isclose(apart[np.isfinite(apart)], -1, atol=1e-4).mean() > 0.95


def run_with(threshold, folder):
    scores = [{"split": "validation", "counts": {"threshold": threshold}}]
    write_result(folder / "evaluation.json", {"scores": scores})
    return SimpleNamespace(evaluation=folder / "evaluation.json")


@pytest.mark.parametrize(("name", "voices"), [("melody", 1), ("ensemble", 4)])
def test_a_shipped_model_finds_the_right_answer_in_the_mixture(name, voices, tmp_path):
    task = task_named(name).illustrations
    example = task.example()
    with torch.no_grad():
        midi = task.answer(example, shipped_model(name).system, run_with(0.5, tmp_path))
    assert len(midi) == voices
    assert (np.abs(midi - example.truth) < 0.5)[np.isfinite(example.truth)].mean() > 0.6


def test_a_tracker_keeps_the_threshold_that_was_chosen_for_it(tmp_path):
    task = task_named("melody").illustrations
    lines = PitchTracks(np.array([[60.0, 62.0]]), np.array([[0.6, 0.8]]))
    tracker = SimpleNamespace(predict=lambda audio: lines)
    midi = task.answer(task.example(), tracker, run_with(0.7, tmp_path))
    np.testing.assert_array_equal(midi, [[np.nan, 62]])
