"""A script that runs the Triton kernels in the interpreter, and watches each access to memory.

The interpreter runs a program as one thread, so a missing barrier changes no result there. Nor,
most of the time, does an access just outside a tensor.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from dcrf_bench.benchmarks.check_gpu import start_interpreter
from dcrf_bench.crf.contract.cases import assert_matches
from dcrf_bench.crf.contract.oracle import recursion

start_interpreter()

from triton.runtime.interpreter import interpreter_builder as builder  # noqa: E402

from dcrf_bench.crf import gpu, viterbi  # noqa: E402
from dcrf_bench.crf.backends import use_backend  # noqa: E402
from dcrf_bench.crf.gpu import launching, sweeps  # noqa: E402


class Watch:
    """Fails if an address is outside the arguments, or is written and used with nothing between."""

    def __init__(self):
        self._wrap("create_masked_load", lambda at, mask, *_: self.access(at, mask, "read"))
        self._wrap("create_masked_store", lambda at, _, mask, *__: self.access(at, mask, "written"))
        self._wrap("create_barrier", self.barrier)
        self._wrap("set_grid_idx", lambda *_: self.next_program())
        gpu.backend.launch = self.launch
        self.accesses = 0

    def _wrap(self, name, before):
        original = getattr(builder, name)
        setattr(builder, name, lambda *arguments: (before(*arguments), original(*arguments))[1])

    def launch(self, kernel, grid, *arguments, **keywords):
        tensors = [value for value in arguments if isinstance(value, torch.Tensor)]
        assert all(tensor.is_contiguous() for tensor in tensors)
        self.starts = np.uint64([tensor.data_ptr() for tensor in tensors])
        self.stops = self.starts + np.uint64([tensor.nbytes for tensor in tensors])
        self.by_others, self.by_program = _nothing(), _nothing()
        launching.launch(kernel, grid, *arguments, **keywords)

    def next_program(self):
        for kind, addresses in self.by_program.items():
            self.by_others[kind] |= addresses
        self.by_program, self.since_barrier = _nothing(), _nothing()

    def barrier(self):
        self.since_barrier = _nothing()

    def access(self, pointers, mask, kind):
        self.accesses += 1
        used = pointers.data[np.broadcast_to(mask.data, pointers.data.shape)]
        inside = (used[:, None] >= self.starts) & (used[:, None] < self.stops)
        assert inside.any(1).all(), f"{kind} out of bounds"
        addresses = set(used.tolist())
        for earlier in ("written", "read") if kind == "written" else ("written",):
            assert addresses.isdisjoint(self.since_barrier[earlier]), "a barrier is missing"
            assert addresses.isdisjoint(self.by_others[earlier]), "two programs race"
        self.since_barrier[kind] |= addresses
        self.by_program[kind] |= addresses


def _nothing():
    return {"read": set(), "written": set()}


def races_and_bounds(_):
    watch = Watch()
    gpu.backend._PAIR_PROGRAMS = 2  # so that a program takes several spans, as in a large batch
    # With 130 states some tiles are kept and some are read again; the lower γ needs logs.
    for states, gamma, lengths in ((3, 1.0, [2, 3, 3]), (3, 0.01, [2, 3, 3]), (130, 1.0, [3])):
        inputs = torch.randn(len(lengths), 3, states), torch.randn(states, states)
        with use_backend("triton"):
            viterbi(*inputs, lengths)
            assert_matches(recursion, *inputs, gamma, lengths, slack=1 / gamma)
    assert watch.accesses


def offsets_past_32_bits(folder):
    """The second item starts at element 2³¹, in files that are nearly all holes."""
    frames, states = 2**27, 16

    def holes(name, *shape, dtype=torch.float32):
        size = int(np.prod(shape))
        with (folder / name).open("wb") as file:
            file.truncate(size * dtype.itemsize)
        return torch.from_file(str(folder / name), True, size, dtype=dtype).view(shape)

    scores, before = holes("scores", 2, frames, states), holes("before", 2, frames, states)
    peaks, paths = holes("peaks", 2, frames), holes("paths", 2, frames, dtype=torch.int64)
    scores[1, :3] = 9 * torch.eye(states)[[5, 11, 2]]
    batch, matrices = (scores, peaks, torch.tensor([1, 3])), torch.zeros(2, states, states)
    totals = torch.empty(2, dtype=torch.float64)
    outputs = torch.empty(2, 2, states), before, before, totals
    numbers = 1.0, 0, 0, frames, states
    launching.launch(sweeps.messages, (2, 1), *batch, matrices, *outputs, *numbers, step="best")
    launching.launch(sweeps.backtrack, (2,), *batch, matrices[1], before, paths, frames, states)
    assert totals.tolist() == [0, 27]
    assert paths[1, :3].tolist() == [5, 11, 2]


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]](Path(sys.argv[2]))
