from dataclasses import replace

import numpy as np
import pytest

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.tasks.louder_voice.conditions import as_played, as_scored
from dcrf_bench.tasks.louder_voice.mixing import Mixture, gain_of
from dcrf_bench.tasks.louder_voice.settings import Condition
from tests.songs import toy_song

FEATURES = FeatureSettings()


def scored(song, kind, sir_db=0):
    pair = Mixture(song, 0, {1: gain_of(sir_db)})
    (mixture,) = as_scored([pair], Condition(frames=kind), FEATURES)
    return np.flatnonzero(mixture.pitches >= 0).tolist()


def test_frames_by_interval():
    pitches = np.array([[72, 60, 58, 84, 67, -1, 60], [60, 60, 60, 60, 60, 60, -1]])
    song = replace(toy_song(voices="SA"), pitches=pitches)
    found = {kind: scored(song, kind) for kind in ("crossed", "unison", "octave")}
    assert found == {"crossed": [2], "unison": [1], "octave": [0, 3]}
    assert scored(replace(song, pitches=pitches[::-1]), "crossed") == [2]


def test_frames_by_momentary_loudness():
    waves = np.ones((2, 39 * 320))
    waves[0, 20 * 320 :] = 0.5  # 6 dB down
    song = replace(toy_song(voices="SA"), waves=waves)
    behind = scored(song, "interferer_louder", 3)
    assert behind == list(range(21, 40))
    assert scored(song, "target_louder", 3) == list(range(21))
    assert scored(song, "interferer_louder", 7) == []


def test_the_lead_passes_halfway_at_the_same_ratio():
    waves = np.random.default_rng(0).normal(size=(2, 39 * 320)) * np.linspace(1, 3, 39 * 320)
    song = replace(toy_song(voices="SA"), waves=waves)
    first, second = as_played([song], Condition(lead_passes=True), 6, FEATURES)
    assert first.pitches.tolist() == [*song.pitches[0, :20], *song.pitches[1, 20:]]
    assert second.pitches.tolist() == [*song.pitches[1, :20], *song.pitches[0, 20:]]
    late = waves[1, 20 * 320 :]
    np.testing.assert_allclose(first.song.waves[0, 20 * 320 :], late / np.sqrt(np.mean(late**2)))
    expected = song.cqt[1, :, 20:] / np.sqrt(np.mean(late**2))
    np.testing.assert_allclose(first.song.cqt[0, :, 20:], expected)
    assert first.gains == {1: pytest.approx(0.501, abs=1e-3)}
