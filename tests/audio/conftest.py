import pytest

from dcrf_bench.audio.reading import read_mono


@pytest.fixture
def read(tmp_path):
    def read(data, *arguments):
        (tmp_path / "take").write_bytes(data)
        return read_mono(tmp_path / "take", *arguments)[0]

    return read
