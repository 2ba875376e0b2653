"""Where a dataset's files are."""

import os
from pathlib import Path

from dcrf_bench.data.custom.rows import listed_files
from dcrf_bench.errors import InputError
from dcrf_bench.identity import folder_stamp, stamp
from dcrf_bench.settings.catalogue import DATASETS
from dcrf_bench.settings.run import DatasetSettings

DOWNLOADS = Path("data")


def named_root(dataset: DatasetSettings) -> Path | None:
    """The folder or manifest that the settings or the environment name, if it takes one."""
    entry, custom = DATASETS[dataset.name], dataset.name == "custom"
    if entry.root_variable is None:
        return None
    named = dataset.root or os.environ.get(entry.root_variable)
    if not named:
        if dataset.name == "choralebricks":
            return None
        wanted = "your manifest" if custom else f"the {entry.title} folder"
        raise InputError(f"dataset.root: name {wanted} there, or in {entry.root_variable}")
    root = Path(named).expanduser()
    key = "dataset.root" if dataset.root else entry.root_variable
    if custom:
        root = root / "manifest.csv" if root.is_dir() else root
        if not root.is_file():
            raise InputError(f"{key}: there is no manifest {str(root)!r}")
    elif not root.is_dir():
        raise InputError(f"{key}: {named!r} is not a folder")
    return root


def root_stamp(dataset: DatasetSettings, root: Path) -> str:
    return stamp(listed_files(root)) if dataset.name == "custom" else folder_stamp(root)


def download_name(dataset: DatasetSettings) -> str:
    return f"{dataset.name}-{dataset.md5[:8]}"
