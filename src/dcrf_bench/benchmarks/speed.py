"""`dcrf-bench speed` times the layer beside its peers, and writes the run to a folder."""

import argparse
import importlib
import math
import sys
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import torch

from dcrf_bench.benchmarks import page, race, record
from dcrf_bench.benchmarks.agreement import Disagreement
from dcrf_bench.benchmarks.processes import Setup
from dcrf_bench.benchmarks.record import Run
from dcrf_bench.common import memory, provenance
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.outputs import FORCE_HELP, Output, check_all, head
from dcrf_bench.crf import backends

PLOTS = ("time", "memory")
PLOT_FILES = [f"{plot}.{suffix}" for plot in PLOTS for suffix in ("png", "pdf")]
_PACKAGES = "torch", "numpy", "numba", "triton", "jax", "dynamax", "pytorch-crf", "librosa"
_USUAL_LIMIT_BYTES = 6_000_000_000


def main(argv: list[str]) -> None:
    options = _parser().parse_args(argv)
    folder = options.output
    outputs = outputs_in(folder, options.force)
    if options.redraw:
        run = _stored(folder)
        check_all(*(outputs[name] for name in (page.FILE, *PLOT_FILES * _has_sweeps(run))))
    else:
        unwritten = PLOT_FILES if options.quick else []
        check_all(*(output for name, output in outputs.items() if name not in unwritten))
        run = _measured(options)
        outputs[record.FILE].write(run.text().encode())
    print(page.summary(run))
    outputs[page.FILE].write(page.whole(run, _drawn(run, outputs)).encode())
    print(f"\nWritten to {folder / page.FILE}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dcrf-bench speed",
        description="Check that the CRF layer and its peers agree, then time them.",
    )
    add = parser.add_argument
    add("--quick", action="store_true", help="measure the targets only, with no plots")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="default: cpu")
    add("--backend", choices=list(backends.MODULES), help="default: the device's own")
    add("--output", type=Path, default=Path("reports/speed"), help="default: reports/speed")
    add(
        "--memory-limit",
        type=float,
        metavar="GB",
        help="for one call; default: 6, or a third of the free memory if that is less",
    )
    add("--redraw", action="store_true", help="measure nothing; use the run in the output folder")
    add("--force", action="store_true", help=FORCE_HELP)
    return parser


def _measured(options: argparse.Namespace) -> Run:
    if options.device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch finds no GPU")
    backend, missing = _backend(options.backend, options.device)
    setup = Setup(options.device, backend, torch.get_num_threads(), _limit(options.memory_limit))
    run = Run(_conditions(setup, _command_line(options)), missing)
    try:
        race.measure(setup, run, options.quick)
    except Disagreement as error:
        sys.exit(f"\ndcrf-bench: {error}")
    return run


def _conditions(setup: Setup, command: str) -> dict[str, Any]:
    return {
        "command": command,
        "date": datetime.now(UTC).strftime("%Y-%m-%d"),
        "commit": provenance.commit(),
        "processor": provenance.processor(),
        "gpu": torch.cuda.get_device_name() if setup.device == "cuda" else None,
        "device": setup.device,
        "backend": setup.backend,
        "threads": setup.threads,
        "memory_limit_bytes": setup.memory_limit,
        "versions": provenance.versions(*_PACKAGES),
    }


def _command_line(options: argparse.Namespace) -> str:
    """Spell the command with the options that bear on the result, and so without its folder."""
    usual = vars(_parser().parse_args([])) | {"output": options.output, "force": options.force}
    given = {name: value for name, value in vars(options).items() if value != usual[name]}
    words = (
        f"--{name.replace('_', '-')}" + ("" if value is True else f" {value}")
        for name, value in given.items()
    )
    return " ".join(["dcrf-bench speed", *words])


def _backend(wanted: str | None, device: str) -> tuple[str, dict[str, str]]:
    """Return the backend to time, and why the default one is missing if it is."""
    try:
        name = wanted or backends.default_backend(torch.device(device))
    except ValueError as error:
        raise InputError(str(error)) from None
    if name not in backends.MODULES or (name, device) in (("numba", "cuda"), ("triton", "cpu")):
        raise InputError(f"there is no {name} backend for --device {device}")
    try:
        importlib.import_module(backends.MODULES[name])
    except ImportError as error:
        if wanted:
            raise InputError(f"the {name} backend cannot be loaded: {error}") from None
        return "torch", {f"the {name} backend": str(error)}
    return name, {}


def _limit(gigabytes: float | None) -> int:
    if gigabytes is None:
        # Contestants keep their heaps while they take turns, so several can hold this much.
        free = memory.available()
        return min(_USUAL_LIMIT_BYTES, free // 3) if free else _USUAL_LIMIT_BYTES
    if not 0 < gigabytes < math.inf:
        raise InputError(f"--memory-limit must be positive and finite, got {gigabytes:g}")
    return round(gigabytes * 1e9)


def _stored(folder: Path) -> Run:
    try:
        return Run.load(folder)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / record.FILE} holds no stored run: {error}") from None


def _has_sweeps(run: Run) -> bool:
    return run.conditions["sweep_limit_seconds"] is not None


def _drawn(run: Run, outputs: dict[str, Output]) -> tuple[str, ...]:
    """Write the plots, and return their names."""
    if not _has_sweeps(run):
        remove_plots(outputs)
        return ()
    try:
        from dcrf_bench.benchmarks import plots
    except ImportError as error:
        print(f"\nNo plots were drawn ({error}). Use --redraw on a full install.")
        return ()
    for name, content in plots.draw(run).items():
        outputs[name].write(content)
    return PLOTS


def outputs_in(folder: Path, force: bool) -> dict[str, Output]:
    """Return a run's files by name. One with no record is ours if the stored run gives it."""
    texts, drawn = [], False
    with suppress(OSError, ValueError, KeyError, TypeError):
        run = Run.load(folder)
        texts = [run.text(), page.whole(run, ()), page.whole(run, PLOTS)]
        drawn = _has_sweeps(run)

    def looks_ours(path: Path) -> bool:
        content = head(path, 10_000_000)
        if path.name in PLOT_FILES:
            return drawn and b"Matplotlib" in content
        return content.decode(errors="replace") in texts

    names = (record.FILE, page.FILE, *PLOT_FILES)
    return {name: Output(folder / name, "speed", force, looks_ours) for name in names}


def remove_plots(outputs: dict[str, Output]) -> None:
    """Remove an earlier run's plots, lest they pass for this one's. Other files always stay."""
    for name in PLOT_FILES:
        with suppress(InputError):
            replace(outputs[name], force=False).check()
            if outputs[name].path.is_file():
                outputs[name].path.unlink()
