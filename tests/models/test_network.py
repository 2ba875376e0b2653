import pytest
import torch

from dcrf_bench.models.dcrf import band
from dcrf_bench.models.front_end import FrontEnd
from dcrf_bench.models.network import Network, count_parameters
from dcrf_bench.models.pooling import PitchClassPooling
from dcrf_bench.settings.catalogue import TEMPORAL_MODULES
from dcrf_bench.settings.run import FeatureSettings, ModelSettings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_front_end_is_a_same_padded_convolution():
    front_end, spectra = FrontEnd(9), torch.randn(5, 9)
    expected = torch.conv1d(spectra[:, None], front_end.weight[None, None], padding="same")[:, 0]
    torch.testing.assert_close(front_end(spectra), expected)


@pytest.mark.parametrize(
    ("centred", "classes"),
    [
        (True, {0: 0, 1: 0, 2: 1, 34: 11, 35: 0, 135: 9, 205: 8, 206: 9}),
        (False, {0: 0, 2: 0, 3: 1, 35: 11, 36: 0, 206: 8}),
    ],
)
def test_each_bin_pools_into_one_class(centred, classes):
    pooled = PitchClassPooling(207, 3, centred)(torch.eye(207)[None])[0]
    assert pooled.sum(dim=1).tolist() == [1] * 207
    assert {place: int(pooled[place].argmax()) for place in classes} == classes


def test_pooling_passes_gradients_to_the_maxima():
    salience = torch.rand(1, 2, 40, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(PitchClassPooling(40, 3, True), salience)


@pytest.mark.parametrize(
    ("temporal", "count"), [("none", 0), ("bilstm", 124_507), ("dcrf", 42_849), ("dcrf_t", 413)]
)
def test_parameter_counts_are_the_papers(temporal, count):
    network = Network(FeatureSettings(), ModelSettings(temporal=temporal))
    assert count_parameters(network.temporal) == count
    assert count_parameters(network) == count + 413


@pytest.mark.parametrize("temporal", TEMPORAL_MODULES)
def test_padding_changes_no_output(temporal):
    network = Network(FeatureSettings(bins=36), ModelSettings(temporal=temporal))
    spectra = torch.rand(2, 9, 36)
    padded = network(spectra, torch.tensor([4, 7]))
    torch.testing.assert_close(padded[0, :4], network(spectra[:1, :4])[0])
    torch.testing.assert_close(padded.exp().sum(dim=-1), torch.ones(2, 9))


@pytest.mark.parametrize("temporal", ["dcrf", "dcrf_t"])
def test_fixed_band_transitions(temporal):
    settings = ModelSettings(temporal=temporal, transition_start="band", learn_transitions=False)
    layer = Network(FeatureSettings(bins=36), settings).temporal
    assert torch.equal(layer.transitions, band(36))
    assert layer.transitions[10, 7:20].tolist() == [-3, -2, -1, 0, -1, -2, -3, -4, -5] + [-6] * 4
    assert count_parameters(layer) == 0
