"""A plan shares out the work on a chain. Each kind of transitions supplies its steps and pairs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.crf import regimes
from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.cpu import frames, threads
from dcrf_bench.crf.cpu.compiling import Array
from dcrf_bench.crf.cpu.log_domain import HardStep, LogPairs, LogStep
from dcrf_bench.crf.cpu.memory import aligned, round_up, scratch, transposed
from dcrf_bench.crf.cpu.rescaled import (
    RescaledPairs,
    RescaledStep,
    ValuedMeans,
    ValuedStep,
    exponentiated,
    valued_panels,
)
from dcrf_bench.crf.cpu.rows import BatchArrays
from dcrf_bench.crf.cpu.tile import ROWS
from dcrf_bench.crf.cpu.vectors import LANES
from dcrf_bench.crf.regimes import Rescaling

# Each span of frames has its own sum for the transitions to clear and collect, so it is not short.
_MOST_SPANS, _LEAST_SPAN = 8, 200
# What a sweep spends outside its product, in multiply-adds, on each state and on each frame.
STATE_COST, _FRAME_COST = 48, 1000

Steps = Callable[[slice], Any]  # makes the step for some of the items
Course = tuple[slice, tuple[BatchArrays, Any, bool]]  # items, and a sweep's first arguments


class WorkPlan(ABC):
    """A regime is a `Rescaling` for the whole batch, or None if each sum is exact by itself."""

    together = 1  # items that share a pass over the transitions

    def __init__(self, chain: Chain, step_cost: int) -> None:
        self.chain, self.rate = chain, chain.rate
        self.whole = BatchArrays(chain.scores.numpy(), chain.peaks.numpy(), chain.lengths.numpy())
        self.items, self.frames, self.states = self.whole.scores.shape
        self.dtype = self.whole.scores.dtype
        self.floor = regimes.smallest_result(chain.scores.dtype)
        frame_cost = step_cost + self.states * STATE_COST + _FRAME_COST
        self.worth = threads.worth(self.items * self.frames * frame_cost)
        self.threads = threads.at_most(self.worth)

    @abstractmethod
    def regimes(self) -> Iterable[Rescaling | None]:
        """Return the regimes to try in a sweep, in order. The last never gives up."""

    @abstractmethod
    def regime_of(self, messages: Tensor) -> Rescaling | None:
        """Return the fastest regime that is exact on a finished sweep."""

    @abstractmethod
    def steps(self, reverse: bool, regime: Rescaling | None) -> Steps: ...

    @abstractmethod
    def hard_steps(self) -> Steps: ...

    @abstractmethod
    def pair_sums(
        self, regime: Rescaling | None, gain: float, kernel: Any, *arguments: object
    ) -> Tensor:
        """Return `gain` times each transition's sum, which `kernel` adds up span by span."""

    def shares(self, together: int, directions: int = 1) -> Iterator[tuple[slice, BatchArrays]]:
        """Split the batch so that each thread has one share of one direction."""
        scores, peaks, lengths = self.whole
        for own in threads.split(self.items, -(-self.threads // directions), together):
            yield own, BatchArrays(scores[own], peaks[own], lengths[own])

    def courses(self, reverse: bool, directions: int, steps: Steps) -> list[Course]:
        return [
            (own, (batch, steps(own), reverse))
            for own, batch in self.shares(self.together, directions)
        ]

    def spans(self) -> list[slice]:
        """Split the frames by their size alone, into a power of 2, which shares out well."""
        count = min(self.worth, _MOST_SPANS, max(1, self.items * self.frames // _LEAST_SPAN))
        return threads.split(self.frames, 1 << (count.bit_length() - 1))

    def over_spans(
        self,
        pairs: Callable[[], Any],
        sums: Sequence[Array] | Array,
        kernel: Any,
        *arguments: object,
    ) -> Any:
        """Run a kernel of `frames` on each span with its sums. Return one thread's pairs."""
        waiting = iter(list(zip(self.spans(), sums, strict=True)))

        def job(own: Any, row: Array) -> None:
            for span, out in waiting:
                kernel(self.whole, own, span.start, span.stop, row, out, *arguments)

        each = [pairs() for _ in range(min(self.threads, len(sums)))]
        threads.run([partial(job, own, self.rows()) for own in each], self.threads)
        return each[0]

    def means_over_spans(self, pairs: Callable[[], Any], before: Tensor, theta: Tensor) -> Tensor:
        """Run pairs whose sums are one number for each item and frame, and return those."""
        means = theta.new_zeros(theta.shape[:2])
        arguments = frames.counts, before.numpy(), theta.numpy(), self.rows(self.items)
        self.over_spans(pairs, [means.numpy()] * len(self.spans()), *arguments)
        return means

    def rows(self, *count: int) -> Array:
        return scratch(*count, self.states, dtype=self.dtype)


class DensePlan(WorkPlan):
    together = ROWS

    def __init__(self, chain: Chain) -> None:
        super().__init__(chain, step_cost=chain.transitions.numel())

    def regimes(self) -> Iterable[Rescaling | None]:
        yield from regimes.candidates(self.chain)
        yield None

    def regime_of(self, messages: Tensor) -> Rescaling | None:
        fastest = next(regimes.candidates(self.chain), None)
        if fastest is None or self.chain.spread * self.rate <= fastest.reach:
            return fastest
        return regimes.choose(self.chain, depth=-float(messages.detach().min()))

    def steps(self, reverse: bool, regime: Rescaling | None) -> Steps:
        transitions = self._transitions(reverse)
        if regime is None:
            return lambda own: LogStep.of(transitions, own.stop - own.start, self.rate)
        panels = exponentiated(transitions, self.rate, regime)
        return lambda own: RescaledStep.of(panels, own.stop - own.start, self.rate, regime)

    def hard_steps(self) -> Steps:
        return lambda own: HardStep.of(self._transitions(), own.stop - own.start)

    def pair_sums(
        self, regime: Rescaling | None, gain: float, kernel: Any, *arguments: object
    ) -> Tensor:
        transitions = self._transitions()
        pairs: Any = partial(LogPairs.of, transitions, self.rate)
        if regime:
            pairs = partial(RescaledPairs.of, self.states, self.rate, regime)
        dtype = np.dtype(f"f{regime.dtype.itemsize}") if regime else self.dtype
        sums = aligned(len(self.spans()), self.states, round_up(self.states, LANES), dtype=dtype)
        last = self.over_spans(pairs, sums, kernel, *arguments)

        result = torch.empty_like(self.chain.transitions)
        inputs = last, sums, transitions, gain, self.floor, result.numpy()
        workers = min(self.threads, threads.worth(self.states**2 * STATE_COST))
        shares = threads.split(self.states, workers)
        threads.run(
            [partial(frames.collect, *inputs, own.start, own.stop) for own in shares], workers
        )
        return result

    def _transitions(self, reverse: bool = False) -> Array:
        transitions = self.chain.transitions.numpy()
        return transposed(transitions) if reverse else transitions


class ValuedPlan(DensePlan):
    """This plans for a matrix whose moves have values, in a regime that is known to be exact.

    The products need values of at most 1. So `scale` divides the moves' values, and is large enough
    for any others that add up to `beside` in a frame.
    """

    def __init__(
        self, chain: Chain, regime: Rescaling, values: Tensor, gains: Tensor, beside: float
    ) -> None:
        super().__init__(chain)
        self.regime, self.gains = regime, gains.numpy()
        # A move that lies this low has no weight, and its value may be anything.
        self.values = values.masked_fill(chain.transitions < -2 * regime.reach / self.rate, 0)
        largest = max(regimes.scale_of(self.values), beside)
        self.scale = min(2 * largest, 1 / torch.finfo(values.dtype).tiny)

    def regime_of(self, messages: Tensor) -> Rescaling:
        return self.regime

    def steps(self, reverse: bool, regime: Rescaling | None) -> Steps:
        panels = self._panels(reverse)
        return lambda own: ValuedStep.of(panels, self.gains[own], self.rate, self.regime)

    def move_means(self, before: Tensor, theta: Tensor, entropy: bool) -> Tensor:
        inputs = self._panels(False), self.rate, self.regime, theta.numpy(), self.scale, entropy
        return self.means_over_spans(partial(ValuedMeans.of, *inputs), before, theta)

    def _panels(self, reverse: bool) -> Array:
        values = (self.values.T if reverse else self.values).numpy() / self.scale
        return valued_panels(self._transitions(reverse), values, self.rate, self.regime)
