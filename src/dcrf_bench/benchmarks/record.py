"""A `Run` holds everything that was measured, and is stored as JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from dcrf_bench.benchmarks.cases import Case, Kind, Work
from dcrf_bench.common.files import read_json

FILE = "measurements.json"


@dataclass(frozen=True)
class Measurement:
    case: Case
    contestant: str
    regime: str = ""  # the layer's arithmetic in this case
    calls: int = 0
    seconds: float = 0.0  # the median
    quartiles: tuple[float, float] = (0.0, 0.0)
    peak_bytes: int | None = None
    difference: float | None = None  # from the layer's results, relative
    skipped: str = ""  # why there is no time


@dataclass
class Run:
    conditions: dict[str, Any]
    missing: dict[str, str] = field(default_factory=dict)  # what could not be imported, and why
    measurements: list[Measurement] = field(default_factory=list)

    def at(self, case: Case) -> dict[str, Measurement]:
        """Return a case's measurements by contestant, with the skipped ones."""
        return {found.contestant: found for found in self.measurements if found.case == case}

    def timed(self, case: Case) -> dict[str, Measurement]:
        return {name: found for name, found in self.at(case).items() if not found.skipped}

    @property
    def cases(self) -> list[Case]:
        return list(dict.fromkeys(found.case for found in self.measurements))

    def text(self) -> str:
        """Write one measurement a line, so that the file is short and two runs can be compared."""
        head = {"conditions": self.conditions, "missing": self.missing}
        opening = json.dumps(head, indent=1, ensure_ascii=False).removesuffix("\n}")
        rows = ",\n".join(
            "  " + json.dumps(_stored(found), ensure_ascii=False) for found in self.measurements
        )
        return f'{opening},\n "measurements": [\n{rows}\n ]\n}}\n'

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / FILE)
        run = cls(stored["conditions"], stored["missing"])
        for row in stored["measurements"]:
            case = row["case"]
            row["case"] = Case(
                **case | {"work": Work(case["work"]), "kind": Kind(case.get("kind", "dense"))}
            )
            row["quartiles"] = tuple(row["quartiles"])
            run.measurements.append(Measurement(**row))
        return run


def _stored(found: Measurement) -> dict[str, Any]:
    row = asdict(found)
    if found.case.kind is Kind.DENSE:
        del row["case"]["kind"]
    return row
