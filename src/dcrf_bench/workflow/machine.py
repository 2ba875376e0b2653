"""This module fits a study to its machine. It loads torch only if there is a card to ask about."""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
import warnings
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from dcrf_bench.common.errors import InputError

SLURM_PROFILE = Path("workflow/profiles/slurm/config.yaml")
MOST_CORES_ON_A_GPU = 4  # of one training: its own, and those that make its batches ahead


class Card(NamedTuple):
    name: str
    driver: int
    capability: float  # 0 if the driver is too old to say


class Build(NamedTuple):
    name: str
    least_driver: int
    oldest: float  # compute capabilities, as in torch.cuda.PYTORCH_RELEASES_CODE_CC
    newest: float


BUILDS = Build("cu130", 580, 7.5, 12.9), Build("cu126", 525, 5, 9), Build("cu129", 525, 7.5, 12.9)


def keep_freed_memory() -> None:
    """Make glibc keep freed memory, in the jobs that this process starts.

    Otherwise glibc hands each step's tensors back to the system, and they fault in again.
    """
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**30))
    # Up to glibc 2.34 a larger value is ignored, and the line above then pins this at 128 KiB.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))


def check_machine(device: str, cluster_gpus: bool = False) -> None:
    """Refuse a torch that cannot use the GPUs meant for it, and name the build that can.

    With `cluster_gpus` the jobs go to cards on other nodes, which cannot be seen from here.
    """
    if device == "cpu":
        return
    version, has_gpu_code = _installed_torch()
    if cluster_gpus:
        if not has_gpu_code:
            raise InputError(
                f"device: the SLURM profile asks for GPUs, but torch {version} is a CPU build. "
                f"Run `{_install('cu130')}`, with cu126 in both places for cards older than "
                "compute capability 7.5 or drivers older than 580. To use no GPU, set "
                "`gpu: 0` in the profile, or `device: cpu`"
            )
        return
    cards = _cards()
    if device != "cuda" and not (cards and has_gpu_code):
        return
    if has_gpu_code and _torch_can_use_its_cards():
        return
    if not cards:
        advice = "" if has_gpu_code else f". It is a CPU build: run `{_install('cu130')}`"
        raise InputError(f"device: cuda was asked for, but torch {version} finds no GPU{advice}")
    names = ", ".join(dict.fromkeys(card.name for card in cards))
    raise InputError(
        f"device: torch {version} cannot use {names} with driver {cards[0].driver}. "
        f"{_remedy(cards)}, or set `device: cpu`"
    )


def cores_on_a_gpu(cores: int, jobs_per_gpu: int) -> int:
    """Return a training's share of this machine's cores, which leaves no place on a card empty."""
    places = jobs_per_gpu * len(_cards()) if _installed_torch()[1] else 0
    return min(max(cores // places, 1), MOST_CORES_ON_A_GPU) if places else 1


def asks_for_gpus(resources: Mapping[str, Any]) -> bool:
    """Say whether a profile's `set-resources`, which are by rule and by name, ask for a GPU."""
    requests = [
        (name, getattr(value, "raw", value))  # Snakemake wraps what it has parsed
        for rule in resources.values()
        for name, value in rule.items()
    ]
    return any(
        str(value) not in ("0", "None") if name == "gpu" else "gpu" in str(value)
        for name, value in requests
        if name in ("gpu", "gres")
    )


def slurm_profile_asks_for_gpus() -> bool:
    """Say whether SLURM is installed and its profile asks for GPUs. `check` is told no profile."""
    if not (shutil.which("sbatch") and SLURM_PROFILE.is_file()):
        return False
    try:
        return asks_for_gpus(yaml.safe_load(SLURM_PROFILE.read_bytes()).get("set-resources", {}))
    except (yaml.YAMLError, AttributeError):  # Snakemake will say what is wrong with it
        return False


def _installed_torch() -> tuple[str, bool]:
    """Return torch's version, and whether it was built for GPUs. Importing it takes seconds."""
    spec = find_spec("torch")
    assert spec and spec.origin
    about = runpy.run_path(str(Path(spec.origin).with_name("version.py")))
    return about["__version__"], bool(about["cuda"] or about["hip"])


def _cards() -> list[Card]:
    """Return the cards as the driver lists them, so also those that torch cannot start."""
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES")
    ids = None if allowed is None else tuple(filter(None, allowed.replace(" ", "").split(",")))
    rows = _ask_driver("index,uuid,name,driver_version,compute_cap")
    rows = rows or [[*row, "0"] for row in _ask_driver("index,uuid,name,driver_version")]
    return [
        Card(name, int(driver.split(".")[0]), float(capability) if capability[0].isdigit() else 0)
        for index, uuid, name, driver, capability in rows
        if ids is None or index in ids or uuid.startswith(ids)
    ]


def _ask_driver(fields: str) -> list[list[str]]:
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    rows = [line.split(", ") for line in done.stdout.splitlines()]
    return [row for row in rows if len(row) == len(fields.split(","))]


def _torch_can_use_its_cards() -> bool:
    """Ask torch, not `BUILDS`: it may be built from source, or have a compatibility driver."""
    import torch

    with warnings.catch_warnings(action="ignore"):  # it would say the same at length
        if not torch.cuda.is_available():
            return False
        if torch.version.hip:
            return True
        cards = map(torch.cuda.get_device_capability, range(torch.cuda.device_count()))
        targets = torch.cuda.get_arch_list()
        return all(any(_runs_on(target, card) for target in targets) for card in cards)


def _runs_on(target: str, card: tuple[int, int]) -> bool:
    """Machine code (`sm_80`) runs on later cards of its generation, and PTX on all later ones."""
    kind, number = target.rstrip("af").split("_")
    built = divmod(int(number), 10)
    return built <= card and (kind == "compute" or built[0] == card[0])


def _remedy(cards: list[Card]) -> str:
    fitting = [
        build
        for build in BUILDS
        if all(build.oldest <= card.capability <= build.newest for card in cards)
    ]
    usable = [build for build in fitting if build.least_driver <= cards[0].driver]
    version = _installed_torch()[0]
    if any(version.endswith(f"+{build.name}") for build in usable):
        return "That build should fit, so check the driver's installation"
    if usable:
        return f"Run `{_install(usable[0].name)}`"
    if fitting:
        build = min(fitting, key=lambda build: build.least_driver)
        return f"Update the driver to {build.least_driver} and run `{_install(build.name)}`"
    if not all(card.capability for card in cards):
        return "Update the driver"
    return "No build of this torch does. Choose another card with CUDA_VISIBLE_DEVICES"


def _install(build: str) -> str:
    release = _installed_torch()[0].partition("+")[0]
    return (
        f"{shlex.quote(sys.executable)} -m pip install torch=={release}+{build} "
        f"--index-url https://download.pytorch.org/whl/{build}"
    )
