import itertools

import numpy as np
import pytest
import torch

from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.results.weights import load_system, save_weights
from dcrf_bench.tasks.louder_voice.batches import pair_accuracy
from dcrf_bench.tasks.louder_voice.mixing import Mixture, mix
from dcrf_bench.tasks.louder_voice.settings import ModelSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.task import TASK
from dcrf_bench.temporal.chain import ChainBatch
from dcrf_bench.training.system import build_system
from tests.paper import RunSettings
from tests.songs import CPU, TRAIN, VALIDATION, small_settings, train


def trained(temporal, folder):
    changes = {"training__epochs": 25, "gmm_hmm__acoustic_scale": 1, "fine_tuning__epochs": 3}
    changes |= {"band__cost_per_bin": 0.1, "band__leap_cost": 1, "gmm_hmm__components": 2}
    settings = small_settings(model__temporal=temporal, **changes)
    first = TASK.systems[temporal].starts_from
    parent = first and trained(first, folder)[0]
    return *train(settings, folder / f"{temporal}.pt", parent=parent), settings


@pytest.mark.parametrize(
    "temporal", ["none_viterbi", "gmm_hmm", "dnn_hmm", "dnn_hmm_mmi", "dnn_hmm_smbr"]
)
def test_each_learns_an_easy_task_and_is_stored_whole(tmp_path, temporal):
    system, progress, settings = trained(temporal, tmp_path)
    save_weights(system.state_dict(), settings, tmp_path / "weights.pt")
    loaded = load_system(tmp_path / "weights.pt", settings)
    assert pair_accuracy(loaded, VALIDATION, 5, settings.mixing, CPU) == progress.best_score
    assert pair_accuracy(loaded, VALIDATION, 20, settings.mixing, CPU) > 0.6  # chance is 1/12


def test_the_hybrid_divides_by_the_priors_and_ignores_padding():
    settings = small_settings(model__temporal="dnn_hmm")
    system, song = build_system(settings), TRAIN[0]
    system.prepare([song])
    short, whole = Mixture(song, 0, {2: 0.5}, 0, 12), Mixture(song, 0, {2: 0.5})
    alone, padded = (mix(mixtures, settings.mixing, CPU) for mixtures in ([short], [short, whole]))
    scores = system.chain(alone).scores[0]
    torch.testing.assert_close(system.chain(padded).scores[0, :12], scores)
    priors = torch.tensor([(song.pitches == pitch).mean() for pitch in range(24, 36)]).float()
    posteriors = system.log_posteriors(alone)[0].exp() * (priors > 0)
    torch.testing.assert_close(scores.exp() * priors, posteriors)


def test_sequence_losses_equal_enumeration():
    """There are 13 states, so the first and the last have one pitch class."""
    torch.manual_seed(0)
    chain, labels = (
        ChainBatch(torch.randn(1, 3, 13), torch.randn(13, 13)),
        torch.tensor([12, INACTIVE, 1]),
    )
    paths = torch.tensor(list(itertools.product(range(13), repeat=3)))
    totals = chain.scores[0, range(3), paths].sum(1)
    weights = (totals + chain.transitions[paths[:, :-1], paths[:, 1:]].sum(1)).softmax(0)
    paths, known = paths[:, [0, 2]], labels[[0, 2]]
    expected = {
        "dnn_hmm_mmi": -weights[(paths == known).all(1)].sum().log(),
        "dnn_hmm_smbr": weights @ (paths % 12 != known % 12).float().sum(1),
    }
    for name, loss in expected.items():
        system = build_system(small_settings(model__temporal=name, features__bins=39))
        torch.testing.assert_close(system.sequence_loss(chain, labels[None, :, None]), loss)


def test_viterbi_over_the_band_removes_a_one_frame_leap():
    settings = small_settings(model__temporal="none_viterbi")
    system = build_system(settings)
    system.front_end.weight.data = torch.eye(71)[35]
    batch = mix([Mixture(TRAIN[0], 0, {}, 0, 5)], settings.mixing, CPU)
    batch.spectra.zero_()[0, range(5), [3, 3, 21, 3, 3]] = 5
    assert system.log_probabilities(batch).argmax(-1).tolist() == [[1, 1, 7, 1, 1]]
    assert system.predict(batch).tolist() == [[1] * 5]


def test_pyin_follows_a_tone_in_whole_tracks_and_in_pieces():
    settings = RunSettings(model=ModelSettings(temporal="pyin"))
    pitches = np.repeat([[57, 60], [50, 50]], [25, 26], axis=1).astype(np.int16)
    hz = np.repeat(440 * 2 ** ((pitches[:, :50] - 69) / 12), 320, axis=1)
    waves = (2**0.5 * np.sin(2 * np.pi * hz.cumsum(axis=1) / 16000)).astype(np.float32)
    cqt = np.zeros((2, 2, 51, 207), np.float32)
    song = SongFeatures("s", ("a", "b"), ("S", "B"), cqt, pitches, np.eye(2), waves)
    system = build_system(settings)
    system.prepare([song])
    mixtures = [Mixture(song, 0, {1: 0.01}), Mixture(song, 0, {1: 0.01}, 30, 40)]
    whole, piece = system.predict(mix(mixtures, settings.mixing, CPU)).tolist()
    assert (whole[2:22], whole[28:49]) == ([9] * 20, [0] * 21)
    assert piece == [0] * 10 + [INACTIVE] * 41
