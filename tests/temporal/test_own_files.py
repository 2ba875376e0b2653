"""Which files enter the id of a user's model."""

import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.temporal.own_files import files_read, import_model

START = """
import ctypes, os
from pathlib import Path
import pretrained, safetensors, safetensors.torch, torch
HERE, name = Path(__file__).parent, "a"
"""
LIBRARY = """
import os, safetensors
def load(folder):
    return safetensors.safe_open(os.path.join(folder, "a.safetensors"), "pt")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("study/w", "site-packages"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "site-packages/pretrained.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    monkeypatch.chdir(tmp_path / "study")
    for name in "ab":
        save_file({"gain": torch.ones(1)}, f"w/{name}.safetensors")
        torch.save(torch.ones(1), f"w/{name}.pt")
    yield
    sys.modules.pop("pretrained", None)


def files_of(code):
    Path("mine.py").write_text(START + code)
    model = OwnModel(source="mine.py:Mine")
    with files_read(model) as found:
        import_model(model)
    return found.keys() - {"mine.py"}


@pytest.mark.parametrize(
    "code",
    [
        'safetensors.torch.load_file(Path(__file__).parent / "w" / "a.safetensors")',
        'safetensors.torch.load_file(filename=min(HERE.glob("w/*.safetensors")))',
        'safetensors.safe_open(min(HERE.glob("w/*.safetensors")), "pt")',
        'safetensors.safe_open(f"{os.path.dirname(__file__)}/w/{name}.safetensors", "pt")',
        'safetensors.safe_open(\n"w/" + name + ".safetensors",\nframework="pt")',
        'def place(): return "w/%s.safetensors" % name\nsafetensors.safe_open(place(), "pt")',
        'list(map(safetensors.torch.load_file, [HERE / "w" / "a.safetensors"]))',
        'ctypes.CDLL(None).fopen("w/{}.safetensors".format(name).encode(), b"r")',
        'pretrained.load(HERE / "w")',
    ],
)
def test_a_file_counts_whichever_library_opens_it(code):
    assert files_of(code) == {"w/a.safetensors"}


def test_all_of_a_folder_counts_if_native_code_is_given_it():
    assert len(files_of('try: safetensors.safe_open("w", "pt")\nexcept OSError: pass')) == 4


@pytest.mark.parametrize(
    "code",
    [
        'torch.load(os.path.join(str(HERE / "w"), name + ".pt"))',
        'torch.load(sorted((HERE / "w").glob("*.pt"))[0])',
        'torch.load(HERE / "w" / min(os.listdir(HERE / "w")))',
        'safetensors.torch.save_file({"x": torch.load("w/a.pt")}, HERE / "w" / "b.safetensors")',
    ],
)
def test_files_that_are_only_listed_or_are_written_do_not_count(code):
    assert files_of(code) == {"w/a.pt"}


def test_watching_runs_nothing_twice():
    assert files_of("rest = [1, 2]\nint(rest.pop())\nassert rest == [1]") == set()
