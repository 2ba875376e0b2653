import gc
import os

# As in a study's jobs. NumPy reads it as it loads, and its waiting threads would spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(50_000)
# A child that freed one of its parent's PyAV resamplers would wait for threads that it lacks.
os.register_at_fork(after_in_child=gc.freeze)

import pytest  # noqa: E402
import torch  # noqa: E402


@pytest.fixture(autouse=True)
def threads():
    """One thread, since tests run side by side and waiting threads spin. A test can set more."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture(autouse=True, scope="session")
def state_folder(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


def pytest_collection_finish():
    gc.freeze()  # so that no sweep goes through the libraries' objects again


def pytest_unconfigure():
    gc.freeze()


def pytest_collection_modifyitems(items):
    """The long files go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("workflow", "checks", "crf"))
