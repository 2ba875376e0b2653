"""This module tries the Triton kernels once on each card, and remembers the outcome on disk.

The trial runs in a process of its own, because a kernel that faults ruins its CUDA context.
"""

import hashlib
import json
import logging
import math
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import FileLock
from torch import Tensor

from dcrf_bench.crf.chain import Chain
from dcrf_bench.crf.protocol import Direction

FRAMES, STATES = 70, 207  # several spans of frames and tiles of states, the last ones not full
_SECONDS = 300  # a kernel can also hang
_TOLERANCE = 1e-3  # of a result's largest value: well above rounding, well below a wrong term
_SOURCE = Path(__file__).parent
_NOT_TRIED = 75  # an exit status: the card was busy or full, which says nothing of the kernels


class _Trial(NamedTuple):
    fault: str | None
    lasting: bool = True


@cache
def kernels_pass(device: torch.device) -> bool:
    """Say whether the kernels work. Only the process that finds a fault reports it."""
    conditions = _conditions(device)
    name = hashlib.sha256(json.dumps(conditions).encode()).hexdigest()[:16]
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    file = Path(home, "dcrf", f"kernels-{name}.json")
    with ExitStack() as stack:
        with suppress(OSError, NotImplementedError):  # read-only, or a disk without locks
            file.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(file.with_suffix(".lock"), timeout=2 * _SECONDS))
        with suppress(OSError, ValueError, LookupError, TypeError):  # none yet, or cut short
            return json.loads(file.read_bytes())["fault"] is None
        trial, again = _try_apart(device), ""
        if trial.lasting:
            with suppress(OSError):
                file.write_text(json.dumps(conditions | {"fault": trial.fault}, indent=2))
                again = f" To check again, delete {file}"
    if trial.fault:
        logging.getLogger(__name__).warning(
            f"The CRF layer's Triton kernels did not pass their check on {conditions['card']} "
            f"({trial.fault}). It does that card's work on the CPU.{again}"
        )
    return trial.fault is None


def _conditions(device: torch.device) -> dict[str, str | None]:
    card, triton = "the CPU", None  # where Triton's interpreter can stand in for a card
    if device.type == "cuda":
        properties = torch.cuda.get_device_properties(device)
        card = f"{properties.name}, sm_{properties.major}{properties.minor}"
    with suppress(metadata.PackageNotFoundError):
        triton = metadata.version("triton")
    source = b"".join(path.read_bytes() for path in sorted(_SOURCE.rglob("*.py")))
    return {
        "card": card,
        "torch": torch.__version__,
        "triton": triton,
        "cuda": torch.version.cuda,
        "source": hashlib.sha256(source).hexdigest(),
        # Triton needs one, and installing it should be enough to get the kernels.
        "compiler": os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang"),
        "interpreter": os.environ.get("TRITON_INTERPRET"),
    }


def _try_apart(device: torch.device) -> _Trial:
    code = f"from {__name__} import _try_here; _try_here({str(device)!r}, {FRAMES}, {STATES})"
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return _Trial(f"no result after {_SECONDS} s")
    except OSError as error:
        return _Trial(str(error), lasting=False)
    if done.returncode == 0:
        return _Trial(None)
    if done.returncode < 0:
        crashed = -done.returncode not in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
        return _Trial(signal.strsignal(-done.returncode) or "killed", lasting=crashed)
    lines = (done.stdout.strip() or done.stderr.strip() or "no message").splitlines()
    return _Trial(lines[-1], lasting=done.returncode != _NOT_TRIED)


def _try_here(device: str, frames: int, states: int) -> None:
    """End the process with a line that names the fault, if there is one."""
    status = _NOT_TRIED
    try:
        chains = _chains(device, frames, states)
        expected = {name: _results("portable", chain) for name, chain in chains.items()}
        status = 1
        for regime, chain in chains.items():
            for name, results in _results("gpu", chain).items():
                if not all(map(_agree, results, expected[regime][name])):
                    raise ArithmeticError(f"{name} is wrong with {regime}")
    except Exception as error:
        print(f"{type(error).__name__}: {' '.join(str(error).split())[:300]}")
        sys.exit(_NOT_TRIED if "out of memory" in str(error) else status)


def _chains(device: str, frames: int, states: int) -> dict[str, Chain]:
    torch.manual_seed(0)
    # In sixteenths, so that the sums along a path are exact and both backends see the same ties.
    scores = (32 * torch.randn(3, frames, states)).round().div(16).to(device)
    free = (16 * torch.randn(states, states)).round().div(16).to(device)
    lengths = torch.tensor([frames, frames // 2 + 1, 1], device=device)
    scores[torch.arange(frames, device=device) >= lengths[:, None]] = math.nan
    onward = free.masked_fill(torch.ones_like(free).tril(-1).bool(), -math.inf)
    return {
        "matrix products": Chain.of(scores, free, lengths, gamma=0.7),
        "the log domain": Chain.of(scores, onward, lengths, gamma=0.7),
    }


def _results(package: str, chain: Chain) -> dict[str, list[Tensor]]:
    backend: Any = import_module(f"{__package__}.{package}")
    torch.manual_seed(1)
    grad = torch.rand_like(chain.scores)
    (before, after), totals = backend.sweep(chain, list(Direction))
    theta = backend.marginals(chain, before, after)
    return {
        "sweep": [before, after, totals],
        "marginals": [theta],
        "marginals_backward": backend.marginals_backward(chain, before, after, theta, grad, 2.0),
        "transition_counts": [backend.transition_counts(chain, before, theta, grad[:, 0, 0], 2.0)],
        "viterbi": backend.viterbi(chain),
    }


def _agree(found: Tensor, expected: Tensor) -> bool:
    if not expected.is_floating_point():
        return torch.equal(found, expected)
    largest = float(expected.nan_to_num(neginf=0).abs().max())
    return torch.allclose(found, expected, rtol=0, atol=_TOLERANCE * largest)
