"""`TRANSLATIONS` lets `torch.onnx.export` write Θ and the best path in standard operators.

    torch.onnx.export(model, inputs, dynamo=True, custom_translation_table=TRANSLATIONS)

This module needs `onnxscript`, and the exported model only an ONNX runtime. Every kind of
transitions becomes a matrix for each move. Its sums are products in float64 where the bound in
`regimes` allows, and else in the log domain. The functions under `@_script` are not run by Python:
onnxscript compiles their source, and torch's exporter does not let one call another.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxscript
from onnxscript import opset18
from onnxscript.onnx_types import TensorType

from dcrf_bench.crf import ops
from dcrf_bench.crf.graph import band_width

op: Any = opset18
_DOUBLE = int(onnxscript.DOUBLE.dtype)
_LOWEST = -1e30  # what is taken off values that are all -inf, so that they stay so
_REACH = 600.0  # float64 reaches to e^-708, so a product loses under e^-108 of any sum

# Scripts annotate only their results, which the exporter counts. Others would fix the types.
# mypy: allow-untyped-defs, allow-incomplete-defs


def _script(*choices: bool) -> Any:
    """Return a decorator for a script. Its versions need different domains in one model."""
    domain = onnxscript.values.Opset("dcrf." + "".join(map(str, choices)), 1)
    return onnxscript.script(domain, default_opset=opset18)


def _sweep(varies: bool, is_band: bool, hard: bool) -> Any:
    """Return a script that gives the messages. Frames come first, in the order of the sweep."""

    @_script(varies, is_band, hard)
    def sweep(scores, restarts, moves, weights, places, gamma) -> TensorType:
        wide, reach = op.Cast(gamma, to=_DOUBLE), gamma * _REACH
        lowest = op.CastLike(_LOWEST, gamma)

        @onnxscript.graph()
        def step(arriving, frame, restart, move):
            matrices, sources = op.Identity(weights), op.Constant(value_ints=[1])
            if varies:
                matrices = op.Gather(weights, move, axis=1)
            if is_band:
                matrices = op.Gather(matrices, places, axis=1)
            message = op.Where(restart, op.CastLike(0.0, arriving), arriving)
            arrived = frame + message
            belief = arrived - op.ReduceMax(arrived, sources)
            column = op.Unsqueeze(belief, op.Constant(value_ints=[2]))
            if hard:
                sums = op.ReduceMax(column + matrices, sources)
            else:
                row = op.Exp(op.CastLike(op.Unsqueeze(belief, sources), wide) / wide)
                if op.ReduceMin(matrices, keepdims=0) > -reach:
                    peak = op.ReduceMax(column, sources)
                    logs = op.Log(op.MatMul(row, op.Exp(op.CastLike(matrices, wide) / wide)))
                    logs = op.CastLike(logs, belief)
                else:
                    peak = op.Max(op.ReduceMax(column + matrices, sources), lowest)
                    logs = op.Log(op.ReduceSum(op.Exp((column + matrices - peak) / gamma), sources))
                sums = peak + gamma * logs
            return op.Squeeze(sums, sources), message

        first = op.Expand(op.CastLike(0.0, scores), op.Shape(scores, start=1))
        _, messages = op.Scan(first, scores, restarts, moves, body=step, num_scan_inputs=3)
        return messages

    return sweep


def _walk_back(varies: bool, is_band: bool) -> Any:
    """Return a script that gives the best path's states. Frames come first, from the last back."""

    @_script(varies, is_band)
    def walk_back(beliefs, restarts, moves, weights, places) -> TensorType:
        @onnxscript.graph()
        def step(following, belief, restart, move):
            matrices, states = op.Identity(weights), op.Squeeze(op.Shape(belief, start=1))
            if varies:
                matrices = op.Gather(weights, move, axis=1)
            if is_band:
                matrices = op.Gather(matrices, places, axis=1)
            rows = op.Flatten(matrices, axis=2)
            zero = op.Constant(value_int=0)  # a plain 0 is cast, and onnxruntime warns of that
            firsts = op.Range(zero, op.Squeeze(op.Shape(rows, end=1)), states)
            options = op.Where(restart, belief, belief + op.Gather(rows, firsts + following))
            state = op.ArgMax(options, axis=1, keepdims=0)
            return state, op.Identity(state)

        first = op.Expand(op.Constant(value_int=0), op.Shape(beliefs, start=1, end=2))
        _, path = op.Scan(first, beliefs, restarts, moves, body=step, num_scan_inputs=3)
        return path

    return walk_back


class _TracedChain:
    """This holds an operation's inputs as values of the ONNX graph, with the frames first."""

    def __init__(self, scores: Any, weights: Any, arcs: Any, extra: int, lengths: Any) -> None:
        self.frames = op.Range(0, op.Squeeze(op.Shape(scores, start=1, end=2)), 1)
        frames, last = op.Unsqueeze(self.frames, [1, 2]), op.Reshape(op.Sub(lengths, 1), [1, -1, 1])
        self.inside = op.LessOrEqual(frames, last)
        self.restarts = {False: op.Equal(frames, 0), True: op.GreaterOrEqual(frames, last)}
        inside = self.cleared(op.Transpose(scores, perm=[1, 0, 2]))
        self.peaks = op.ReduceMax(inside, [2])
        self.scores = op.Sub(inside, self.peaks)
        rank = len(weights.shape)
        self.varies, self.is_band = rank > 2, rank == 3  # a fixed band becomes one matrix
        self.weights, self.places = _as_matrices(scores, weights, arcs, extra)

    def cleared(self, values: Any) -> Any:
        """Put 0 in the padding."""
        return op.Where(self.inside, values, op.CastLike(0, values))

    def messages(self, gamma: float | None, reverse: bool) -> Any:
        """Sweep at a temperature, or with None for the best path."""
        order, moves = _flipped if reverse else op.Identity, self._moves(-1 if reverse else 0)
        by_frame = map(order, (self.scores, self.restarts[reverse], moves))
        sweep = _sweep(self.varies, self.is_band, hard=gamma is None)
        return order(
            sweep(*by_frame, *self._transitions(reverse), _number(gamma or 1, self.scores))
        )

    def best_path(self) -> Any:
        beliefs = op.Add(self.scores, self.messages(None, reverse=False))
        by_frame = map(_flipped, (beliefs, self.restarts[True], self._moves(0)))
        states = _walk_back(self.varies, self.is_band)(*by_frame, *self._transitions(reverse=True))
        return op.Unsqueeze(_flipped(states), [2])

    def _moves(self, shift: int) -> Any:
        """Return the index of each frame's weights. One that is out of range is never used."""
        last = op.Sub(op.Squeeze(op.Shape(self.weights, start=1, end=2)), 2)
        return op.Max(op.Min(op.Add(self.frames, shift), last), 0)

    def _transitions(self, reverse: bool) -> tuple[Any, Any]:
        if not reverse:
            return self.weights, self.places
        if self.is_band:
            return self.weights, op.Transpose(self.places, perm=[1, 0])
        swapped = [0, 1, 3, 2] if self.varies else [0, 2, 1]
        return op.Transpose(self.weights, perm=swapped), self.places


def _as_matrices(scores: Any, weights: Any, arcs: Any, extra: int) -> tuple[Any, Any]:
    """Return matrices that peak at 0, or the weights of a band that varies, and a band's places."""
    rank, places = len(weights.shape), op.Constant(value_int=0)
    if arcs is not None:
        weights = _arcs_as_matrices(scores, weights, arcs)
    elif rank == 2:
        weights = op.Unsqueeze(weights, [0])
    elif rank != 4:
        places = _band_places(scores.shape[2], weights.shape[-1], extra)
        if rank == 1:
            weights = op.Unsqueeze(op.Gather(weights, places), [0])
    peaks = op.ReduceMax(weights, [-1] if rank == 3 else [-2, -1])
    weights = op.Sub(weights, op.Max(peaks, _number(_LOWEST, weights)))
    # With one more move, an input of a single frame has one to look up.
    return op.Pad(weights, [0, 1], None, [1]) if rank > 2 else weights, places


def _arcs_as_matrices(scores: Any, weights: Any, arcs: Any) -> Any:
    states, by_item = op.Shape(scores, start=2), arcs.shape[0] == 3
    items = op.Shape(scores, end=1) if by_item else op.Constant(value_ints=[1])
    index = op.Gather(arcs, [2, 0, 1]) if by_item else op.Pad(arcs, [1, 0], None, [0])
    shape = op.Concat(items, states, states, axis=0)
    forbidden = op.Expand(_number(-math.inf, weights), shape)
    return op.ScatterND(forbidden, op.Transpose(index, perm=[1, 0]), weights)


def _band_places(states: Any, size: Any, extra: int) -> Any:
    """Return the place of each move among a band's numbers, as (states, states)."""
    if not (isinstance(states, int) and isinstance(size, int)):
        raise ValueError("to export a Band, its width and the number of states must be fixed")
    width, span = band_width(size, extra, states), states - extra
    sources, targets = (op.Unsqueeze(op.Range(0, states, 1), [axis]) for axis in (1, 0))
    moves = op.Sub(targets, sources)
    places = op.Where(op.LessOrEqual(op.Abs(moves), width // 2), op.Add(moves, width // 2), width)
    in_rows = op.Add(op.Mul(sources, states), op.Add(targets, width + 1 - span * states))
    in_columns = op.Add(op.Mul(sources, extra), op.Add(targets, size - span * extra - span))
    return op.Where(
        op.Less(sources, span), op.Where(op.Less(targets, span), places, in_columns), in_rows
    )


def _number(value: float, like: Any) -> Any:
    """Return a constant in the type of `like`, without passing through float32."""
    return op.CastLike(op.Constant(value=onnxscript.ir.tensor(np.float64(value))), like)


def _flipped(values: Any) -> Any:
    return op.Slice(values, [-1], [-(2**62)], [0], [-1])


def _batch_first(values: Any) -> Any:
    return op.Transpose(values, perm=[1, 0, 2])


def _soft_viterbi(
    scores: Any, weights: Any, arcs: Any, extra: int, lengths: Any, gamma: float
) -> Any:
    chain = _TracedChain(scores, weights, arcs, extra, lengths)
    before, after = (chain.messages(gamma, reverse) for reverse in (False, True))
    totals = op.Add(chain.scores, op.Add(before, after))
    lowered = op.Div(op.Sub(totals, op.ReduceMax(totals, [2])), _number(gamma, totals))
    theta = chain.cleared(op.Softmax(lowered, axis=2))
    theta, peaks, before, after = map(_batch_first, (theta, chain.peaks, before, after))
    return theta, op.Squeeze(peaks, [2]), before, after


def _viterbi(scores: Any, weights: Any, arcs: Any, extra: int, lengths: Any) -> Any:
    chain = _TracedChain(scores, weights, arcs, extra, lengths)
    return op.Squeeze(_batch_first(chain.cleared(chain.best_path())), [2])


TRANSLATIONS: dict[Any, Callable[..., Any]] = {
    ops.soft_viterbi: _soft_viterbi,
    ops.viterbi: _viterbi,
}
