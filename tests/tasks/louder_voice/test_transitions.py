import dataclasses

import numpy as np
import pytest
import torch

from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.systems.crf_network import counted
from dcrf_bench.temporal.dcrf import band
from dcrf_bench.training.system import build_system
from tests.songs import small_settings, toy_song


def song_of(melody):
    return dataclasses.replace(toy_song(), pitches=np.array([melody], np.int16))


@pytest.mark.parametrize("temporal", ["dcrf", "dcrf_t"])
def test_fixed_band_transitions(temporal):
    network = build_system(small_settings(model__temporal=temporal, model__transitions="band"))
    network.prepare([])
    row = network.temporal.module.layer.transitions[10, 7:20].tolist()
    assert row == pytest.approx([-3, -2, -1, 0, -1, -2, -3, -4, -5] + [-6] * 4)
    torch.testing.assert_close(network.temporal.module.layer.transitions, band(36))
    assert network.temporal_size() == 0


def test_counted_transitions_by_hand():
    # Moves: 0→0 three times, 0→2 across the rest, 2→2 twice. One change in six moves.
    song = song_of([60, 60, 60, 60, INACTIVE, 62, 62, 62])
    rows = counted([song], torch.arange(12), circular=True).exp()
    prior = 6 * (np.array([5, 0, 1] + [0] * 9) + 1 / 12) / 7
    np.testing.assert_allclose(rows[0], (np.array([3, 0, 1] + [0] * 9) + prior) / 10, rtol=1e-5)
    np.testing.assert_allclose(rows[5], np.roll(prior, 5) / 6, rtol=1e-5)  # never sung


def test_the_bins_of_a_semitone_share_its_probability():
    song = song_of([60] * 9 + [61] * 5)
    whole = counted([song], torch.tensor([60, 61])).exp()
    split = counted([song], torch.tensor([60, 60, 60, 61])).exp()
    torch.testing.assert_close(split[0], torch.cat([(whole[0, :1] / 3).repeat(3), whole[0, 1:]]))


def test_counted_toeplitz_transitions_favour_the_interval_that_is_sung():
    network = build_system(small_settings(model__transitions="counted"))
    network.prepare([song_of(np.repeat([24, 28, 32], 10))])
    moves = network.temporal.module.layer.transitions[10]
    assert int(moves.argmax()) == 10
    assert 15 + int(moves[15:].argmax()) == 10 + 4 * 3
