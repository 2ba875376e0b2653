"""How the Triton kernels use memory. The interpreter needs a process of its own."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest


@pytest.mark.skipif(not find_spec("triton"), reason="Triton is not installed")
@pytest.mark.parametrize("name", ["races_and_bounds", "offsets_past_32_bits"])
def test_watched_kernels(name, tmp_path):
    script = Path(__file__).with_name("watched_kernels.py")
    try:
        subprocess.run([sys.executable, script, name, tmp_path], check=True)
    finally:
        for file in tmp_path.iterdir():  # pytest keeps old folders, and these look huge
            file.unlink()
