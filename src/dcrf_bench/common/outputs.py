"""Writing where the user says, without replacing anything but our own unchanged work.

A file is known by its checksum, which is kept in the user's state folder and not beside it.
"""

import glob
import hashlib
import os
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import current_thread, main_thread
from typing import BinaryIO

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.common.files import SCRATCH, replacing, write_text

FORCE_HELP = "also replace files that this command did not write, or that were changed since"
FOREIGN, CHANGED = "was not written by {}", "has changed since {} wrote it"
_STDOUT = 1
AUDIO_ENDINGS = (
    ".wav .wave .bwf .rf64 .w64 .flac .ogg .oga .opus .mp3 .mp2 .m4a .m4b .aac .aif .aiff .aifc "
    ".au .caf .sph .wv .mka .mp4 .m4v .mov .3gp .mkv .webm .ogv .avi .flv .mpg .mpeg .vob .ts "
    ".mts .m2ts"
)
_NOT_CSV = {
    "audio": AUDIO_ENDINGS,
    "a MIDI file": ".mid .midi",
    "a picture or a page": ".png .pdf .svg .jpg .jpeg .html",
    "another format": ".xlsx .xls .ods .json .jams .xml .musicxml .npy .npz .parquet .gz .zip .tsv",
    "LaTeX": ".tex",
}


@dataclass(frozen=True)
class Output:
    path: Path
    command: str  # one command does not replace another's files
    force: bool = False
    # For a file with no record: it is from an earlier release or another machine, or has moved.
    looks_ours: Callable[[Path], bool] = lambda path: False
    # Its looks cannot show a correction, so a file with no record gives way only to its equal.
    only_if_equal: bool = False
    source: Path | None = None  # the file that it is made from
    # The user did not choose its name, so what was made from another source is not replaced.
    named_after_source: bool = False

    def check(self) -> None:
        """Refuse now, before the slow work, what `open` would refuse."""
        check_writable(self.path)
        if self.force or not holds_data(self.path):
            return
        if recorded := self._recorded():
            if self._entry(self.path) not in recorded:
                ours = recorded[0].startswith(f"{self.command}:")
                raise refusal(self.path, CHANGED if ours else FOREIGN, self.command)
            if self.named_after_source and self._recorded_source() not in (None, self._source):
                raise refusal(self.path, "was written by {} for another recording", self.command)
        elif not self.looks_ours(self.path):
            raise refusal(self.path, FOREIGN, self.command)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        self.check()
        with writing(self.path, self._admit) as file:
            yield file

    def write(self, content: bytes) -> None:
        with self.open() as file:
            file.write(content)

    @contextmanager
    def open_in_place(self) -> Iterator[BinaryIO]:
        """Open a file that others may read while it grows. What was written always stays."""
        self.check()
        if _is_stream(self.path):
            with writing(self.path) as stream:
                yield stream
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("wb") as file:
            try:
                yield file
            finally:
                file.flush()
                self._keep_record([self._entry(self.path)])

    def mark_finished(self, recipe: str) -> None:
        """Record what the file was made from: a digest of all that decides its content."""
        if holds_data(self.path):
            self._keep_record([self._entry(self.path), f"recipe:{recipe}"])

    def is_finished(self, recipe: str) -> bool:
        """Tell whether the file was made from this, and is still whole and unchanged."""
        recorded = self._recorded()
        is_there = f"recipe:{recipe}" in recorded and holds_data(self.path)
        return is_there and self._entry(self.path) in recorded

    def _admit(self, scratch: Path) -> None:
        new = self._entry(scratch)
        old = self._entry(self.path) if holds_data(self.path) else new
        unknown = self.only_if_equal and not self._recorded()
        unknown |= self.named_after_source and not self._recorded_source()
        if unknown and old != new and not self.force:
            cause = "differs from what {} now gives, and may have been corrected"
            raise refusal(self.path, cause, self.command)
        # Both, in case of a kill before the new file is in place.
        self._keep_record([new] if self.force else [new, old])

    def _keep_record(self, entries: list[str]) -> None:
        with suppress(OSError, RuntimeError):  # a read-only home stops nothing
            write_text(self._record, "\n".join([*entries, self._source]))

    def _entry(self, path: Path) -> str:
        return f"{self.command}:{checksum(path)}"

    def _recorded(self) -> list[str]:
        with suppress(OSError, RuntimeError, ValueError):
            return self._record.read_text().splitlines()
        return []

    def _recorded_source(self) -> str | None:
        return next((line for line in self._recorded() if line.startswith("from:")), None)

    @property
    def _source(self) -> str:
        return f"from:{_path_digest(self.source) if self.source else ''}"

    @property
    def _record(self) -> Path:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        return state / "dcrf-bench/outputs" / _path_digest(self.path)


def check_all(*outputs: Output) -> None:
    findings = Findings()
    for output in outputs:
        with findings.attempt():
            output.check()
    findings.raise_any()


def refuse_other_formats(output: Path, wanted: str = "the CSV file") -> None:
    for kind, endings in _NOT_CSV.items():
        if output.suffix.lower() in endings.split():
            raise InputError(f"-o names {wanted} to write, and {output} is {kind}")


def refusal(path: Path, cause: str, command: str) -> InputError:
    cause = cause.format(f"`dcrf-bench {command}`")
    return InputError(f"{path} {cause}, so it is kept. Move it, or give --force to replace it")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def head(path: Path, size: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def holds_data(path: Path) -> bool:
    """Tell whether something would be lost by writing here."""
    return not _is_stream(path) and path.exists() and path.stat().st_size > 0


def same_file(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def check_writable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"cannot write to {path}: it is a folder")
    if not _is_stream(path):
        folder = next(each for each in Path(os.path.realpath(path)).parents if each.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"cannot write to {path}: {folder} is not a writable folder")


@contextmanager
def writing(path: Path, admit: Callable[[Path], None] = lambda scratch: None) -> Iterator[BinaryIO]:
    """Write through a stream. Replace a file, also behind a link, whole or not at all."""
    if _is_stream(path):
        # Opening /dev/stdout afresh would lose the shell's place in a file that it has opened.
        with os.fdopen(os.dup(_STDOUT), "wb") if _is_stdout(path) else path.open("ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    with replacing(target) as scratch, _removed_if_terminated(scratch):
        with scratch.open("wb") as file:
            yield file
        admit(scratch)
        if target.exists():
            shutil.copymode(target, scratch)
    for left in target.parent.glob(f"{SCRATCH}*.{glob.escape(target.name)}"):  # by `kill -9`
        if left.name.removeprefix(SCRATCH).removesuffix(f".{target.name}").isdigit():
            left.unlink(missing_ok=True)


def tell(message: str, *written: Path | None) -> None:
    """Print, but never into the data."""
    taken = any(path and _is_stdout(path) for path in written)
    print(message, file=sys.stderr if taken else sys.stdout)


@contextmanager
def _removed_if_terminated(scratch: Path) -> Iterator[None]:
    """Remove the file before SIGTERM or SIGHUP ends Python, which then runs no `finally`."""

    def remove_and_end(number: int, frame: object) -> None:
        scratch.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as handlers:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL and current_thread() is main_thread():
                handlers.callback(signal.signal, number, signal.signal(number, remove_and_end))
        yield


def _path_digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()


def _is_stream(path: Path) -> bool:
    """Tell whether this is a pipe, a device, or a file that the shell has opened for us."""
    opened = same_file(path.parent, Path("/dev/fd")) or path == Path("/dev/stderr")
    return opened or _is_stdout(path) or (path.exists() and not path.is_file())


def _is_stdout(path: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(_STDOUT))
    return False
