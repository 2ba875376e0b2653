"""These checks refuse an argument of the wrong type, shape or device."""

import math
from collections.abc import Sequence
from numbers import Integral, Real

import torch
from torch import Tensor
from torch.autograd import forward_ad


def check_scores(scores: Tensor) -> None:
    check_tensor("scores", scores)
    if scores.ndim != 3 or 0 in scores.shape:
        raise ValueError(
            f"scores must be (batch, frames, states), each at least 1, got {tuple(scores.shape)}"
        )
    check_floats("scores", scores, scores.shape, scores.device)


def check_gamma(gamma: float) -> None:
    if isinstance(gamma, Tensor):
        raise TypeError("gamma must be a number; to learn it, divide scores and transitions by it")
    if not isinstance(gamma, float | Real | torch.SymFloat):
        raise TypeError(f"gamma must be a number, got {type_name(gamma)}")
    if not 0 < gamma < math.inf:
        raise ValueError(f"gamma must be positive and finite, got {gamma}; viterbi is the limit 0")


def check_count(name: str, count: int, least: int) -> None:
    if isinstance(count, bool) or not isinstance(count, int | Integral | torch.SymInt):
        raise TypeError(f"{name} must be a whole number, got {count!r}")
    if count < least:
        raise ValueError(f"{name} must be at least {least}, got {count}")


def check_boundary(name: str, boundary: Tensor, scores: Tensor) -> None:
    """Refuse start or end scores that are neither (states,) nor (batch, states)."""
    check_tensor(name, boundary)
    batch, _, states = scores.shape
    check_floats(name, boundary, (batch, states) if boundary.ndim > 1 else (states,), scores.device)


def check_floats(name: str, tensor: Tensor, shape: Sequence[int], device: torch.device) -> None:
    check_shape(name, tensor, shape)
    if not tensor.is_floating_point():
        raise TypeError(f"{name} must be floating point, got {tensor.dtype}")
    if tensor.device != device:
        raise ValueError(f"{name} must be on {device} like the scores, got {tensor.device}")
    # A registered operation would drop the tangent without a word.
    if forward_ad.unpack_dual(tensor).tangent is not None:
        raise NotImplementedError("the CRF layer has no forward-mode derivatives; use backward")


def check_integers(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    check_shape(name, tensor, shape)
    if tensor.is_floating_point() or tensor.dtype == torch.bool:
        raise TypeError(f"{name} must be integers, got {tensor.dtype}")


def check_shape(name: str, tensor: Tensor, shape: Sequence[int]) -> None:
    check_tensor(name, tensor)
    if tensor.shape != shape:
        raise ValueError(f"{name} must have shape {tuple(shape)}, got {tuple(tensor.shape)}")


def check_tensor(name: str, value: object) -> None:
    if not isinstance(value, Tensor):
        advice = (
            "its method expand" if type_name(value).endswith("Durations") else "torch.as_tensor"
        )
        raise TypeError(f"{name} must be a torch.Tensor, got {type_name(value)}; use {advice}")


def type_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")


def under_torch_func() -> bool:
    """Say whether a transform of `torch.func` is running, whose tensors hide their values."""
    return torch._C._are_functorch_transforms_active()
