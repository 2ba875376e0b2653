"""The two ways in which parallel processes corrupt Numba's cache, each played out in turn.

Plain Numba must fail in both. When a release no longer does, `safe_librosa` can go.
"""

import os
import subprocess
import sys

import pytest

KERNELS = """
import sys
import numba

for _ in range(int(sys.argv[1])):  # what a process compiled earlier decides the kernel's symbol
    numba.njit("int64()")(lambda: 0)

@numba.guvectorize("void(float64[:], float64[:])", "(n)->(n)", cache=True)
def double(x, out):
    for i in range(len(x)):
        out[i] = 2 * x[i]
"""
TWO_TYPES = """
import numba
from numba.core.caching import IndexDataCacheFile as Index

def halve(x):
    return x / 2

def in_a_new_process():
    return numba.njit(cache=True)(halve)

in_a_new_process()(2.5)
# A second process read the index before that, and has written its code but not yet its index.
load, save = Index._load_index, Index._save_index
Index._load_index, Index._save_index = lambda self: {}, lambda self, overloads: None
in_a_new_process()(3)
Index._load_index, Index._save_index = load, save
print(in_a_new_process()(2.5))
"""
SAFE = "from dcrf_bench.patches.safe_librosa import librosa\nlibrosa.show_versions\n"


@pytest.fixture
def python(tmp_path):
    def run(script, *arguments):
        (tmp_path / "script.py").write_text(script)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "script.py", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True)
        return done.stdout.decode().strip() if done.returncode == 0 else None

    return run


def test_a_wrapper_cached_for_another_process_is_not_used(python, tmp_path):
    (tmp_path / "kernels.py").write_text(KERNELS)
    call = "from kernels import double\nprint(double([1.0, 4.0]))"
    assert python(call, "0") == python(SAFE + call, "0") == "[2. 8.]"
    # The second process finds no kernel yet, and then finds the first one's wrapper.
    [kernel_index] = tmp_path.glob("cache/*/kernels.double-*.nbi")
    kernel_index.unlink()
    assert python(SAFE + call, "1") == "[2. 8.]"
    assert python(call, "1") is None

    files = set(tmp_path.glob("cache/*/*.nbc"))
    assert python(SAFE + call, "2") == "[2. 8.]"
    assert set(tmp_path.glob("cache/*/*.nbc")) == files, "the cache must still be of use"


def test_code_for_one_type_does_not_replace_that_for_another(python):
    assert python(TWO_TYPES) == "1.0"  # 2.5 was taken for an integer
    assert python(SAFE + TWO_TYPES) == "1.25"
