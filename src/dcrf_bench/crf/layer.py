"""`DCRF` is the CRF as a module that owns its transitions."""

from typing import Any

import torch
from torch import Tensor, nn

from dcrf_bench.crf import checks, functional
from dcrf_bench.crf.arguments import Lengths
from dcrf_bench.crf.stream import Model, Stream
from dcrf_bench.crf.transitions import (
    Arcs,
    Band,
    Transitions,
    flatten,
    is_list_of_graphs,
    toeplitz_matrix,
)


class DCRF(nn.Module):
    """This differentiable Viterbi layer turns scores (batch, frames, states) into Θ of that shape.

    Args:
        states: The number of states.
        gamma: The temperature of all methods but `nll`. It may be changed at any time.
        toeplitz: Keep one score for each diagonal, `T[i, j] = weight[j - i + states - 1]`.
        learnable: Whether the layer's scores are parameters or buffers.
        initial: Transitions of any kind, to be copied. The default is a standard normal matrix.
            A band's `outside` is learned only if it is a tensor.
        boundaries: Also keep `start` and `end` scores for each state, at first 0.

    >>> DCRF(12, toeplitz=True)(torch.randn(8, 100, 12)).shape
    torch.Size([8, 100, 12])
    """

    weight: Tensor
    start: Tensor | None
    end: Tensor | None
    arcs: Tensor  # as in `arguments.Inputs`; only for `Arcs`, or a list of them
    outside: Tensor  # these three only for a `Band`
    rows: Tensor | None
    columns: Tensor | None

    def __init__(
        self,
        states: int,
        *,
        gamma: float = 1.0,
        toeplitz: bool = False,
        learnable: bool = True,
        initial: Transitions | None = None,
        boundaries: bool = False,
    ) -> None:
        super().__init__()
        if states < 1:
            raise ValueError(f"states must be at least 1, got {states}")
        checks.check_gamma(gamma)
        self.states, self.gamma, self.toeplitz = states, gamma, toeplitz

        if isinstance(initial, Band | Arcs) or is_list_of_graphs(initial):
            weight = self._keep_structure(initial, learnable)
        else:
            weight = self._matrix(initial)
        self._keep("weight", weight, learnable)
        self._keep("start", weight.new_zeros(states) if boundaries else None, learnable)
        self._keep("end", weight.new_zeros(states) if boundaries else None, learnable)

    def _matrix(self, initial: Any) -> Tensor:
        shape = (2 * self.states - 1,) if self.toeplitz else (self.states, self.states)
        weight = torch.randn(shape) if initial is None else torch.as_tensor(initial)
        varies = weight.ndim == 4 and not self.toeplitz
        if weight.shape[2 * varies :] != shape:
            raise ValueError(f"initial must have shape {shape}, got {tuple(weight.shape)}")
        return weight if weight.is_floating_point() else weight.to(torch.get_default_dtype())

    def _keep_structure(self, initial: Any, learnable: bool) -> Tensor:
        if self.toeplitz:
            raise ValueError(f"toeplitz is for a matrix, not for {type(initial).__name__}")
        listed = is_list_of_graphs(initial)
        some = next(each for each in initial if isinstance(each, Arcs)) if listed else initial
        checks.check_tensor("the weights", some.weights)
        device = some.weights.device
        weights, arcs, _ = flatten(initial, self.states, device)
        if isinstance(initial, Band):
            dtype = torch.promote_types(initial.weights.dtype, torch.float32)
            outside = torch.as_tensor(initial.outside, dtype=dtype, device=device)
            self._keep("outside", outside, learnable and isinstance(initial.outside, Tensor))
            self._keep("rows", initial.rows, learnable)
            self._keep("columns", initial.columns, learnable)
            return initial.weights
        self._keep("arcs", arcs, learnable=False)
        if listed:
            self._arc_counts = [len(each.weights) for each in initial]
        return weights

    def _keep(self, name: str, value: Tensor | None, learnable: bool) -> None:
        if value is not None:
            value = value.detach().clone(memory_format=torch.contiguous_format)
        if learnable and value is not None:
            self.register_parameter(name, nn.Parameter(value))
        else:
            self.register_buffer(name, value)

    @property
    def transitions(self) -> Any:
        """Return the kind that `initial` had, which by default is a matrix as [from, to]."""
        if hasattr(self, "_arc_counts"):
            parts = (each.split(self._arc_counts) for each in (*self.arcs[:2], self.weight))
            return [Arcs(*own) for own in zip(*parts, strict=True)]
        if hasattr(self, "arcs"):
            return Arcs(self.arcs[0], self.arcs[1], self.weight)
        if hasattr(self, "outside"):
            return Band(self.weight, self.outside, rows=self.rows, columns=self.columns)
        return toeplitz_matrix(self.weight, self.states) if self.toeplitz else self.weight

    def _for(self, scores: Tensor) -> Transitions:
        """Return the transitions. A graph would fit any states, and let transposed scores pass."""
        checks.check_scores(scores)
        if scores.shape[2] != self.states:
            raise ValueError(
                f"scores must be (batch, frames, {self.states}), got {tuple(scores.shape)}"
            )
        return self.transitions

    @property
    def _ends(self) -> dict[str, Any]:
        return {"start": self.start, "end": self.end}

    def forward(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """Return Θ, shaped like the scores."""
        return functional.soft_viterbi(scores, self._for(scores), self.gamma, lengths, **self._ends)

    def soft_score(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """Return the soft maximum of the path scores, as (batch,)."""
        return functional.soft_score(scores, self._for(scores), self.gamma, lengths, **self._ends)

    def nll(self, scores: Tensor, states: Tensor, lengths: Lengths = None) -> Tensor:
        """Return the negative log-likelihood of whole or partial labels. γ plays no part."""
        return functional.nll(scores, self._for(scores), states, lengths, **self._ends)

    def entropy(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """Return the entropy of the paths in nats, as (batch,)."""
        return functional.entropy(scores, self._for(scores), self.gamma, lengths, **self._ends)

    def viterbi(self, scores: Tensor, lengths: Lengths = None) -> Tensor:
        """Return the best path, as (batch, frames)."""
        return functional.viterbi(scores, self._for(scores), lengths, **self._ends)

    def best_paths(
        self, scores: Tensor, count: int, lengths: Lengths = None
    ) -> tuple[Tensor, Tensor]:
        """Return the best paths (count, batch, frames), and their scores (count, batch)."""
        return functional.best_paths(scores, self._for(scores), count, lengths, **self._ends)

    def sample(
        self,
        scores: Tensor,
        count: int,
        lengths: Lengths = None,
        *,
        generator: torch.Generator | None = None,
    ) -> Tensor:
        """Draw paths at random, as (count, batch, frames)."""
        inputs = scores, self._for(scores), count, self.gamma, lengths
        return functional.sample(*inputs, generator=generator, **self._ends)

    def stream(self, lag: int = 10, *, best_path: bool = False) -> Stream:
        """Return a `Stream` that decodes each sequence with the layer as it is at its start."""
        return _LayerStream(self, lag, best_path)

    def extra_repr(self) -> str:
        return f"{self.states}, gamma={self.gamma}, toeplitz={self.toeplitz}"


class _LayerStream(Stream):
    """This asks the layer anew for each sequence, since a layer may replace its tensors."""

    def __init__(self, layer: DCRF, lag: int, best_path: bool) -> None:
        super().__init__(layer.transitions, lag, gamma=layer.gamma, best_path=best_path)
        self._layer = layer

    def _model(self) -> Model:
        return Model(self._layer.transitions, self._layer.gamma, self._layer.start, self._layer.end)
