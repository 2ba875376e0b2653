import pytest
import torch


@pytest.fixture(autouse=True)
def threads():
    """One thread, since tests run side by side and waiting threads spin. A test can set more."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield torch.set_num_threads
    torch.set_num_threads(before)
