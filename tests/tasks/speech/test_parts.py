"""The front end, the Gaussians, the tree, the network and the statistics, each against a peer."""

import json
from dataclasses import replace

import jiwer
import numpy as np
import pytest
import torch
from sklearn.mixture import GaussianMixture

from dcrf_bench.patches.safe_librosa import librosa
from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.speech import front_end
from dcrf_bench.tasks.speech.decoding import count_errors
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.tasks.speech.systems import tree
from dcrf_bench.tasks.speech.task import TASK
from dcrf_bench.training.gaussians import Gaussians, moments
from dcrf_bench.training.system import build_system


def test_the_features_are_librosas():
    audio = np.random.default_rng(0).standard_normal(4000).astype(np.float32)
    frames = {"sr": 16_000, "n_fft": 512, "hop_length": 160, "win_length": 400, "window": "hamming"}
    bands = {"n_mels": 40, "fmin": 60, "fmax": 7600, "htk": True, "norm": None}
    emphasised = librosa.effects.preemphasis(audio, zi=0)
    banks = front_end.filter_banks(audio)
    theirs = np.log(librosa.feature.melspectrogram(y=emphasised, **frames, **bands))
    np.testing.assert_allclose(banks.T, theirs, atol=0.05)  # its triangles are straight in hertz
    cepstra = librosa.feature.mfcc(S=banks.T.numpy(), n_mfcc=13)
    slopes = librosa.feature.delta(cepstra, width=5, mode="nearest")
    np.testing.assert_allclose(front_end.mfccs(banks).T[:26], np.r_[cepstra, slopes], atol=1e-4)


@pytest.mark.filterwarnings("ignore:Best performing")
def test_a_round_of_the_gaussians_is_scikit_learns():
    frames = torch.randn(200, 3, generator=torch.Generator().manual_seed(0)) ** 3
    ours = Gaussians(1, 3, 3)
    ours.split(torch.tensor([2]))
    theirs = GaussianMixture(2, covariance_type="diag", max_iter=1, reg_covar=0)
    theirs.set_params(weights_init=[0.5, 0.5], means_init=ours.means[0, :2].numpy())
    theirs.set_params(precisions_init=np.ones((2, 3))).fit(frames.double().numpy())
    ours.update((ours(frames)[1] @ moments(frames)).double(), 0.02, 3)
    np.testing.assert_allclose(ours(frames)[0][0], theirs.score_samples(frames.numpy()), rtol=1e-4)
    assert ours.log_weights.isfinite().sum() == 2


def test_the_tree_finds_the_context_that_matters_and_places_one_that_was_never_heard():
    """Phone 1 starts higher after 3 and 4, which sound alike. It never comes before 4."""
    generator, sound = torch.Generator().manual_seed(0), [0, 5, 5.5, -5, -5.5]
    statistics = {}
    for phone, position in np.ndindex(5, 3):
        sums = statistics[phone, position] = torch.zeros(5, 5, 3, dtype=torch.float64)
        for left, right in np.ndindex(5, 5):
            mean = sound[phone] + 2 * ((phone, position) == (1, 0) and left in (3, 4))
            frames = mean + torch.randn(40, 1, generator=generator)
            sums[left, right] = moments(frames).sum(dim=0) * ((phone, right) != (1, 4))
    tying, sums = tree.grow(statistics, 5, most_states=16)
    assert len(sums) == len(tying.unique()) == 16
    first = tying[:, 1, :, 0]
    assert len(first[:3].unique()) == len(first[3:].unique()) == 1 and first[0, 0] != first[3, 0]
    assert sums[:, 0].sum() == sum(each[..., 0].sum() for each in statistics.values())
    silence = tree.grow(statistics, 5, most_states=10_000)[0][:, 0]
    assert len(silence.unique()) == 3


def network(name):
    torch.manual_seed(0)
    system = build_system(changed(TASK.defaults, {"model.temporal": name, "network.width": 8}))
    language = {
        "lexicon": {"a": [["X"]], "b": [["Y"]]},
        "transcripts": [["a"], ["a", "b"]],
        "ngrams": [],
    }
    text = torch.tensor(list(json.dumps(language).encode()), dtype=torch.uint8)
    system.build(text, torch.arange(9).view(3, 1, 3).repeat(3, 1, 3, 1), torch.full((9,), 0.5))
    return system.eval()


def utterance(frames, words=("a",)):
    return Utterance("ann", "one", words, torch.randn(frames, 40), torch.zeros(frames, 39))


@pytest.mark.parametrize("name", ["dnn", "dnn_dcrf", "bilstm", "tcn", "transformer"])
def test_an_utterance_scores_the_same_in_any_batch(name):
    system, short = network(name), utterance(11)
    for weight in system.parameters():
        weight.data += 0.3 * torch.randn_like(weight)
    padded, alone = system([short, utterance(30)])[0, :11], system([short])[0]
    torch.testing.assert_close(padded, alone, atol=1e-4, rtol=0)


def test_the_dcrf_starts_as_its_control():
    heard = [utterance(9)]
    torch.testing.assert_close(network("dnn_dcrf")(heard), network("dnn_softmax")(heard))


def test_the_sequence_losses_of_three_frames_are_those_worked_by_hand():
    """Three frames hold one phone: silence, "a" or "b". The unigram gives these 3/8 and 2/8."""
    said, scores = utterance(3), torch.zeros(1, 3, 9)
    scores[0, 0, 6] = 6 * np.log(2)  # doubles "b", at the usual temperature
    silence, a, b = 1, 3 / 8, 2 * 2 / 8
    mmi, smbr = network("dnn_mmi"), network("dnn_smbr")
    smbr.alignments = {said: (torch.tensor([3, 4, 5]), torch.ones(3))}
    losses = [each.sequence_loss(scores, [said]) for each in (mmi, smbr)]
    right = a / (silence + a + b)
    assert losses == pytest.approx([-np.log(right), 3 * (1 - right)], rel=1e-4)


@pytest.mark.parametrize("name", ["dnn_mmi", "dnn_smbr"])
def test_a_batch_has_the_alignments_and_the_loss_of_its_utterances(name):
    system, batch = network(name), [utterance(9), replace(utterance(14), words=("b", "a", "b"))]
    system.alignments, scores = system.align(batch), torch.randn(2, 14, 9)
    for each in batch:
        torch.testing.assert_close(system.alignments[each], system.align([each])[each])
    alone = [
        system.sequence_loss(own[None, : len(each)], [each])
        for own, each in zip(scores, batch, strict=True)
    ]
    torch.testing.assert_close(system.sequence_loss(scores, batch), sum(alone))


def test_errors_are_counted_as_jiwer_counts_them():
    rng = np.random.default_rng(0)
    for _ in range(200):
        said, heard = (
            rng.choice(list("abcd"), rng.integers(least, 7)).tolist() for least in (1, 0)
        )
        theirs, ours = (
            jiwer.process_words(" ".join(said), " ".join(heard)),
            count_errors(said, heard),
        )
        assert ours == {kind: getattr(theirs, kind) for kind in ours}
