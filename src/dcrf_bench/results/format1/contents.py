"""Format 1's summary, tables and weights, read as today's."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from dcrf_bench.common.errors import InputError
from dcrf_bench.results.format1.names import RELEASED, own_code
from dcrf_bench.settings.keys import model_settings
from dcrf_bench.settings.own_models import OwnModel
from dcrf_bench.settings.run import BaseRunSettings

if TYPE_CHECKING:
    import pandas as pd


def summary_of(stored: dict[str, Any]) -> dict[str, Any]:
    """Add the description of the paper's task, which was format 1's only one."""
    return RELEASED["summary"] | stored


def weights_settings(stored: str, kind: type[BaseRunSettings]) -> dict[str, Any]:
    """Return the settings that rebuild the system, out of all those that its file holds."""
    sections = json.loads(stored)
    system = sections["model"]["temporal"]
    own = sections.pop("models").get(system)
    if own and own.pop("code") != own_code(file := OwnModel(source=own["source"]).file)[0]:
        raise InputError(
            f"{file} is no longer the code of this run. Run the study again, to train it anew"
        )
    bare = {"model": {"temporal": system}, "models": {system: own} if own else {}}
    keys = (key.partition(".") for key in model_settings(kind.model_validate(bare)))
    values = {f"{a}.{b}": sections[a][b] for a, _, b in keys if b in sections.get(a, {})}
    return {"settings": values, "own_model": own}


def is_whole(name: str, table: pd.DataFrame, summary: dict[str, Any]) -> bool:
    """Tell whether a table has all the rows that the summary implies. It has no checksum."""
    if name == "metrics":
        rows = table.groupby(["experiment", "variant", "seed"]).size()
        for experiment, declared in summary["experiments"].items():
            for variant, described in declared["variants"].items():
                values = described["settings"]
                each = 1 + len(values["evaluation.conditions"]) * len(values["evaluation.sir_db"])
                if set(rows.get((experiment, variant), [])) != {each}:
                    return False
    elif name == "curves":
        steps = {run: record["steps"] for run, record in summary["runs"].items()}
        return table.groupby("run").step.max().to_dict() == steps
    elif name == "toy" and summary["toy"]:
        sizes = table.groupby(["chain", "seed"]).size()
        return sizes.tolist() == [7] * summary["toy"]["seeds"] * len(summary["toy"]["chains"])
    return True
