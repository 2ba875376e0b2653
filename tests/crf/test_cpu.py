"""The Numba backend among threads and processes."""

import gc
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch

import dcrf_bench
from dcrf_bench.crf import Arcs, Band, entropy, nll, soft_viterbi, viterbi
from dcrf_bench.crf.backends import use_backend
from dcrf_bench.crf.cpu import memory
from dcrf_bench.crf.cpu import threads as cpu_threads


@pytest.fixture(params=["openmp", "plain"])
def eager_threads(request, monkeypatch):
    """Either kind of thread, for the smallest of jobs."""
    monkeypatch.setattr(cpu_threads, "_WORK_PER_THREAD", 1)
    if request.param == "plain":
        monkeypatch.setattr(cpu_threads, "_openmp_parallel", None)


@pytest.mark.skipif(sys.platform != "linux", reason="other builds of torch may have no OpenMP")
def test_torchs_openmp_is_found():
    assert cpu_threads._openmp_parallel is not None


def test_jobs_run_side_by_side_and_their_errors_reach_the_caller(threads, eager_threads):
    threads(2)
    caller, meeting = threading.get_ident(), threading.Barrier(2, timeout=60)

    def job():
        meeting.wait()
        if threading.get_ident() != caller:
            raise KeyError("from the other thread")

    with pytest.raises(KeyError, match="from the other thread"):
        cpu_threads.run([job, job], 2)


KINDS = {
    "matrix": lambda weights: weights,
    "band": lambda weights: Band(weights[0, :27], weights[1, 0]),
    "arcs": lambda weights: Arcs(*(weights > 0.5).nonzero().T, weights[weights > 0.5]),
    "band by move": lambda weights: Band(
        weights[0, :27] * torch.linspace(0, 1, 11 * 79).view(11, 79, 1)
    ),
    "graphs": lambda weights: [KINDS["arcs"](weights.roll(item, 0)) for item in range(11)],
    "by item": lambda weights: weights * torch.arange(11).view(11, 1, 1, 1) / 9,
    "by move": lambda weights: weights * torch.linspace(0, 1, 11 * 79).view(11, 79, 1, 1),
}


@pytest.mark.parametrize(
    ("kind", "gamma"),
    [*((kind, gamma) for kind in KINDS for gamma in (1, 0.03)), ("matrix", 0.001)],
)
def test_threads_change_no_bit(threads, eager_threads, kind, gamma):
    leaves = torch.randn(11, 80, 29, requires_grad=True), torch.randn(29, 29, requires_grad=True)
    weights, lengths = torch.randn(11, 80, 29), torch.randint(1, 81, (11,))

    def results(count):
        threads(count)
        inputs = leaves[0], KINDS[kind](leaves[1])
        theta, paths = soft_viterbi(*inputs, gamma, lengths), viterbi(*inputs, lengths)
        loss = (nll(*inputs, paths, lengths) + entropy(*inputs, 1.0, lengths)).sum()
        return theta, paths, *torch.autograd.grad((theta, loss), leaves, (weights, None))

    single = results(1)
    for count in (2, 5):
        assert all(map(torch.equal, results(count), single))
    with use_backend("torch"):
        torch.testing.assert_close(single, results(1), rtol=1e-3, atol=1e-3 / gamma)


def test_memory_is_reused_only_when_its_last_view_has_gone():
    like = torch.zeros(2**17)
    gc.collect()
    view = memory.fresh(like)[1:].numpy()
    address = view.ctypes.data - like.itemsize
    other = memory.fresh(like)
    assert other.data_ptr() != address
    del view
    assert len(memory._spare) == 1
    assert memory.fresh(like).data_ptr() == address
    gc.collect()
    assert not memory._spare


def test_reused_memory_leaves_no_trace():
    inputs = torch.randn(4, 500, 40, requires_grad=True), torch.randn(40, 40, requires_grad=True)
    weights, lengths = torch.randn(4, 500, 40), [500, 1, 250, 77]

    def results(stale):
        blocks = [memory.fresh(weights).fill_(stale) for _ in range(6)]
        del blocks
        theta = soft_viterbi(*inputs, 1.0, lengths)
        return theta, viterbi(*inputs, lengths), *torch.autograd.grad(theta, inputs, weights)

    assert all(map(torch.equal, results(torch.nan), results(0.0)))


class Decoded(torch.utils.data.Dataset):
    def __init__(self, threads):
        self.scores, self.transitions = torch.randn(8, 20, 9), torch.randn(9, 9)
        self.threads = threads

    def __len__(self):
        return 1

    def __getitem__(self, _):
        torch.set_num_threads(self.threads)
        return soft_viterbi(self.scores, self.transitions)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("threads_in_worker", [1, 2])
def test_works_in_a_forked_worker_after_threads_have_run(threads, monkeypatch, threads_in_worker):
    monkeypatch.setattr(cpu_threads, "_WORK_PER_THREAD", 1)
    threads(2)
    dataset = Decoded(threads_in_worker)
    expected = soft_viterbi(dataset.scores, dataset.transitions)
    (theta,) = torch.utils.data.DataLoader(
        dataset, batch_size=None, num_workers=1, multiprocessing_context="fork", timeout=60
    )
    assert torch.equal(theta, expected)


# Eight forked processes call one kernel, and each prints whether it had to compile it.
RACE = """
import multiprocessing, os, numpy as np
from dcrf_bench.crf.cpu import frames

def work():
    values = np.float32([0, 1])
    frames.rescale(values, 2.0, 0.0)
    assert values[1] == 2
    os.write(1, b"compiled " if frames.rescale.stats.cache_misses else b"loaded ")

frames.rescale.targetctx.refresh()
workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(8)]
for worker in workers: worker.start()
for worker in workers: worker.join()
"""


def run_python(script, **variables):
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {key: str(value) for key, value in variables.items()}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.split()


def test_a_read_only_install_compiles_once_for_all_and_again_after_an_edit(tmp_path):
    package = tmp_path / "site" / "dcrf_bench"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(dcrf_bench.__file__).parent, package, ignore=ignore)
    (package / "crf/cpu/__pycache__").touch()  # unlike a permission, a file stops root too
    variables = {"PYTHONPATH": package.parent, "HOME": tmp_path, "XDG_CACHE_HOME": tmp_path}

    once = ["compiled"] + ["loaded"] * 7
    assert sorted(run_python(RACE, **variables)) == once
    with (package / "crf/cpu/rows.py").open("a") as helpers:
        helpers.write("# edited\n")
    assert sorted(run_python(RACE, **variables)) == once


def test_the_first_call_of_a_process_may_come_from_many_threads():
    script = """
import sys, numpy as np, torch
from dcrf_bench.crf.cpu import log_domain, threads
torch.set_num_threads(8)
sys.setswitchinterval(1e-5)
threads.run([lambda: log_domain.packed(np.eye(2), 128)] * 8, 8)
print("done")
"""
    assert run_python(script) == ["done"]


def test_the_torch_backend_needs_neither_numba_nor_torchs_compiler():
    script = """
import sys, torch
from dcrf_bench.crf import DCRF
from dcrf_bench.crf.backends import use_backend
with use_backend("torch"):
    DCRF(3)(torch.randn(1, 4, 3)).square().sum().backward()
print(*sys.modules)
"""
    assert not {"numba", "torch._dynamo"} & set(run_python(script))
