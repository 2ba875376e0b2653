import numpy as np
import pytest
import torch

from dcrf_bench.common.errors import InputError
from dcrf_bench.tasks.louder_voice.conditions import interferers, mixtures_of
from dcrf_bench.tasks.louder_voice.evaluation import predict
from dcrf_bench.tasks.louder_voice.mixing import every_pair
from dcrf_bench.tasks.louder_voice.settings import Condition
from dcrf_bench.tasks.louder_voice.songs import BACKGROUND
from dcrf_bench.training.system import System, build_system
from tests.songs import CPU, small_settings, toy_song


def test_one_interferer_is_every_pair():
    song = toy_song(voices="SSAAB")
    found, pairs = mixtures_of(song, Condition(), 5), every_pair(song, 5)
    assert [(m.target, m.gains) for m in found] == [(m.target, m.gains) for m in pairs]


@pytest.mark.parametrize(("count", "mixtures"), [(0, 4), (2, 12), (3, 4)])
def test_several_interferers_share_the_energy(count, mixtures):
    found = mixtures_of(toy_song(voices="SATB"), Condition(interferers=count), 10)
    assert len({(m.target, frozenset(m.gains)) for m in found}) == len(found) == mixtures
    for mixture in found:
        assert len(set(mixture.gains) - {mixture.target}) == count
        assert mixture.rms**2 == pytest.approx(1.1 if count else 1)


def test_too_few_voices_are_an_error():
    with pytest.raises(InputError, match="duet has 2 voices, too few for 2"):
        mixtures_of(toy_song("duet", voices="SSA"), Condition(interferers=2), 5)


def test_a_background_is_in_every_mixture_and_is_no_voice():
    found = mixtures_of(
        toy_song(voices=("S", "A", BACKGROUND)),
        Condition(background="noise", background_db=20),
        0,
    )
    assert [(m.target, m.gains) for m in found] == [(0, {1: 1, 2: 0.1}), (1, {0: 1, 2: 0.1})]
    assert [interferers(mixture) for mixture in found] == [[1], [0]]


def test_pieces_are_decoded_apart_and_joined_in_order():
    class Counting(System):
        def predict(self, batch):
            return torch.arange(batch.classes.shape[1]).expand_as(batch.classes)

    mixtures = every_pair(toy_song(), 5)[:1]
    (found,) = predict(
        Counting(None), mixtures, Condition(piece_seconds=0.3), small_settings(), CPU
    )
    assert found.tolist() == [*range(15), *range(15), *range(10)]


def test_a_dcrfs_own_output_is_its_marginals():
    torch.manual_seed(0)
    settings, mixtures = small_settings(model__gamma=0.5), every_pair(toy_song(), 5)
    system = build_system(settings)

    def decoded(decoder):
        system.decoder = decoder
        return np.array(predict(system, mixtures, Condition(), settings, CPU))

    own, marginals, best_path = map(decoded, ("own", "marginals", "viterbi"))
    assert (own == marginals).all()
    assert (own != best_path).any()
