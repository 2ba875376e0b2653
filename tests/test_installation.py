import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from dcrf_bench.cli import main

ROOT = Path(__file__).parents[1]
STACK = {"librosa", "soundfile", "music21", "mlflow", "optuna", "snakemake", "pandas", "pydantic"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"\| +(\w+)", log))


def test_the_layer_loads_nothing_of_the_audio_or_workflow_stack():
    modules = imported_by("-c", "import dcrf_bench.crf")
    assert "torch" in modules
    assert modules.isdisjoint(STACK)


def test_help_loads_no_large_library():
    modules = imported_by("-m", "dcrf_bench", "--help")
    assert "argparse" in modules
    assert modules.isdisjoint({*STACK, "torch", "numpy"})


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    with pytest.raises(SystemExit, match=r"nothing was written.*config\.yaml"):
        main(["init", str(tmp_path)])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_slurm_profile_covers_each_rule_and_sqlite_stays_on_one_node():
    text = "\n".join(path.read_text() for path in ROOT.glob("workflow/rules/*.smk"))
    rules = dict(re.findall(r"^(?:rule|checkpoint) (\w+):\n((?: .*\n)+)", text, re.MULTILINE))
    local = {name for name, body in rules.items() if "localrule: True" in body}
    assert local >= {"propose", "track"}
    profile = yaml.safe_load((ROOT / "workflow/profiles/slurm/config.yaml").read_bytes())
    requests = profile["set-resources"]
    assert requests.keys() == {name for name in rules if "shell:" in rules[name]} - local
    assert all(request.keys() >= {"runtime", "mem_mb"} for request in requests.values())


@pytest.mark.parametrize(
    ("machine", "refusal"),
    [
        ("Linux x86_64 2.28 13", ""),
        ("Darwin arm64 14.0 11", ""),
        ("Linux x86_64 2.17 11", "glibc 2.28 or newer"),
        ("Windows AMD64 11 11", "WSL 2"),
        ("Darwin x86_64 15.1 11", "Apple silicon"),
        ("Darwin arm64 13.6 11", "macOS 14"),
        ("Linux aarch64 2.36 14", "Python 3.11 to 3.13, not 3.14"),
        ("Linux aarch64 2.36 10", "Python 3.11 to 3.13, not 3.10"),
    ],
)
def test_make_says_where_it_runs_before_it_installs(tmp_path, monkeypatch, machine, refusal):
    monkeypatch.delenv("MAKEFLAGS", raising=False)  # those of the `make test` around this one
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / "python.py").write_text(f"""
import platform, sys
system, machine, release, minor = {machine.split()}
platform.system, platform.machine = lambda: system, lambda: machine
platform.libc_ver = lambda: ("glibc", release) if system == "Linux" else ("", "")
platform.mac_ver = lambda: (release,)
sys.version_info = (3, int(minor), 0)
exec(sys.argv[2], dict()) if sys.argv[1] == "-c" else sys.exit("went on to install")
""")
    command = ["make", "-f", ROOT / "Makefile", "install", f"PYTHON={sys.executable} -S python.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (refusal or "went on to install") in done.stderr.splitlines()[0]


@pytest.mark.parametrize(
    ("machine", "python", "has_wheel"),
    [
        ("x86_64", "3.12", True),
        ("arm64", "3.11", True),
        ("x86_64", "3.13", False),
        ("arm64", "3.13", False),
        ("aarch64", "3.11", False),
    ],
)
def test_the_soundfont_player_is_installed_only_where_it_has_a_wheel(machine, python, has_wheel):
    listed = (ROOT / "workflow/without-dependencies.txt").read_text()
    player = Requirement(re.search(r"^tinysoundfont.*", listed, re.M)[0])
    platform = {"platform_machine": machine, "python_version": python}
    assert player.marker.evaluate(platform) == has_wheel


def test_a_numba_whose_private_parts_have_moved_breaks_no_import():
    code = """
import numba, numba.core.caching, numba.np.ufunc.wrappers
del numba.core.caching.IndexDataCacheFile, numba.np.ufunc.wrappers._GufuncWrapper
from dcrf_bench.patches.safe_librosa import librosa
librosa.show_versions  # the first use applies the patches
import dcrf_bench.crf.cpu
print(dcrf_bench.crf.cpu.compiling.Kernel(lambda x: x + 1)(2))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "3\n"


def test_the_lock_holds_a_version_within_each_declared_range():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    pins = (line.split("==") for line in lines if not line.startswith("#"))
    locked = {canonicalize_name(name): version for name, version in pins}
    declared = re.findall(r"^\w\S*", (ROOT / "workflow/without-dependencies.txt").read_text(), re.M)
    for folder in (ROOT, ROOT / "layer"):
        project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        for group in (project["dependencies"], *project.get("optional-dependencies", {}).values()):
            declared += group
    for wanted in map(Requirement, declared):
        if wanted.name != "dcrf-bench":
            assert "==" not in str(wanted.specifier)
            assert locked[canonicalize_name(wanted.name)] in wanted.specifier
