"""Finds a dataset's files: in the folder that the user names, or in a download."""

import os
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.common.digests import folder_stamp, stamp
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.datasets.tracks import loader_of
from dcrf_bench.settings.run import DatasetSettings

DOWNLOADS = Path("data")


class Archive(NamedTuple):
    url: str
    md5: str
    top_folder: str
    marker: str  # a file that the top folder must have


def named_root(dataset: DatasetSettings) -> Path | None:
    """Return the folder or file that the user names, or None if it is rendered or downloaded."""
    if (variable := DATASETS[dataset.name].root_variable) is None:
        return None
    named = dataset.root or os.environ.get(variable)
    return root_of(dataset) if named or not hasattr(loader_of(dataset), "DOWNLOAD") else None


def root_of(dataset: DatasetSettings) -> Path:
    """Return the folder or file that the settings or the environment name. It must exist."""
    entry, loader = DATASETS[dataset.name], loader_of(dataset)
    file, kind = getattr(loader, "ROOT_FILE", None), getattr(loader, "ROOT_KIND", "manifest")
    if not (named := dataset.root or os.environ.get(entry.root_variable or "")):
        wanted = f"your {kind}" if file else f"the {entry.title} folder"
        raise InputError(f"dataset.root: name {wanted} there, or in {entry.root_variable}")
    root, key = Path(named).expanduser(), "dataset.root" if dataset.root else entry.root_variable
    if file:
        root = root / file if root.is_dir() else root
        if not root.is_file():
            raise InputError(f"{key}: there is no {kind} {str(root)!r}")
    elif not root.is_dir():
        raise InputError(f"{key}: {named!r} is not a folder")
    return root


def root_stamp(dataset: DatasetSettings, root: Path) -> str:
    """Return a stamp that changes whenever one of the dataset's files does."""
    listed = getattr(loader_of(dataset), "listed_files", None)
    return stamp(listed(root)) if listed else folder_stamp(root)


def without_folders(text: str, dataset: DatasetSettings, root: Path) -> str:
    """Return the text without the user's folders, since results are shared."""
    listed = getattr(loader_of(dataset), "listed_files", lambda root: [root])
    for path in sorted(set(listed(root)), key=lambda path: -len(str(path))):
        inside = path.is_relative_to(root.parent)
        text = text.replace(str(path), str(path.relative_to(root.parent)) if inside else path.name)
    return text


def archive_of(dataset: DatasetSettings) -> Archive:
    """Return the dataset's download, with any address and checksum from the settings."""
    usual: Archive = vars(loader_of(dataset))["DOWNLOAD"]
    return usual._replace(url=dataset.url or usual.url, md5=dataset.md5 or usual.md5)


def download_name(dataset: DatasetSettings) -> str:
    return f"{dataset.name}-{archive_of(dataset).md5[:8]}"
