"""Making a results folder fit to go on from, after damage, a kill, or a copy."""

import os
import sys
import time
from pathlib import Path

from dcrf_bench.files import SCRATCH, is_damaged, write_text

CHECKED = (".json", ".npz", ".pt")
ABANDONED_SECONDS = 3600


def recover(folder: Path) -> None:
    """Reads only the files that have changed since it last ran."""
    if not folder.is_dir():
        return
    marker, began = folder / ".verified", time.time()
    place = f"{folder.resolve()} {folder.stat().st_ino}"
    copied = not marker.exists() or marker.read_bytes() != place.encode()
    since = 0 if copied else marker.stat().st_mtime
    files = [path for path in folder.rglob("*") if path.is_file()]
    for path in files:
        try:
            changed = path.stat().st_ctime
            if path.name.startswith(SCRATCH):
                if changed < began - ABANDONED_SECONDS:
                    path.unlink()
            elif changed >= since:
                set_aside_if_damaged(path)
            if copied:
                # A copy's times follow the order of copying, which Snakemake would take for edits.
                os.utime(path, (began, began))
        except FileNotFoundError:  # set aside, or replaced by a job that is running
            continue
    write_text(marker, place)
    os.utime(marker, (began - 2, began - 2))  # some file systems round their times


def set_aside_if_damaged(path: Path) -> bool:
    """Renames it and its job's other output, so that the workflow makes them again."""
    if path.suffix not in CHECKED or not path.is_file() or not is_damaged(path):
        return False
    outputs = {path}
    if path.name in ("run.json", "weights.pt"):
        outputs |= {path.with_name("run.json"), path.with_name("weights.pt")}
    elif path.parent.name == "evaluations":
        outputs |= {path.with_suffix(".json"), path.with_suffix(".npz")}
    for output in filter(Path.exists, outputs):
        output.replace(output.with_name(f"{output.name}.damaged"))
    print(f"{path} is damaged. It is set aside, and will be made again.", file=sys.stderr)
    return True
