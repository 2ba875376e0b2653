import numpy as np
import pytest

from dcrf_bench.audio.grid import FeatureSettings, constant_q
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import INACTIVE, from_notes
from dcrf_bench.datasets.tracks import Recording
from dcrf_bench.tasks.louder_voice.features import analyse
from tests.fixtures import harmonic_tones, magnitudes

RATE = 16_000
FEATURES = FeatureSettings()
pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def recording(samples, notes=(), rate=RATE, name="stem"):
    labels = from_notes(*np.reshape(notes, (-1, 3)).T, name)
    return Recording(name, "S", f"{name}.wav", np.asarray(samples, np.float32), rate, labels)


def played(notes, seconds, rate=RATE, name="stem"):
    return recording(harmonic_tones(notes, seconds, rate), notes, rate, name)


def noise(samples):
    return np.random.default_rng(0).normal(size=samples)


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_bursts_and_their_labels_fall_on_the_same_frames(rate):
    bursts = [(time - 0.015, time + 0.015, pitch) for time in (1, 59) for pitch in (36, 88)]
    song = analyse("song", [played(bursts[i::2], 60, rate) for i in (0, 1)], FEATURES)
    assert song.cqt.shape == (2, 2, 3001, 207)
    for spectrogram, labels, pitch in zip(magnitudes(song), song.pitches, (36, 88), strict=True):
        level = spectrogram[:, 3 * (pitch - 24)]
        assert (level[:1500].argmax(), 1500 + level[1500:].argmax()) == (50, 2950)
        assert np.flatnonzero(labels == pitch).tolist() == [50, 2950]


@pytest.mark.parametrize(("pitch", "peak"), [(69, 135), (69.4, 136)])
def test_the_grid_does_not_follow_the_tuning(pitch, peak):
    song = analyse("song", [played([(0, 1, pitch)], 1)], FEATURES)
    assert magnitudes(song)[0, 25].argmax() == peak
    assert song.pitches[0, 25] == 69


def test_other_settings_move_the_grid():
    features = FeatureSettings(sample_rate=22_050, hop=441, bins=60, bins_per_semitone=1)
    song = analyse("song", [played([(0.5, 1, 69)], 1)], features)
    assert song.cqt.shape == (1, 2, 51, 60)
    assert magnitudes(song)[0, 37].argmax() == 45
    assert np.flatnonzero(song.pitches[0] == 69).tolist() == list(range(25, 50))


def test_cached_tracks_give_the_spectrum_and_level_of_their_mixture():
    first = harmonic_tones([(0, 1, 60)], 1, RATE)
    second = 0.01 * harmonic_tones([(0, 0.5, 60), (0.5, 1, 67)], 1, RATE)
    song = analyse("song", [recording(first), recording(second)], FEATURES)
    weights = np.array([1, 0.6])
    mixture = weights @ [wave / np.sqrt(np.mean(wave**2)) for wave in (first, second)]
    assert song.correlation[0, 1] > 0.4
    assert weights @ song.correlation @ weights == pytest.approx(np.mean(mixture**2))
    real, imaginary = np.tensordot(weights, song.cqt, 1)
    np.testing.assert_allclose(real + 1j * imaginary, constant_q(mixture, FEATURES).T, atol=1e-3)


@pytest.mark.parametrize(("samples", "frames"), [(7, 1), (8000, 26)])
def test_short_audio_gives_finite_features(samples, frames):
    song = analyse("song", [recording(noise(samples))], FEATURES)
    assert song.cqt.shape == (1, 2, frames, 207)
    assert np.isfinite(song.cqt).all() and song.cqt.any()


def test_a_track_without_notes_is_kept():
    song = analyse("song", [played([(0, 1, 60)], 1), recording(noise(RATE), name="mute")], FEATURES)
    assert song.names == ("stem", "mute")
    assert (song.pitches[1] == INACTIVE).all()


def test_a_slightly_shorter_track_cuts_no_other():
    song = analyse("song", [recording(noise(RATE - 640)), recording(noise(RATE))], FEATURES)
    assert song.pitches.shape == (2, 51)


@pytest.mark.parametrize(
    ("samples", "notes", "cause"),
    [
        ([], (), "is empty"),
        (np.zeros(RATE), (), "is silent"),
        (np.full(RATE, 0.1), (), "is silent"),
        (np.append(noise(RATE), np.nan), (), "not finite"),
        (noise(RATE // 2), (), "lasts 0.50 s, but good.wav lasts 1.00 s"),
        (noise(RATE), [(3, 4, 60)], "a note at 3.00 s"),
    ],
)
def test_unusable_audio_is_refused_by_name(samples, notes, cause):
    tracks = [recording(noise(RATE), name="good"), recording(samples, notes, name="bad")]
    with pytest.raises(InputError, match=f"^bad.wav .*{cause}"):
        analyse("song", tracks, FEATURES)
