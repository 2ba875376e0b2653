"""`check-gpu`, which is also how the contract reaches the Triton kernels without a GPU."""

import os
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import torch

from dcrf_bench.benchmarks import check_gpu, gpu_stages, speed
from dcrf_bench.cli import main
from dcrf_bench.common.files import read_json
from dcrf_bench.crf import contract, portable
from dcrf_bench.crf.contract import cases

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")

ON_A_BARE_NODE = """
import runpy, sys
absent = "pytest pydantic numba scipy pandas matplotlib yaml tqdm librosa mlflow optuna snakemake"
sys.modules.update(dict.fromkeys(absent.split()))
runpy.run_module("dcrf_bench", run_name="__main__")
"""


@needs_triton
@pytest.mark.slow
def test_the_kernels_meet_the_contract_in_the_interpreter_on_a_bare_node(tmp_path):
    words = [sys.executable, "-c", ON_A_BARE_NODE, "check-gpu", "--interpret", "--output", tmp_path]
    subprocess.run(words, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)
    record, count = read_json(tmp_path / "checks.json"), len(contract.all_cases("small"))
    assert record["verdict"].startswith("PASSED in Triton's interpreter. No GPU was used")
    summaries = {stage["stage"]: stage["summary"] for stage in record["stages"]}
    assert summaries["contract, triton"] == f"{count} of {count} cases"
    assert summaries["training"].startswith("loss")
    assert {"torch", "triton", "numpy", "commit"} <= set(record["conditions"])


def test_every_check_has_cases_of_every_size():
    checks = [{case.function for case in contract.all_cases(size)} for size in ("small", "large")]
    assert checks[0] == checks[1] == {case.function for case in contract.all_cases("usual")}


def test_without_a_gpu_it_says_so_and_fails(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="finds no GPU, so nothing was checked"):
        main(["check-gpu", "--output", str(tmp_path)])


@pytest.fixture
def pretend_gpu(monkeypatch):
    """A card for which plain torch on the CPU stands in for both backends. Lists speed's calls."""
    card = SimpleNamespace(name="Card", major=8, minor=0, total_memory=2**35)
    monkeypatch.setattr(check_gpu, "_refuse_unless_able", lambda _: None)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    few, run, losses = (
        contract.all_cases("small")[:2],
        cases.ContractCase.run,
        gpu_stages.training_losses,
    )
    monkeypatch.setattr(contract, "all_cases", lambda _: few)
    monkeypatch.setattr(cases.ContractCase, "run", lambda case, *_: run(case, "torch", "cpu"))
    workload = gpu_stages.Workload(batch=2, frames=10, states=9, steps=4)
    monkeypatch.setattr(gpu_stages, "training_losses", lambda *_: losses(workload, "torch", "cpu"))
    calls = []
    monkeypatch.setattr(speed, "main", calls.append)
    return calls


def test_a_pass_names_the_card_and_times_both_backends(pretend_gpu, tmp_path, capsys):
    main(["check-gpu", "--output", str(tmp_path)])
    assert capsys.readouterr().out.endswith("PASSED on Card (sm_80, 32 GiB).\n")
    asked = [speed._parser().parse_args(words) for words in pretend_gpu]
    assert [(a.device, a.backend) for a in asked] == [("cuda", "torch"), ("cuda", "triton")]


@pytest.mark.parametrize(
    ("owner", "name", "broken", "failing"),
    [
        (portable, "marginals", lambda _, before, __: before.softmax(2), "contract, triton"),
        (gpu_stages, "training_losses", lambda *_: [2.0, 2.0], "training"),
        (
            gpu_stages,
            "training_losses",
            lambda _, backend, __: [2.0, len(backend) / 10],
            "training",
        ),
        (speed, "main", lambda *_: sys.exit("they disagree"), "speed, triton"),
    ],
)
def test_a_failure_is_recorded_and_fails_the_command(
    pretend_gpu, monkeypatch, tmp_path, owner, name, broken, failing
):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(SystemExit) as stopped:
        main(["check-gpu", "--output", str(tmp_path)])
    record = read_json(tmp_path / "checks.json")
    assert stopped.value.code == 1
    assert record["verdict"].startswith("FAILED on Card")
    assert failing in [stage["stage"] for stage in record["stages"] if stage["failures"]]


def test_every_device_gets_the_cpus_random_numbers():
    torch.manual_seed(0)
    expected = torch.randn(2, 3)
    torch.manual_seed(0)
    with cases.use_device("meta"):
        drawn = torch.randn(2, 3, requires_grad=True)
    assert drawn.is_meta and drawn.is_leaf and drawn.requires_grad
    assert not torch.equal(torch.randn(2, 3), expected)  # the CPU has given those out
