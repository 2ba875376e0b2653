"""This module plans for slots: a graph, matrices that vary, or moves that have values."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.cpu import frames
from dcrf_bench.crf.cpu.compiling import Array
from dcrf_bench.crf.cpu.memory import aligned, fresh, round_up, scratch, transposed
from dcrf_bench.crf.cpu.plan import Steps, WorkPlan
from dcrf_bench.crf.cpu.rows import INF
from dcrf_bench.crf.cpu.slot_pairs import SlotMeans, SlotPairs, collect
from dcrf_bench.crf.cpu.slot_step import BELIEF, HardSlotStep, SlotStep
from dcrf_bench.crf.cpu.slot_tile import DEPTH, MOVE_DEPTH
from dcrf_bench.crf.cpu.slots import (
    FACTORS,
    VALUES,
    WAYS,
    WEIGHTS,
    Slots,
    Varying,
    packed,
    windows_of,
)
from dcrf_bench.crf.cpu.vectors import CACHE_LINE, LANES
from dcrf_bench.crf.graph import Graph
from dcrf_bench.crf.regimes import Rescaling

_ARC_COST = 8  # in multiply-adds of a matrix product


class _Tables(NamedTuple):
    """These are the fields of a `SlotStep` that depend on how its weights are laid out."""

    weights: Array
    values: Array
    factors: Array
    varying: Varying | None = None


class SlotPlan(WorkPlan):
    def __init__(
        self, chain: Chain, values: Tensor | None = None, gains: Tensor | None = None
    ) -> None:
        graph = chain.graph
        arcs = len(graph.sources) // graph.items if graph else chain.scores.shape[2] ** 2
        super().__init__(chain, step_cost=_ARC_COST * arcs)
        self.values = values
        self.gains = np.zeros(0, self.dtype) if gains is None else gains.numpy()

    def regimes(self) -> Iterable[None]:
        return [None]

    def regime_of(self, messages: Tensor) -> None:
        return None

    def steps(self, reverse: bool, regime: Rescaling | None) -> Steps:
        return self._steps(reverse, self.rate, self._rescaling)

    def hard_steps(self) -> Steps:
        steps = self._steps(False, INF, None)

        def of_graph(own: slice) -> HardSlotStep:
            step = steps(own)
            weights = step.weights.reshape(len(step.weights), step.weights[0].size)
            return HardSlotStep(step.slots, weights, step.rows, step.varying)

        return of_graph if self.chain.graph else steps

    def pair_sums(
        self, regime: Rescaling | None, gain: float, kernel: Any, *arguments: object
    ) -> Tensor:
        steps, rescaling, spans = self.steps(False, None), self._rescaling, len(self.spans())
        first, drop = steps(slice(0, self.items)), rescaling.drop if rescaling else 0
        weights, unit = first.weights, 2.0 ** (drop - 2 * first.lift)
        by_move, depth = self.chain.scores.new_zeros(0, 0, 0), DEPTH
        if first.varying:
            shape = self.items, self.frames - 1, self.chain.transitions.shape[2]
            by_move, weights, depth = fresh(by_move, *shape).zero_(), weights[:1], MOVE_DEPTH

        def pairs() -> SlotPairs:
            rows = scratch(depth, first.slots.width, dtype=self.dtype), self.rows(depth)
            waiting = *rows, _flags(self.states // LANES + 1), scratch(1, dtype=np.int64)
            return SlotPairs(steps(slice(0, self.items)), drop, *waiting, by_move.numpy(), unit)

        if weights.shape[1] > 1:  # each frame has its own matrix, so spans never meet
            result = fresh(self.chain.transitions).zero_()
            self.over_spans(pairs, [result.numpy()[None]] * spans, kernel, *arguments)
            frames.rescale(result.numpy().reshape(-1), gain, self.floor)
            return result

        parts = fresh(self.chain.scores, spans, 2 if rescaling else 1, weights.size).numpy()
        self.over_spans(pairs, parts.reshape(*parts.shape[:2], *weights.shape), kernel, *arguments)
        if first.varying:
            result = by_move.sum_to_size(self.chain.transitions.shape)
            frames.rescale(result.numpy().reshape(-1), gain, self.floor)
            return result

        found = np.empty(weights.size)
        collect(parts, first.factors.ravel(), unit, self.floor, found)
        if graph := self.chain.graph:
            found = np.bincount(packed(graph)[1].ravel(), found, len(self.chain.transitions))
        result = torch.from_numpy(found).double().view(self.chain.transitions.shape) * gain
        return regimes.as_result(result, self.chain.scores.dtype)

    def move_means(self, before: Tensor, theta: Tensor) -> Tensor:
        steps = self._steps(False, self.rate, None)
        return self.means_over_spans(lambda: SlotMeans(steps(slice(0, self.items))), before, theta)

    @cached_property
    def _rescaling(self) -> Rescaling | None:
        """Try products for a graph alone: a matrix for one frame cannot repay its exponentials."""
        if self.chain.graph is None or self.values is not None:
            return None
        fastest = next(regimes.candidates(self.chain), None)
        return fastest if fastest and fastest.dtype == self.chain.scores.dtype else None

    def _steps(self, reverse: bool, rate: float, rescaling: Rescaling | None) -> Steps:
        graph = self.chain.graph
        graph = graph.reversed if graph and reverse else graph
        slots, places = Slots.of_matrices(self.states), None
        if graph:
            slots, places = packed(graph, self.chain.varies)
        lift, depth = (rescaling.lift, rescaling.reach / rate) if rescaling else (0, 0.0)
        floors = np.full(self.states, -depth, self.dtype)
        most = int(np.diff(slots.bounds[:: len(WAYS)]).max()) if graph else self.states
        if graph and self.chain.varies:
            tables_for = partial(self._varying_tables, graph, reverse, rescaling is not None)
        else:
            tables_for = partial(_own, self._fixed_tables(places, reverse, rescaling))

        def step(own: slice) -> SlotStep:
            items, (weights, values, factors, varying) = own.stop - own.start, tables_for(own)
            rows = scratch(items, 4, slots.width, dtype=self.dtype)
            rows[:, BELIEF] = -INF
            flags = _flags(items, slots.block // LANES), _flags(items)
            kept = aligned(most * LANES, dtype=self.dtype)
            arrays = weights, values, self.gains[own], factors, floors, rows, *flags, kept
            return SlotStep(slots.from_item(own.start), *arrays, rate, lift, self.floor, varying)

        return step

    def _fixed_tables(
        self, places: Array | None, reverse: bool, rescaling: Rescaling | None
    ) -> _Tables:
        """Lay out all the weights at once."""
        transitions, factors = self.chain.transitions, np.zeros((0, 0), self.dtype)
        weights = _laid_out(transitions, places, reverse)
        values = weights if self.values is None else _laid_out(self.values, places, reverse)
        if rescaling:
            # By way of the square root, which cannot underflow before it is lifted.
            root = (transitions.double() * (self.rate / 2)).exp2_()
            lifted = root * 2.0**rescaling.lift * root
            lifted = torch.threshold(lifted, torch.finfo(transitions.dtype).tiny, 0)
            factors = _laid_out(lifted.to(transitions.dtype), places, reverse).reshape(1, -1)
        return _Tables(weights, values, factors)

    def _varying_tables(self, graph: Graph, reverse: bool, products: bool, own: slice) -> _Tables:
        """Make room for one move of each item, which the kernels lay out as they go."""
        transitions, items = self.chain.transitions, own.stop - own.start
        numbers = transitions, transitions if self.values is None else self.values
        weights, values = (_of_items(each.numpy(), own) for each in numbers)
        if reverse:  # so that the windows ascend
            weights, values = (each[..., ::-1].copy() for each in (weights, values))
        places, row = (
            packed(graph, varies=True)[1],
            scratch(graph.size + 2 * LANES, dtype=self.dtype),
        )
        tables = scratch(3, items, places.size, dtype=self.dtype)
        varying = Varying(weights, values, *windows_of(graph, reverse), tables, row)
        laid_out = varying.tables.reshape(3, items, 1, *places.shape)
        factors = varying.tables[FACTORS, : items * products]
        return _Tables(laid_out[WEIGHTS], laid_out[VALUES], factors, varying)


def _own(tables: _Tables, own: slice) -> _Tables:
    return _Tables(_of_items(tables.weights, own), _of_items(tables.values, own), tables.factors)


def _of_items(array: Array, own: slice) -> Array:
    return array[own] if len(array) > 1 else array


def _flags(*shape: int) -> Array:
    """Return flags in whole cache lines, since each thread writes to its own all the time."""
    return scratch(*shape[:-1], round_up(shape[-1], CACHE_LINE), dtype=bool)


def _laid_out(values: Tensor, places: Array | None, reverse: bool) -> Array:
    """Lay out something shaped like the transitions as (items, moves, slots, columns)."""
    if places is None:
        matrices = values.numpy() if values.ndim == 4 else values.numpy()[None, None]
        return transposed(matrices) if reverse else matrices
    lanes = aligned(1, 1, *places.shape, dtype=values.numpy().dtype)
    values.numpy().take(places, out=lanes[0, 0], mode="clip")
    return lanes
