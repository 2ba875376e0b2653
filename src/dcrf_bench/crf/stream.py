"""A stream decodes while the frames still arrive."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from dcrf_bench.crf import arguments, checks
from dcrf_bench.crf.backends import backend_of, route
from dcrf_bench.crf.chain import Chain, UndefinedScores, check_paths_exist, first
from dcrf_bench.crf.graph import graph_of
from dcrf_bench.crf.protocol import Direction
from dcrf_bench.crf.transitions import Transitions, flatten


class _Held(NamedTuple):
    """These frames are still needed. The first carries the message from all before it."""

    scores: Tensor  # each frame less its peak
    first: int  # the number of the first
    answered: int  # 1 if its answer has been given, else 0


class Model(NamedTuple):
    """A stream copies this at the first frame of a sequence."""

    transitions: Transitions
    gamma: float
    start: Tensor | None
    end: Tensor | None


class Stream:
    """A stream gives Θ of each frame, given those up to `lag` after it, in constant memory.

    The answers do not depend on how the frames are divided among calls, and have no gradients.
    The transitions, `start` and `end` are copied at the first frame of each sequence, so a change
    to them counts from the next sequence on.

    Args:
        transitions: Of any kind. Those that vary by frame are used up in order.
        lag: How many frames an answer waits for.
        gamma: The temperature of Θ.
        best_path: Give each frame's state on the best path so far, in place of Θ. Later frames
            can overturn that path, so two answers in a row need not be joined by a legal move.
        start: Scores for the first frame.
        end: Scores for the last, which only `flush` can heed.

    >>> stream = Stream(torch.eye(3), lag=2)
    >>> [stream.push(torch.randn(1, 1, 3)).shape[1] for _ in range(4)], stream.flush().shape[1]
    ([0, 0, 1, 1], 2)
    """

    def __init__(
        self,
        transitions: Transitions,
        lag: int = 10,
        *,
        gamma: float = 1.0,
        best_path: bool = False,
        start: Tensor | None = None,
        end: Tensor | None = None,
    ) -> None:
        checks.check_count("lag", lag, least=0)
        checks.check_gamma(gamma)
        self._given = Model(transitions, gamma, start, end)
        self._lag, self._best_path = lag, best_path
        self._held: _Held | None = None
        self._window: Chain | None = None  # kept, so that the backend prepares for it once

    def push(self, scores: Tensor) -> Tensor:
        """Take (batch, frames, states), and give the answers for frames that are now `lag` old.

        They are (batch, n, states), or (batch, n) for the best path. At first n can be 0. Frames
        that are refused leave the stream as it was.
        """
        checks.check_scores(scores)
        held = self._held or self._begin(scores)
        frames = torch.cat([held.scores, self._checked(scores.detach(), held)], dim=1)
        answers, at, answered = [], 0, held.answered
        while (stop := at + answered + self._lag + 1) <= frames.shape[1]:
            found, before = self._decode(frames[:, at:stop], held.first + at)
            answers.append(found[:, answered : answered + 1].clone())
            if answered:
                at += 1
                frames[:, at].add_(before[:, 1])
            answered = 1
        # A view would keep all the frames of a long push alive.
        rest = frames[:, at:].clone() if at > 1 else frames[:, at:]
        self._held = _Held(rest, held.first + at, answered)
        return self._joined(answers, frames)

    def peek(self, scores: Tensor) -> Tensor:
        """Answer all frames that are owed, and these too, as if they came next, but keep none.

        It is for scores that are still provisional, as a network's are near the end of its input.
        """
        checks.check_scores(scores)
        held = self._held or self._begin(scores)
        frames = torch.cat([held.scores, self._checked(scores.detach(), held)], dim=1)
        found, _ = self._decode(frames, held.first)
        return self._joined([found[:, held.answered :].clone()], frames)

    def flush(self) -> Tensor:
        """Return the answers that are still owed. The next `push` begins a new sequence."""
        held, self._held = self._held, None
        if held is None:
            raise ValueError("there is nothing to flush: no frame has been pushed")
        if self._end is not None:
            held.scores[:, -1:] = _less_peaks(held.scores[:, -1:] + self._end, "the end")
        found, _ = self._decode(held.scores, held.first)
        return self._joined([found[:, held.answered :]], held.scores)

    def __getstate__(self) -> dict[str, object]:
        """A copy of the window would no longer share its memory with what the backend prepared."""
        return vars(self) | {"_window": None}

    def _model(self) -> Model:
        return self._given

    def _begin(self, scores: Tensor) -> _Held:
        transitions, gamma, start, end = self._model()
        (batch, _, states), device = scores.shape, scores.device
        transitions, worker = route(transitions, states, device, not self._best_path)
        weights, arcs, extra = flatten(transitions, states, device, batch)
        if weights.ndim > 2 and len(weights) not in (1, batch):
            raise ValueError(
                f"the transitions are for {len(weights)} items, but scores for {batch}"
            )
        self._dtype = arguments.common_type(scores, weights, start, end)
        dtype, self._gamma = arguments.type_for(gamma, self._dtype), float(gamma)
        self._start, self._end = (
            None if each is None else each.detach()[..., None, :].to(worker, copy=True)
            for each in (start, end)
        )
        self._weights, self._window = weights.detach().to(worker, dtype, copy=True), None
        self._device = device
        self._graph = graph_of(self._weights, arcs, extra, states, batch)
        self._by_frame = weights.ndim > 2 and weights.shape[1] != 1
        return _Held(self._weights.new_empty(batch, 0, states), 0, 0)

    def _checked(self, scores: Tensor, held: _Held) -> Tensor:
        (batch, waiting, states), count = held.scores.shape, scores.shape[1]
        checks.check_floats("scores", scores, (batch, count, states), self._device)
        seen = held.first + waiting
        if self._by_frame and seen + count > (most := self._weights.shape[1] + 1):
            raise ValueError(f"the transitions are for {most} frames, but {seen + count} have come")
        scores = scores.to(held.scores)
        if seen == 0 and self._start is not None:
            scores = torch.cat([scores[:, :1] + self._start, scores[:, 1:]], dim=1)
        return _less_peaks(scores, seen)

    def _decode(self, scores: Tensor, number: int) -> tuple[Tensor, Tensor]:
        """Return the answers for a window that starts at this frame, and its forward messages."""
        chain = self._window
        if chain is None or self._by_frame or chain.scores.shape != scores.shape:
            chain = self._window = self._new_window(scores, number)
        chain.scores.copy_(scores)
        backend = backend_of(chain)
        if self._best_path:
            before, totals = backend.best_sweep(chain)
            check_paths_exist(totals)
            paths = chain.lengths.new_zeros(1, *scores.shape[:2])
            backend.walk_back(chain, before, paths, chain.lengths[None], None)
            return paths[0], before
        (before, after), totals = backend.sweep(chain, [Direction.FORWARD, Direction.REVERSE])
        check_paths_exist(totals)
        return backend.marginals(chain, before, after), before

    @torch.inference_mode(False)  # it is written to in later calls, which may be outside that mode
    def _new_window(self, scores: Tensor, number: int) -> Chain:
        (batch, frames, _), weights = scores.shape, self._weights
        if self._by_frame:
            weights = weights[:, number : number + frames - 1]
        lengths = torch.full((batch,), frames, device=scores.device)
        zeros = weights.new_zeros(scores.shape)
        return Chain.of(zeros, weights, lengths, self._gamma, graph=self._graph)

    def _joined(self, answers: list[Tensor], frames: Tensor) -> Tensor:
        if not answers:
            answers = [frames[:, :0, 0].long() if self._best_path else frames[:, :0]]
        joined = answers[0] if len(answers) == 1 else torch.cat(answers, dim=1)
        return joined.to(self._device, torch.int64 if self._best_path else self._dtype)


def _less_peaks(scores: Tensor, number: int | str) -> Tensor:
    peaks = scores.amax(2, keepdim=True)
    if not math.isfinite(peaks.sum()) and (found := first(~peaks.isfinite())) is not None:
        item, frame, _ = found
        where = number if isinstance(number, str) else f"frame {number + frame}"
        if peaks[found] == -math.inf:
            raise UndefinedScores(f"batch item {item} has no legal path: {where} is all -inf")
        raise UndefinedScores(f"batch item {item} has a NaN or +inf score in {where}")
    return scores - peaks
