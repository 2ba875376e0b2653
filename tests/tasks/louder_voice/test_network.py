import pytest
import torch

from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import ModelSettings
from dcrf_bench.tasks.louder_voice.systems.network import FrontEnd, PitchClassPooling
from dcrf_bench.training.system import build_system
from tests.paper import RunSettings
from tests.songs import MODULES, small_settings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_front_end_is_a_same_padded_convolution():
    front_end, spectra = FrontEnd(9), torch.randn(2, 5, 9)
    expected = torch.conv1d(spectra.view(10, 1, 9), front_end.weight[None, None], padding="same")
    torch.testing.assert_close(front_end(spectra), expected.view(2, 5, 9))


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
    network = build_system(RunSettings(model=ModelSettings(temporal=temporal)))
    assert (network.temporal_size(), network.size()) == (count, count + 413)


@pytest.mark.parametrize("states", ["bins", "classes"])
@pytest.mark.parametrize("temporal", MODULES)
def test_padding_changes_no_output(temporal, states):
    network = build_system(small_settings(model__temporal=temporal, model__states=states))
    spectra = torch.rand(2, 9, 36)
    padded = network.log_probabilities(Batch(spectra, None, torch.tensor([4, 9])))
    alone = network.log_probabilities(Batch(spectra[:1, :4], None, None))
    torch.testing.assert_close(padded[0, :4], alone[0])
    torch.testing.assert_close(padded.exp().sum(dim=-1)[:, :4], torch.ones(2, 4))


def test_on_pitch_classes_the_layer_has_twelve_states():
    network = build_system(small_settings(model__temporal="dcrf", model__states="classes"))
    assert network.temporal_size() == 144
    assert network.state_classes.tolist() == list(range(12))


def test_a_setting_that_a_system_does_not_declare_cannot_be_read():
    network = build_system(small_settings(model__temporal="none"))
    with pytest.raises(AttributeError, match="reads `gamma`, so list it in its `reads`"):
        _ = network.settings.model.gamma
