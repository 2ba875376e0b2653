import itertools
import sys
from unittest import mock

import numpy as np
import pytest
import torch

from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.f0 import network
from dcrf_bench.tasks.f0.ensemble import network as ensemble
from dcrf_bench.tasks.f0.ensemble.batches import by_height
from dcrf_bench.tasks.f0.ensemble.voices import places_of_voices, without_echoes
from dcrf_bench.tasks.f0.grid import WHOLE_RANGE, PitchRange
from dcrf_bench.tasks.f0.states import PitchLabels, read_tracks
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.temporal.dcrf import with_rest
from dcrf_bench.training.system import build_system

NOISE = torch.randn(1, 16_000 * 14, generator=torch.Generator().manual_seed(0))


def built(task, system="dcrf", **model):
    torch.manual_seed(0)
    changes = {f"model.{key}": value for key, value in (model | {"temporal": system}).items()}
    return build_system(changed(task_named(task).defaults, changes)).eval()


@pytest.mark.parametrize(("task", "voices"), [("melody", 1), ("ensemble", 3)])
@torch.no_grad()
def test_pieces_gain_and_the_phase_of_a_channel_change_no_score(task, voices, monkeypatch):
    system, audio = built(task, units=4), NOISE * torch.linspace(0.1, 1, NOISE.shape[1])
    monkeypatch.setattr(network.spectrum, "NOISE_FLOOR", 0)  # which training has none of
    torch.nn.init.normal_(system.front_end.phrases.up.weight, std=0.1)  # which starts at 0
    whole = system.train().track_inputs(audio, voices)  # in training, no strips are cut
    assert whole.shape == (max(voices, len(system.leads)), 701, system.pitch_range.pitches + 2)
    monkeypatch.setattr(network, "PIECE", 332)
    found = system.eval().track_inputs(1e-3 * torch.cat([audio, -audio]), voices)
    torch.testing.assert_close(found, whole, atol=2e-4, rtol=0)


@pytest.mark.parametrize("task", ["melody", "ensemble"])
def test_the_dcrf_model_has_at_most_300_000_parameters(task):
    assert built(task).size() <= 300_000


def test_the_best_answer_to_a_label_is_read_back_as_that_label():
    midi = torch.tensor([[45.0, 57.21, 0, 100.44]])
    even = torch.ones(1, 4, WHOLE_RANGE.pitches + 1, requires_grad=True)
    PitchLabels(midi, WHOLE_RANGE).cross_entropy(even).backward()
    found, voicing, _ = read_tracks(-4 * even.grad, WHOLE_RANGE)
    np.testing.assert_allclose(found * voicing.round(), midi, atol=0.01)


def test_a_label_out_of_range_teaches_nothing():
    labels = PitchLabels(torch.tensor([[40.0, 90]]), PitchRange(60, 72))
    assert labels.cross_entropy(torch.rand(1, 2, 40)) == 0
    assert labels.allowed().all()


def test_a_likelihood_allows_the_states_around_a_pitch():
    allowed = PitchLabels(torch.tensor([[60.1, 0]]), PitchRange(60, 72)).allowed()
    assert allowed[0].nonzero().tolist() == [[0, 1], [0, 2], [1, 39]]


@torch.no_grad()
def test_the_chain_across_voices_is_exact_and_prefers_the_higher_voice_first():
    model, states = built("ensemble", units=2).front_end, [30, 31, 60, ensemble.RANGE.pitches]
    scores = torch.full((1, 1, 3, states[-1] + 1), -1e4)
    scores[..., states] = torch.randn(3, 4)
    moves, expected = (
        with_rest(model.order.transitions, ensemble.BESIDE_A_REST),
        torch.zeros_like(scores),
    )
    for path in itertools.product(states, repeat=3):
        total = scores[0, 0, range(3), path].sum() + moves[path[:2], path[1:]].sum()
        expected[0, 0, range(3), path] += total.exp()
    expected /= expected.sum(dim=-1, keepdim=True)
    torch.testing.assert_close(model._in_order(scores).exp(), expected)
    assert moves[60, 30] > moves[30, 30] > moves[30, 60]


def test_voices_keep_their_lines_through_rests_and_a_breath():
    """Each voice rests in turn, then two, and the tenor comes back alone after all have rested."""
    lines = np.array([[72.0], [66], [60], [48]]) + np.arange(12) % 2
    lines[0, 1], lines[1, 3], lines[2, 5], lines[3, 7] = 0, 0, 0, 0
    lines[[0, 3], 9], lines[:, 10], lines[[0, 1, 3], 11] = 0, 0, 0
    midi = lines.repeat(20, axis=1).astype(np.float32)
    rows = torch.from_numpy(np.take_along_axis(midi, by_height(midi), axis=0))
    assert rows[:, 20].tolist() == [67, 61, 0, 49]
    np.testing.assert_array_equal(rows.gather(0, places_of_voices(rows, rows > 0)), midi)


def test_two_rows_share_a_pitch_only_if_both_are_sure():
    midi, sounding = torch.tensor([[60.0], [60.1], [50]]).expand(3, 30), torch.ones(3, 30).bool()
    for confidence, expected in ((0.55, [True, False, True]), (0.95, [True] * 3)):
        found = without_echoes(midi, sounding, torch.full((3, 30), confidence))
        assert found[:, 15].tolist() == expected


@torch.no_grad()
@pytest.mark.parametrize(("system", "size"), [("crepe", "tiny"), ("crepe_full", "full")])
def test_our_crepe_gives_what_torchcrepe_gives(system, size):
    with mock.patch.dict(
        sys.modules, torchaudio=mock.Mock(), resampy=mock.Mock(), librosa=mock.Mock()
    ):
        torchcrepe = pytest.importorskip("torchcrepe")
    ours, theirs = built("melody", system), torchcrepe.Crepe(size).eval()
    theirs.load_state_dict(ours.weights)
    frames = (torch.arange(1024) * torch.tensor([[0.05], [0.2]])).sin() + 0.1 * NOISE[:, :1024]
    standard = (frames - frames.mean(1, keepdim=True)) / frames.std(1, keepdim=True)
    torch.testing.assert_close(ours.salience(frames), theirs(standard), atol=1e-4, rtol=0)


def test_crepe_keeps_to_its_range_and_its_path_ignores_a_stray_peak():
    salience = torch.zeros(5, 360)
    salience[:, 150], salience[2, 210], salience[:, 10] = 0.6, 0.8, 0.9  # 179, 359 and 36 Hz

    def peaks(**own):
        changes = {f"outside.{key}": own[key] for key in own} | {"model.temporal": "crepe"}
        return (
            build_system(changed(task_named("melody").defaults, changes)).peaks(salience).tolist()
        )

    assert peaks() == [10] * 5
    assert peaks(lowest_hz=75) == [150, 150, 210, 150, 150]
    assert peaks(lowest_hz=75, viterbi=True) == [150] * 5
