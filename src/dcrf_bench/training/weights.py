"""A trained network on disk: a plain state dict, read without running pickled code."""

from pathlib import Path

import torch

from dcrf_bench.files import replacing
from dcrf_bench.models.network import Network
from dcrf_bench.settings.run import RunSettings


def save_network(network: Network, path: Path) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        torch.save({name: value.cpu() for name, value in network.state_dict().items()}, file)


def load_network(path: Path, settings: RunSettings) -> Network:
    """The network on the CPU, at the temperature `evaluation.gamma` if that is set."""
    gamma = settings.evaluation.gamma or settings.model.gamma
    network = Network(settings.features, settings.model.model_copy(update={"gamma": gamma}))
    network.load_state_dict(torch.load(path, weights_only=True))
    return network.eval()
