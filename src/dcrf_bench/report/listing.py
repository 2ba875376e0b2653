"""A report folder's list of the files that we wrote there, and of what they were made from."""

import hashlib
import itertools
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from dcrf_bench.common import outputs
from dcrf_bench.common.errors import Findings
from dcrf_bench.common.files import SCRATCH, read_json, write_json

FILE, PAGE = ".files.json", "index.html"
# Every report has this table, so it shows whose folder it is when the listing is lost.
_WITNESS, _WITNESS_START = "tables/provenance.csv", "\ufeffItem,Value,data\nTraining runs,".encode()

Others = Literal["refuse", "replace", "backup"]  # what to do with a file that is not ours


def is_current(results_folder: Path, report_folder: Path, source: str) -> bool:
    """Tell whether the report is whole, unchanged, and made from these results and source."""
    return Listing.read(report_folder).is_made_from(made_from(results_folder, source))


def made_from(results_folder: Path, source: str) -> dict[str, str | None]:
    """Return the checksums of all that a report depends on."""
    return {
        "study.json": _checksum(results_folder / "study.json"),
        "illustrations.npz": _checksum(results_folder / "illustrations.npz"),
        "source": source,
    }


def studies_in(results: Path) -> list[str]:
    """Return the names of the finished studies in a folder of studies."""
    return sorted(path.parent.name for path in results.glob("*/study.json"))


def made_from_all(results: Path, source: str) -> dict[str, str | None]:
    """Return the checksums of all that the overview of these studies depends on."""
    files = (f"{name}/study.json" for name in studies_in(results))
    return {name: _checksum(results / name) for name in files} | {"source": source}


@dataclass(frozen=True)
class Listing:
    folder: Path
    # Checksums by name: two while a file is being replaced, and none from the first release.
    files: dict[str, list[str]]
    made_from: dict[str, str | None] | None = None  # None until the report is whole
    lost: bool = False  # the folder holds a report, but nothing says which files are its own
    figures: dict[str, str] = field(default_factory=dict)  # by name, what each was drawn from

    @classmethod
    def read(cls, folder: Path) -> "Listing":
        try:
            stored = read_json(folder / FILE)
            if isinstance(stored, list):
                return cls(folder, {str(name): [] for name in stored})
            files = {name: list(sums) for name, sums in stored["files"].items()}
            if PAGE in files:
                figures = dict(stored.get("figures", {}))
                return cls(folder, files, stored["made_from"], figures=figures)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            pass
        witness = folder / _WITNESS
        seen = witness.is_file() and outputs.head(witness).startswith(_WITNESS_START)
        return cls(folder, {}, lost=seen or (folder / FILE).exists())

    def is_made_from(self, origin: Mapping[str, str | None]) -> bool:
        """Tell whether that is its origin, and its files are all there and unchanged."""
        return self.made_from == origin and all(
            _checksum(self.folder / name) in sums for name, sums in self.files.items()
        )

    def check(self, others: Others, names: Iterable[str] | None = None) -> None:
        """Raise if any of these files may not be written. By default they are the listed ones."""
        findings = Findings()
        for name in names or [PAGE, *self.files]:
            with findings.attempt():
                outputs.check_writable(self.folder / name)
                if others == "refuse" and not self._may_replace(name):
                    cause = outputs.CHANGED if self.files.get(name) else outputs.FOREIGN
                    raise outputs.refusal(self.folder / name, cause, "report")
        findings.raise_any()

    def unchanged(self, name: str) -> bytes | None:
        """Return a file's content, if it is still as the report wrote it."""
        path = self.folder / name
        return path.read_bytes() if _checksum(path) in self.files.get(name, []) else None

    def replace(
        self,
        contents: Mapping[str, bytes],
        source: dict[str, str | None],
        others: Others,
        figures: Mapping[str, str] = {},
    ) -> None:
        """Put a new report in this one's place. It can be broken off at any point."""
        new = {name: [hashlib.sha256(data).hexdigest()] for name, data in contents.items()}
        differing = [name for name in new if _checksum(self.folder / name) not in new[name]]
        self.check(others, [PAGE, *differing])
        # Only what lies in the folder, whatever a listing from elsewhere may name.
        present = {path.relative_to(self.folder).as_posix() for path in self.folder.glob("*/*")}
        outdated = present & self.files.keys() - new.keys()
        ours = {
            name: [found]
            for name in (*differing, *outdated)
            if self._may_replace(name) and (found := _checksum(self.folder / name))
        }
        for name in differing:
            if others == "backup" and not self._may_replace(name):
                _set_aside(self.folder / name)
        self._save({name: ours.get(name, []) + new.get(name, []) for name in ours | new}, None)
        for name in outdated & ours.keys():
            (self.folder / name).unlink()
        for name in dict.fromkeys([*differing, PAGE]):  # the workflow goes by the page's time
            with outputs.writing(self.folder / name) as file:
                file.write(contents[name])
        for name in (FILE, *new):  # what a kill left
            path = self.folder / name
            for scratch in path.parent.glob(f"{SCRATCH}*.{path.name}"):
                scratch.unlink(missing_ok=True)
        self._save(new, source, figures)

    def _may_replace(self, name: str) -> bool:
        path = self.folder / name
        if not outputs.holds_data(path):
            return True
        if self.files.get(name):
            return _checksum(path) in self.files[name]
        if name == PAGE:
            return b"\n<title>dcrf-bench: " in outputs.head(path)
        return self.lost or name in self.files

    def _save(
        self,
        files: dict[str, list[str]],
        source: dict[str, str | None] | None,
        figures: Mapping[str, str] = {},
    ) -> None:
        write_json(self.folder / FILE, {"made_from": source, "files": files, "figures": figures})


def _checksum(path: Path) -> str | None:
    return outputs.checksum(path) if path.is_file() else None


def _set_aside(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.kept{number}") for number in itertools.count(1))
    kept = path.rename(next(name for name in names if not name.exists()))
    print(f"{path} is not as the report left it, so it is kept as {kept.name}", file=sys.stderr)
