import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dcrf_bench import study_folder
from dcrf_bench.cli import main
from dcrf_bench.common.outputs import Output

REFERENCE = str(Path(__file__).parents[2] / "results/reference/bach10")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def export(path, *options):
    main(["export", "pairs", REFERENCE, "--sir-db=5", "-o", path, *options])


def test_only_an_unchanged_output_is_replaced_unless_forced():
    path = Path("take.csv")
    path.write_text("a recording")
    with pytest.raises(SystemExit, match=r"take\.csv was not written by"):
        export("take.csv")
    assert path.read_text() == "a recording"
    export("take.csv", "--force")
    export("take.csv", "--sir-db=2")
    path.write_text(corrected := path.read_text().replace(",0,", ",1,", 1))
    with pytest.raises(SystemExit, match=r"take\.csv has changed"):
        export("take.csv")
    assert path.read_text() == corrected
    assert list(Path().iterdir()) == [path]


def test_an_output_with_no_record_gives_way_only_to_its_equal(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", os.devnull)  # where nothing can be recorded
    export("a.csv")
    export("a.csv")
    Path("a.csv").write_text(Path("a.csv").read_text().replace(",0,", ",1,", 1))
    with pytest.raises(SystemExit, match="may have been corrected"):
        export("a.csv")


def test_links_and_pipes_are_written_through():
    Path("link").symlink_to("elsewhere/a.csv")
    export("link")
    assert Path("link").is_symlink()
    os.mkfifo("pipe")
    with Path("copy").open("wb") as copy:
        reader = subprocess.Popen(["cat", "pipe"], stdout=copy)
    try:
        export("pipe")
        assert Path("pipe").is_fifo()
        reader.wait()
    finally:
        reader.kill()
    assert Path("copy").read_bytes() == Path("elsewhere/a.csv").read_bytes()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_command_leaves_no_part_of_a_file_for_good(ending):
    code = f"""
import signal, pathlib
from dcrf_bench.common.outputs import Output
with Output(pathlib.Path("a[1].csv"), "predict").open():
    signal.raise_signal({int(ending)})
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -ending
    assert len(list(Path().iterdir())) == (ending == signal.SIGKILL)  # which cannot be caught
    Output(Path("a[1].csv"), "predict").write(b"again")
    assert list(Path().iterdir()) == [Path("a[1].csv")]


def test_init_renews_its_own_files_and_others_only_by_force(monkeypatch):
    main(["init", "."])
    monkeypatch.setitem(study_folder._WRITTEN, "Snakefile", "a later release")
    main(["init", "."])
    assert Path("Snakefile").read_text() == "a later release"
    for name in ("config.yaml", ".gitignore"):
        Path(name).write_text("mine")
    main(["init", ".", "--force"])
    assert Path("config.yaml").read_text() != "mine"
    assert Path(".gitignore").read_text() == "mine"


@pytest.mark.parametrize(
    ("command", "name", "kind"),
    [
        (["export", "pairs", REFERENCE], "song.mid", "a MIDI file"),
        (["export", "pairs", REFERENCE], "a.XLSX", "another"),
        (["predict", "a.wav"], "a.XLSX", "another"),
        (["predict", "a.wav"], "b.mp3", "audio"),
    ],
)
def test_csv_is_not_written_under_the_name_of_another_format(tmp_path, command, name, kind):
    with pytest.raises(SystemExit, match=f"{name} is {kind}"):
        main([*command, "-o", str(tmp_path / name)])
    assert not (tmp_path / name).exists()
