import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import torch

from dcrf_bench.errors import InputError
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
