import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, nullcontext

import pytest
import torch
from torch import nn

from dcrf_bench.common.errors import InputError
from dcrf_bench.crf import card_check
from dcrf_bench.temporal.layers import read_both_ways
from dcrf_bench.training.devices import claim_device, gpu_slot, visible_gpus

GPUS = ["3", "MIG-1/2/0"]


def test_four_jobs_share_two_gpus_and_a_killed_one_frees_its_place(tmp_path):
    fork = multiprocessing.get_context("fork")
    taken = fork.SimpleQueue()

    def hold():
        with gpu_slot(GPUS, 2, tmp_path) as index:
            taken.put(index)
            time.sleep(60)

    def claim():
        with gpu_slot(GPUS, 2, tmp_path) as index:
            return index

    jobs, places = [fork.Process(target=hold) for _ in range(4)], []
    with ThreadPoolExecutor(1) as pool, ExitStack() as cleanup:
        for job in jobs:
            job.start()
            cleanup.callback(job.kill)
            places.append(taken.get())
        assert places == [0, 1, 0, 1]
        fifth = pool.submit(claim)
        with pytest.raises(TimeoutError):
            fifth.result(timeout=0.5)
        jobs[1].kill()
        assert fifth.result(timeout=30) == 1


def test_inherited_gpu_ids_are_kept(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5, 2")
    assert visible_gpus() == ["5", "2"]
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    assert visible_gpus() == ["0", "1"]


def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with claim_device("auto", 1) as device:
        assert device.type == "cpu"
    with pytest.raises(InputError, match="no GPU"), claim_device("cuda", 1):
        pass


@pytest.fixture
def card(monkeypatch, tmp_path):
    """A pretended one, on which the kernels pass."""
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(card_check, "kernels_pass", lambda _: True)
    torch.backends.cudnn.allow_tf32 = True  # torch's default


def test_auto_takes_a_card_only_with_the_kernels(card, monkeypatch):
    with claim_device("auto", 1) as device:
        assert device.type == "cuda"
    monkeypatch.setattr(card_check, "kernels_pass", lambda _: False)
    with claim_device("auto", 1) as device:
        assert device.type == "cpu"
        monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("the card's place is still held"))
        with claim_device("cuda", 1) as device:
            assert device.type == "cuda"


def test_no_system_uses_tf32_on_a_card(card):
    torch.backends.cuda.matmul.allow_tf32 = True
    with claim_device("cuda", 1):
        cudnn = torch.backends.cudnn
        for operation in (cudnn.rnn, cudnn.conv, torch.backends.cuda.matmul):
            assert operation.fp32_precision != "tf32"
        assert os.environ["NVIDIA_TF32_OVERRIDE"] == "0"


@pytest.mark.parametrize(("frames", "with_cudnn"), [(65_535, True), (65_536, False)])
def test_cudnn_gets_no_track_that_is_too_long_for_it(card, frames, with_cudnn):
    def stop(*_):
        raise InterruptedError(f"cuDNN: {torch.backends.cudnn.enabled}")

    ours, users, track = nn.LSTM(1, 1, batch_first=True), nn.GRU(1, 1), torch.zeros(1, frames, 1)
    ours.forward = users.forward = stop
    with claim_device("cuda", 1):
        for call in (
            lambda: read_both_ways(ours, track, None),
            lambda: read_both_ways(ours, track, torch.tensor([frames])),
            lambda: nn.Sequential(users)(track.transpose(0, 1)),
            lambda: users(track[0]),
        ):
            with pytest.raises(InterruptedError, match=str(with_cudnn)):
                call()
            assert torch.backends.cudnn.enabled
