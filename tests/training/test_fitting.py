import dataclasses
from collections import Counter

import pytest
import torch

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.results.weights import load_system, save_weights, stored_settings
from dcrf_bench.tasks.louder_voice.batches import pair_accuracy
from dcrf_bench.tasks.louder_voice.settings import MixingSettings
from dcrf_bench.training.optimizers import make_optimizer
from dcrf_bench.training.system import build_system
from tests.songs import BINS, CPU, MODULES, VALIDATION, small_settings, toy_song, train


@pytest.mark.parametrize("temporal", MODULES)
def test_each_module_learns_an_easy_task_and_keeps_its_best_epoch(tmp_path, temporal):
    settings = small_settings(model__temporal=temporal, training__epochs=25)
    network, progress = train(settings, tmp_path / "checkpoint.pt")
    save_weights(network.state_dict(), settings, tmp_path / "weights.pt")
    loaded = load_system(tmp_path / "weights.pt", settings)
    best = max(point["validation_accuracy"] for point in progress.curve)
    assert pair_accuracy(loaded, VALIDATION, 5, settings.mixing, CPU) == best
    assert pair_accuracy(loaded, VALIDATION, 20, settings.mixing, CPU) > 0.8


def test_rates_are_cut_after_each_plateau(tmp_path):
    # Steps this small never change the validation accuracy, so the first epoch stays the best.
    settings = small_settings(training__lr=1e-20, training__epochs=6, training__plateau_epochs=2)
    _, progress = train(settings, tmp_path / "checkpoint.pt")
    rates = [point["lr"] * 1e20 for point in progress.curve]
    assert rates == pytest.approx([1, 1, 1, 0.3, 0.3, 0.09])


@pytest.mark.parametrize(("temporal", "faster"), [("dcrf", 36**2), ("dcrf_t", 71), ("bilstm", 0)])
def test_only_transitions_learn_faster(temporal, faster):
    settings = small_settings(model__temporal=temporal)
    system = build_system(settings)
    groups = make_optimizer(system, settings.training).param_groups
    rates = [
        group["lr"] for group in groups for weight in group["params"] for _ in weight.flatten()
    ]
    assert Counter(rates) == Counter({0.02: system.size() - faster, 0.1: faster})


def test_a_trained_model_can_be_decoded_at_another_temperature(tmp_path):
    settings = small_settings(model__gamma=2, evaluation__gamma=0.5)
    save_weights(build_system(settings).state_dict(), settings, tmp_path / "weights.pt")
    assert load_system(tmp_path / "weights.pt", settings).temporal.module.gamma == 0.5


def test_weights_hold_only_what_rebuilds_their_model_and_features(tmp_path):
    settings = small_settings(model__temporal="bilstm", model__lstm_units=3, mixing__rms=0.2)
    save_weights(build_system(settings).state_dict(), settings, tmp_path / "weights.pt")
    keys = torch.load(tmp_path / "weights.pt")["settings"]
    assert {key.partition(".")[0] for key in keys} == {"features", "mixing", "model"}
    assert "model.gamma" not in keys
    stored = stored_settings(tmp_path / "weights.pt", type(settings))
    assert (stored.mixing, stored.features) == (settings.mixing, settings.features)
    assert load_system(tmp_path / "weights.pt", stored).temporal.module.lstm.hidden_size == 3


def peak_picker():
    settings = small_settings(model__temporal="none")
    network = build_system(settings)
    network.front_end.weight.data = torch.eye(2 * BINS - 1)[BINS - 1]
    return network


def test_accuracy_pools_active_frames_and_leaves_out_a_silent_target():
    song = toy_song(voices="SAB", frames=20)
    song.pitches[0, :5] += 1  # five of 20 labels wrong
    song.pitches[1, :10] = INACTIVE  # ten of ten right
    song.pitches[2] = INACTIVE
    assert pair_accuracy(peak_picker(), [song], 20, MixingSettings(), CPU) == 25 / 30


def test_accuracy_without_any_active_frame_is_an_error():
    song = toy_song("hush")
    song = dataclasses.replace(song, pitches=song.pitches * 0 + INACTIVE)
    with pytest.raises(InputError, match="hush"):
        pair_accuracy(peak_picker(), [song], 20, MixingSettings(), CPU)
