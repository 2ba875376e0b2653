"""`dcrf-bench check-gpu` runs its stages on a card or in Triton's interpreter."""

import argparse
import json
import os
import sys
import warnings
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch

from dcrf_bench.benchmarks.gpu_stages import (
    Outcome,
    Stage,
    Workload,
    run_contract,
    run_speed,
    run_training,
)
from dcrf_bench.common import provenance
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.outputs import FORCE_HELP, Output, head
from dcrf_bench.patches.triton_interpreter import set_up_once_a_launch

FILE = "checks.json"
# Plain torch goes first: a kernel that faults makes every later CUDA call fail too.
_BACKENDS = "torch", "triton"
_TRACEBACKS_SHOWN = 3  # for each stage; the file has them all


def main(argv: list[str]) -> None:
    options = _parser().parse_args(argv)
    _refuse_unless_able(options.interpret)
    start = b'{\n "verdict": '
    file = Output(
        options.output / FILE, "check-gpu", options.force, lambda old: head(old).startswith(start)
    )
    file.check()
    conditions = _conditions(options.interpret)
    print("\n".join(f"{name}: {value}" for name, value in conditions.items()))
    outcomes: list[Outcome] = []

    def record(last_line: str) -> None:
        stages = [asdict(outcome) for outcome in outcomes]
        content = {"verdict": last_line, "conditions": conditions, "stages": stages}
        try:
            file.write(json.dumps(content, indent=1, ensure_ascii=False).encode())
        except OSError as error:
            raise InputError(f"cannot write to {options.output}: {error.strerror}") from None

    for stage in _rehearsal() if options.interpret else _on_gpu(options):
        record("UNFINISHED")  # so that a crash leaves no earlier run's result standing
        print()
        outcomes.append(stage())
        print(_line(outcomes[-1]))
        for name, trace in list(outcomes[-1].failures.items())[:_TRACEBACKS_SHOWN]:
            print(f"\n{name}\n{trace}")

    failed = any(outcome.failures for outcome in outcomes)
    last_line = f"{'FAILED' if failed else 'PASSED'} " + (
        "in Triton's interpreter. No GPU was used, and speed was not run."
        if options.interpret
        else f"on {conditions['gpu']}."
    )
    record(last_line)
    print("", *map(_line, outcomes), f"\nWritten to {options.output / FILE}", last_line, sep="\n")
    if failed:
        sys.exit(1)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dcrf-bench check-gpu",
        description="Run the layer's contract, a short training run and `speed` on a GPU, "
        "with the plain torch backend and with the Triton kernels.",
    )
    parser.add_argument(
        "--interpret",
        action="store_true",
        help="use no GPU: run small cases in Triton's interpreter, and leave out speed",
    )
    parser.add_argument(
        "--output", type=Path, default=Path("reports/gpu"), help="default: reports/gpu"
    )
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)
    return parser


def _on_gpu(options: argparse.Namespace) -> list[Stage]:
    timed = partial(run_speed, force=options.force)
    return [
        *(partial(run_contract, backend, "cuda", "large") for backend in _BACKENDS),
        partial(run_training, "cuda", Workload(batch=8, frames=500, states=207, steps=20)),
        *(partial(timed, backend, "cuda", options.output) for backend in _BACKENDS),
    ]


def _rehearsal() -> list[Stage]:
    return [
        *(partial(run_contract, backend, "cpu", "small") for backend in _BACKENDS),
        partial(run_training, "cpu", Workload(batch=2, frames=10, states=9, steps=4)),
    ]


def _refuse_unless_able(interpret: bool) -> None:
    if sys.flags.optimize:
        raise InputError("the checks are assertions, which -O and PYTHONOPTIMIZE turn off")
    if not interpret and not torch.cuda.is_available():
        raise InputError(
            f"torch {torch.__version__} finds no GPU, so nothing was checked. "
            "--interpret runs small cases on the CPU instead."
        )
    if find_spec("triton") is None:
        raise InputError("Triton is not installed. On Linux, torch's CUDA build comes with it.")
    if interpret:
        start_interpreter()
    elif _is_interpreting():
        raise InputError("unset TRITON_INTERPRET, or no kernel will run on the GPU")


def _conditions(interpret: bool) -> dict[str, object]:
    conditions: dict[str, object] = {"gpu": "none"}
    if not interpret:
        card = torch.cuda.get_device_properties(torch.cuda.current_device())
        size = f"sm_{card.major}{card.minor}, {card.total_memory / 2**30:.0f} GiB"
        conditions = {"gpu": f"{card.name} ({size})", "cuda": torch.version.cuda}
    return conditions | {
        "processor": provenance.processor(),
        **provenance.versions("torch", "triton", "numpy"),
        "commit": provenance.commit(),
        "date": datetime.now(UTC).strftime("%Y-%m-%d"),
    }


def _line(outcome: Outcome) -> str:
    return f"{'FAILED' if outcome.failures else 'passed'}  {outcome.stage}: {outcome.summary}"


def start_interpreter() -> None:
    """Have this process interpret kernels. Triton decides that when it is imported."""
    if "triton" in sys.modules and not _is_interpreting():
        raise RuntimeError("the interpreter must be chosen before Triton is imported")
    os.environ["TRITON_INTERPRET"] = "1"
    # A card takes the log of 0, and overflows to -inf, in silence.
    warnings.filterwarnings("ignore", "(divide by zero|overflow)", RuntimeWarning, "triton")
    set_up_once_a_launch()


def _is_interpreting() -> bool:
    import triton

    return bool(triton.knobs.runtime.interpret)
