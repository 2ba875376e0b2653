"""The Numba backend among threads and processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import dcrf_bench
from dcrf_bench.crf import nll, soft_viterbi, viterbi
from dcrf_bench.crf.backends import use_backend
from dcrf_bench.crf.cpu import threads as cpu_threads


@pytest.mark.parametrize("gamma", [1.0, 0.03, 0.001])
def test_threads_change_no_bit(threads, monkeypatch, gamma):
    monkeypatch.setattr(cpu_threads, "_WORK_PER_THREAD", 1)
    inputs = torch.randn(11, 30, 29, requires_grad=True), torch.randn(29, 29, requires_grad=True)
    weights, lengths = torch.randn(11, 30, 29), torch.randint(1, 31, (11,))

    def results(count):
        threads(count)
        theta, paths = soft_viterbi(*inputs, gamma, lengths), viterbi(*inputs, lengths)
        loss = nll(*inputs, paths, lengths).sum()
        return theta, paths, *torch.autograd.grad((theta, loss), inputs, (weights, None))

    single = results(1)
    for count in (2, 5):
        assert all(map(torch.equal, results(count), single))
    with use_backend("torch"):
        torch.testing.assert_close(single, results(1), rtol=1e-3, atol=1e-3 / gamma)


class Decoded(torch.utils.data.Dataset):
    def __init__(self):
        self.scores, self.transitions = torch.randn(8, 20, 9), torch.randn(9, 9)

    def __len__(self):
        return 1

    def __getitem__(self, _):
        return soft_viterbi(self.scores, self.transitions)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_works_in_a_forked_worker_after_threads_have_run(threads, monkeypatch):
    monkeypatch.setattr(cpu_threads, "_WORK_PER_THREAD", 1)
    threads(2)
    dataset = Decoded()
    expected = dataset[0]
    (theta,) = torch.utils.data.DataLoader(
        dataset, batch_size=None, num_workers=1, multiprocessing_context="fork", timeout=60
    )
    assert torch.equal(theta, expected)


# Eight forked processes call one kernel, and each prints whether it had to compile it.
RACE = """
import multiprocessing, os, numpy as np
from dcrf_bench.crf.cpu import kernels, rows

def work():
    scores, paths = np.float32([[[0, 1]]]), np.zeros((1, 1), np.int64)
    batch = rows.Batch(scores, scores.max(2), np.ones(1, np.int64))
    kernels.backtrack(batch, scores[0], scores, np.zeros(2, np.float32), paths)
    assert paths[0, 0] == 1
    os.write(1, b"compiled " if kernels.backtrack.stats.cache_misses else b"loaded ")

kernels.backtrack.targetctx.refresh()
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
