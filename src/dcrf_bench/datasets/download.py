"""Downloads a dataset, so that part of a download can never pass for the whole."""

import shutil
import sys
import time
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path

import pooch
import requests
from filelock import FileLock

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.logins import hidden
from dcrf_bench.datasets.roots import Archive

_RECEIPT = "download.md5"
_CHUNK_BYTES = 2**18
_PAUSES = (2, 10, 30)  # seconds before each further attempt
_DROPPED = requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError
_BUSY = 429, 500, 502, 503, 504


def fetch(archive: Archive, folder: Path) -> None:
    """Download and unpack the archive, so that `folder` can be the dataset's root.

    It does nothing if this archive is there already, and never overwrites anything else.
    """
    folder, md5 = folder.resolve(), archive.md5
    target = folder / archive.top_folder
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
            scratch.mkdir()
            _download(archive.url, scratch / "archive.zip")
            unpacked = _unpack(scratch / "archive.zip", archive)
            (unpacked / _RECEIPT).write_text(md5, encoding="utf-8")
            folder.mkdir(exist_ok=True)
            unpacked.rename(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _download(url: str, file: Path) -> None:
    """Download to a file, and try again after a dropped connection or from a busy server."""
    agent = {"User-Agent": f"dcrf-bench/{version('dcrf-bench')}"}  # Zenodo has refused the default
    get = pooch.HTTPDownloader(progressbar=True, chunk_size=_CHUNK_BYTES, headers=agent)
    for pause in (*_PAUSES, None):
        try:
            get(url, str(file), None)
            return
        except (OSError, ValueError) as error:
            problem = f"cannot download {hidden(url)}: {_cause(error)}"
            status = getattr(getattr(error, "response", None), "status_code", None)
            if pause is None or not (isinstance(error, _DROPPED) or status in _BUSY):
                raise InputError(problem) from None
        print(f"\n{problem}. Trying again in {pause} s", file=sys.stderr)
        time.sleep(pause)


def _cause(error: BaseException) -> str:
    """Name the cause without the text of `requests`, which quotes the address and its login."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server answered {error.response.status_code} {error.response.reason}"
    kind = type(error).__name__
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or f"{kind} ({type(error).__name__})"


def _unpack(file: Path, archive: Archive) -> Path:
    """Check and unpack the zip file, and return the folder in it that has the marker."""
    contents, url = file.with_name("contents"), hidden(archive.url)
    if (md5 := pooch.file_hash(str(file), "md5")) != archive.md5:
        raise InputError(f"the download from {url} does not match dataset.md5: it has {md5}")
    try:
        with zipfile.ZipFile(file) as packed:
            packed.extractall(contents)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, OSError) as error:
        raise InputError(f"cannot unpack {url} as a zip file: {error}") from error
    for folder in (contents / archive.top_folder, contents):
        if (folder / archive.marker).is_file():
            return folder
    raise InputError(f"{url} is not this dataset: it has no {archive.top_folder}/{archive.marker}")
