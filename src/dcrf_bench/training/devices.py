"""Choosing a job's device, and sharing a machine's GPUs among jobs."""

import getpass
import hashlib
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from dcrf_bench.common.errors import InputError
from dcrf_bench.crf.backends import default_backend
from dcrf_bench.temporal.layers import long_tracks_without_cudnn


@contextmanager
def gpu_slot(gpus: Sequence[str], jobs_per_gpu: int, locks: Path) -> Iterator[int]:
    """Wait for a free share of one of `gpus`, emptiest first, and yield its place in the list.

    A share is a file lock, so the operating system frees it when a job is killed.
    """
    while True:
        for share in range(jobs_per_gpu):
            for index, gpu in enumerate(gpus):
                name = hashlib.sha256(gpu.encode()).hexdigest()[:12]  # MIG ids hold slashes
                try:
                    held = FileLock(locks / f"gpu-{name}-{share}.lock").acquire(blocking=False)
                except Timeout:
                    continue
                with held:
                    yield index
                return
        time.sleep(0.2)


def visible_gpus() -> list[str]:
    """Return the machine's ids of the GPUs that torch calls cuda:0, cuda:1 and so on."""
    count = torch.cuda.device_count()
    inherited = os.environ.get("CUDA_VISIBLE_DEVICES")
    if inherited is None:
        return [str(index) for index in range(count)]
    return [gpu.strip() for gpu in inherited.split(",")][:count]


@contextmanager
def claim_device(wanted: str, jobs_per_gpu: int) -> Iterator[torch.device]:
    """Claim the device for one job. `wanted` is auto, cpu or cuda."""
    if wanted == "cpu" or not torch.cuda.is_available():
        if wanted == "cuda":
            raise InputError("device: cuda was asked for, but torch finds no GPU")
        yield torch.device("cpu")
        return
    # SLURM shares out the cards itself, and may call each job's card 0.
    owner = f"{getpass.getuser()}{os.environ.get('SLURM_JOB_ID', '')}"
    locks = Path(tempfile.gettempdir()) / f"dcrf-bench-{owner}"
    with gpu_slot(visible_gpus(), jobs_per_gpu, locks) as index:
        card = torch.device("cuda", index)
        # Asked before this process uses the card, which may admit only one at a time.
        has_kernels = default_backend(card) == "triton"
        # Without them the layer is a Python loop over frames, which the CPU's kernels outrun.
        if has_kernels or wanted == "cuda":
            _forbid_tf32()
            with torch.cuda.device(index), long_tracks_without_cudnn():
                yield card
            return
    yield torch.device("cpu")


def _forbid_tf32() -> None:
    """Stop cuDNN's rounding to 10 bits, which would make an LSTM less precise than its rivals."""
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # holds even if a user's model sets those again
