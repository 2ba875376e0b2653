"""This module says what a backend must compute.

In the terms used throughout, with `lse` the log-sum-exp at temperature γ:

- The *belief* of a frame is its scores plus the message that reaches it, less their maximum.
- The *message* to state j of the next frame is `lse_i(belief[i] + transitions[i, j])`. The first
  frame gets 0. A forward sweep gives the messages `before`, and a reverse sweep gives `after`.
- Θ is the softmax of `(scores + before + after) / γ`.
- Θ is the gradient of the soft score, so its backward pass is a product with a symmetric Hessian:
  the covariance of each state, and of each transition, with the sum of the incoming gradient along
  the path. The *tangent* of a state is the centred mean of that sum up to its frame, given the
  state. Tangents take one more sweep in each direction.
"""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from torch import Tensor

from dcrf_bench.crf.chain import Chain


class Direction(Enum):
    FORWARD = "forward"
    REVERSE = "reverse"


class MoveValues(NamedTuple):
    """These are a value for each move, to be added along a path."""

    values: Tensor  # shaped like `chain.transitions`
    gains: Tensor  # (batch,): each item's factor on them
    means: Tensor  # `move_means`, times the gains


class Backend(Protocol):
    """A backend is a module of functions. Results are contiguous, and 0 in padding.

    A total is (batch,) in the device's widest float, leaves out `chain.offsets`, and is -inf for
    an item with no legal path. Incoming gradients are divided by `scale` to be at most 1. A
    gradient to the transitions is shaped like `chain.transitions`.

    It may also have `SHORTCUTS`: by the name of an operation, a function that takes the scores,
    a tensor of matrices, the lengths and the further arguments. It gives the results, or else None.
    And it may have `fresh`, which stands in for `torch.empty_like`.
    """

    def sweep(self, chain: Chain, directions: Sequence[Direction]) -> tuple[list[Tensor], Tensor]:
        """Return the messages of each direction, shaped like the scores, and the soft total."""

    def marginals(
        self, chain: Chain, before: Tensor, after: Tensor, spare: Tensor | None = None
    ) -> Tensor:
        """Return Θ. It may be written over `spare`, which can be one of the messages."""

    def marginals_backward(
        self, chain: Chain, before: Tensor, after: Tensor, theta: Tensor, grad: Tensor, scale: float
    ) -> tuple[Tensor, Tensor]:
        """Return the gradients of `(grad * Θ).sum()` to scores and to transitions."""

    def transition_counts(
        self, chain: Chain, before: Tensor, theta: Tensor, weights: Tensor, scale: float
    ) -> Tensor:
        """Return how often each transition is expected, summed over the weighted items."""

    def viterbi(self, chain: Chain) -> tuple[Tensor, Tensor]:
        """Return the best paths and their totals."""

    def best_sweep(self, chain: Chain) -> tuple[Tensor, Tensor]:
        """Return the forward messages at γ = 0, and the best paths' totals."""

    def walk_back(
        self, chain: Chain, before: Tensor, paths: Tensor, free: Tensor, draws: Tensor | None
    ) -> None:
        """Fill the first `free` (count, batch) frames of `paths` (count, batch, frames).

        Each state is the best given the next, or is drawn by its uniform number in `draws`.
        """

    def move_means(
        self, chain: Chain, before: Tensor, theta: Tensor, values: Tensor | None
    ) -> Tensor:
        """Return the mean value of the move into each frame, as (batch, frames).

        With no values: the entropy of the previous frame's state, given this frame's.
        """

    def covariances(
        self,
        chain: Chain,
        before: Tensor,
        after: Tensor,
        theta: Tensor,
        grad: Tensor,
        moves: MoveValues,
    ) -> tuple[Tensor, Tensor]:
        """Return each state's and move's covariance with a path's sum of `grad` and `moves`."""
