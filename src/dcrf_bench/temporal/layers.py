"""Layers that several temporal modules and front ends share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

CUDNN_MOST_FRAMES = 65_535  # with more it stops with CUDNN_STATUS_NOT_SUPPORTED


def candidates(scores: Tensor) -> Tensor:
    """Return the square roots of the probabilities, in which weaker candidates still show."""
    return (scores.log_softmax(dim=-1) / 2).exp()


def linear(frames: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Apply `nn.functional.linear` to (batch, frames, size), twice as fast on AMD processors."""
    if frames.device.type != "cpu":
        return nn.functional.linear(frames, weight, bias)
    # MKL's product leaves AVX-512 unused there, and oneDNN's convolution does not. A dilation
    # changes nothing in one tap, but makes torch choose oneDNN even on one thread.
    image = frames.contiguous()[:, :, None].permute(0, 3, 1, 2)
    return nn.functional.conv2d(image, weight[:, :, None, None], bias, dilation=2).squeeze(3).mT


def read_both_ways(lstm: nn.LSTM, frames: Tensor, lengths: Tensor | None) -> Tensor:
    """Return the hidden states, with each backward pass starting at its own sequence's end."""
    if lengths is None:
        return lstm(frames)[0]
    packed = pack_padded_sequence(frames, lengths.cpu(), batch_first=True, enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0], batch_first=True, total_length=frames.shape[1])[0]


@contextmanager
def long_tracks_without_cudnn() -> Iterator[None]:
    """Give torch's own kernels what is too long for cuDNN, in every LSTM, GRU and RNN.

    The hooks are global so that they reach the layers inside a user's model.
    """
    enabled = torch.backends.cudnn.enabled

    def before(module: nn.Module, inputs: tuple[Any, ...]) -> None:
        nonlocal enabled
        if isinstance(module, nn.RNNBase):
            enabled = torch.backends.cudnn.enabled
            # A hook does not see an input that is given by keyword.
            fits = bool(inputs) and _frames(module, inputs[0]) <= CUDNN_MOST_FRAMES
            torch.backends.cudnn.enabled = enabled and fits

    def after(module: nn.Module, *_: object) -> None:
        if isinstance(module, nn.RNNBase):
            torch.backends.cudnn.enabled = enabled

    with (
        register_module_forward_pre_hook(before),
        register_module_forward_hook(after, always_call=True),
    ):
        yield


def _frames(layer: nn.RNNBase, batch: Tensor | PackedSequence) -> int:
    if isinstance(batch, PackedSequence):
        return len(batch.batch_sizes)
    return batch.shape[-2 if layer.batch_first else 0]
