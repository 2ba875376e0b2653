"""Downloading ChoraleBricks, so that part of a download can never pass for the whole."""

import shutil
import zipfile
import zlib
from pathlib import Path

import pooch
from filelock import FileLock

from dcrf_bench.data.choralebricks import TOP_FOLDER, TRACK_LIST
from dcrf_bench.errors import InputError

_RECEIPT = "download.md5"
_CHUNK_BYTES = 2**18
_ADVICE = (
    "If you have ChoraleBricks already, or can get it another way, name its unpacked folder "
    "with dataset.root in the config or with CHORALEDB_PATH."
)


def fetch(url: str, md5: str, folder: Path) -> None:
    """Download and unpack the archive, so that `folder` can be the dataset's root.

    Does nothing if this archive is there already, and never overwrites anything else.
    """
    folder = folder.resolve()
    target = folder / TOP_FOLDER
    # A fixed name, so that the next attempt clears what a killed one left.
    scratch = folder.with_name(f".{folder.name}.partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if target.exists():
            receipt = target / _RECEIPT
            if receipt.is_file() and receipt.read_text(encoding="utf-8") == md5:
                return
            raise InputError(
                f"{target} exists, but is not the download with MD5 {md5}. "
                "Remove it to download again, or name it with dataset.root to use it."
            )
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            unpacked = _unpack(_download(url, md5, scratch), url)
            (unpacked / _RECEIPT).write_text(md5, encoding="utf-8")
            folder.mkdir(exist_ok=True)
            unpacked.rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _download(url: str, md5: str, scratch: Path) -> Path:
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=_CHUNK_BYTES)
    try:
        return Path(
            pooch.retrieve(url, f"md5:{md5}", "archive.zip", scratch, downloader=downloader)
        )
    except OSError as error:  # includes every error of the connection
        raise InputError(f"cannot download {url}: {error}\n{_ADVICE}") from error
    except ValueError as error:
        raise InputError(
            f"the download from {url} does not match dataset.md5: {error}\n{_ADVICE}"
        ) from error


def _unpack(archive: Path, url: str) -> Path:
    """Return the folder that has the track list."""
    contents = archive.with_name("contents")
    try:
        with zipfile.ZipFile(archive) as packed:
            packed.extractall(contents)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, OSError) as error:
        raise InputError(f"cannot unpack {url} as a zip file: {error}\n{_ADVICE}") from error
    for folder in (contents / TOP_FOLDER, contents):
        if (folder / TRACK_LIST).is_file():
            return folder
    raise InputError(f"{url} is not ChoraleBricks: it has no {TOP_FOLDER}/{TRACK_LIST}")
