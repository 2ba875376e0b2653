import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.datasets.labels import from_notes
from dcrf_bench.datasets.tracks import Recording
from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.louder_voice.features import analyse
from dcrf_bench.tasks.louder_voice.mixing import (
    Batch,
    Mixture,
    every_pair,
    gain_of,
    mix,
    target_is_upper,
)
from dcrf_bench.tasks.louder_voice.systems.stream_parts import (
    INTERVAL_PACE,
    Gate,
    Template,
    VoiceScores,
    totals,
)
from dcrf_bench.training.system import build_system
from tests.paper import RunSettings
from tests.songs import CPU, small_settings, toy_song

OCTAVE = FeatureSettings(bins=36)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def streams(**changes):
    return build_system(small_settings(model__temporal="dcrf_streams", **changes))


def test_it_has_under_ten_thousand_parameters():
    assert build_system(changed(RunSettings(), {"model.temporal": "dcrf_streams"})).size() == 2547


def test_a_template_slides_with_the_pitch():
    matrix = Template(OCTAVE, torch.arange(-35.0, 36))()
    assert matrix.tolist() == [[place - 3 * state for place in range(36)] for state in range(12)]


def test_voice_scores_are_the_marginals_of_every_pair_of_pitches():
    module, spectra = VoiceScores(OCTAVE, 2, harmonic=False), torch.rand(1, 1, 36)
    for weight in module.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    high, low = (spectra[0, 0] @ (module.shared() + own()).T for own in module.own)
    joint = torch.zeros(12, 12)
    for upper, lower in itertools.product(range(12), repeat=2):
        interval = INTERVAL_PACE * module.intervals[11 + upper - lower]
        joint[upper, lower] = (high[upper] + low[lower] + interval).exp()
    found = [scores[0, 0].softmax(dim=0) for scores in module(spectra)]
    torch.testing.assert_close(found, [joint.sum(1) / joint.sum(), joint.sum(0) / joint.sum()])


def test_totals_over_the_recording_and_over_a_window():
    energies = torch.tensor([1.0, 2, 4, 8]).expand(2, 1, 4)
    assert totals(energies)[0, 0].tolist() == [15]
    assert totals(energies, 3)[0, 0].tolist() == pytest.approx([3, 7, 14, 12])
    assert totals(energies, 1000)[0, 0].tolist() == pytest.approx([15] * 4)


@pytest.mark.parametrize(
    "changes",
    [
        {"model__temporal": "dcrf_streams"},
        {"model__temporal": "dcrf_streams", "streams__tracker": "none"},
        {"model__temporal": "dcrf_streams", "streams__tracker": "bilstm"},
        {"model__temporal": "dcrf_streams", "streams__count": 1},
        {"model__temporal": "dcrf_streams", "evaluation__gate_seconds": 0.1},
        {"model__temporal": "bilstm", "model__lstm_context": True},
    ],
)
def test_padding_changes_no_output(changes):
    system, spectra = build_system(small_settings(**changes)), torch.rand(2, 9, 36)
    spectra[0, 4:] = 0

    def probabilities(spectra, lengths):
        labels = torch.zeros(spectra.shape[:2], dtype=torch.long)
        return system.log_probabilities(Batch(spectra, labels, torch.tensor(lengths))).exp()

    padded = probabilities(spectra, [4, 9])
    torch.testing.assert_close(padded[0, :4], probabilities(spectra[:1, :4], [4])[0])
    torch.testing.assert_close(padded[1].sum(dim=-1), torch.ones(9), atol=1e-4, rtol=0)


@pytest.mark.parametrize("supervision", ["target", "side", "both_voices"])
def test_only_the_marked_rows_learn_from_more_than_the_targets_classes(supervision):
    system, song = streams(streams__supervision=supervision), toy_song()

    def loss(change):
        pitches = song.pitches + np.array([[24], [0], [change], [0]], np.int16)
        mixture = Mixture(replace(song, pitches=pitches), 0, {2: 0.5})
        return system.loss(mix([mixture], RunSettings().mixing, CPU)).item()

    assert (loss(48) != loss(0)) == (supervision != "target")  # the same classes, other side
    assert (loss(1) != loss(0)) == (supervision == "both_voices")


def test_the_loss_reaches_every_weight():
    system = streams()
    system.loss(mix(every_pair(toy_song(), 3), RunSettings().mixing, CPU)).backward()
    assert all(weight.grad.abs().sum() > 0 for weight in system.parameters())


def test_the_oracle_is_told_the_side():
    song = toy_song(voices="SB")
    song.pitches[0] += 24
    batch = mix(every_pair(song, 0), RunSettings().mixing, CPU)
    assert target_is_upper(batch).tolist() == [True, False]
    oracle = build_system(small_settings(model__temporal="dcrf_t_told"))
    torch.nn.init.normal_(oracle.by_side.weight)
    torch.testing.assert_close(*batch.spectra)
    assert not torch.allclose(*oracle.log_probabilities(batch))


@pytest.mark.parametrize("target", [0, 1])
def test_the_gate_keeps_to_the_voice_with_more_energy_while_the_other_is_louder(target):
    time, pitches = np.arange(48_000) / 16_000, (75, 50)
    recordings = []
    for track, pitch in enumerate(pitches):
        hz = 440 * 2 ** ((pitch - 69) / 12)
        tone = sum(np.sin(2 * np.pi * partial * hz * time) / partial for partial in range(1, 6))
        level = np.where((time > 2) & (track == target), 0.4, 1)
        notes = from_notes([0], [3], [pitch], "test")
        recordings.append(Recording("a", "SB"[track], "test", level * tone, 16_000, notes))
    song = analyse("tones", recordings, FeatureSettings())
    batch = mix([Mixture(song, target, {1 - target: gain_of(3)})], RunSettings().mixing, CPU)
    gate = Gate(FeatureSettings(), harmonic=True)
    true_streams = [torch.eye(69)[pitch - 24].expand(1, 151, 69) for pitch in pitches]
    energies = gate.energies(batch.spectra, true_streams)
    decibels = 10 * totals(energies).log10().flatten()
    assert (decibels[target] - decibels[1 - target]).item() == pytest.approx(3, abs=1)
    assert (gate(totals(energies)).item() > 0) == (target == 0)
    assert (gate(totals(energies, 10))[0, 125].item() > 0) == (target == 1)
