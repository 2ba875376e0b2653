"""Which of a study's trained runs to use."""

from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from dcrf_bench.common.errors import InputError
from dcrf_bench.results.tables import Results
from dcrf_bench.results.weights import load_system, stored_settings
from dcrf_bench.settings.keys import changed
from dcrf_bench.settings.run import BUILT_IN
from dcrf_bench.tasks.registry import task_named

_VALIDATED_BY = ("dataset.name", "dataset.labels", "split.validation", "training.validation_sir_db")
# In a test one voice leads throughout. In a recording the lead may pass, so the gate is local.
_GATE_SECONDS = 5.0


class Chosen(NamedTuple):
    run: str
    system: Any
    settings: Any


def choose(study: str | Path, model: str | None) -> Chosen:
    """`model` is a run, or a system whose best run is wanted; None takes the best of all."""
    folder = Path(study) if Path(study, "study.json").exists() else Path("results", study)
    if not (folder / "study.json").exists():
        names = ", ".join(sorted(path.parent.name for path in Path("results").glob("*/study.json")))
        advice = f"Choose one with --study: {names}" if names else "Run one in this folder first"
        raise InputError(f"there is no finished study {str(study)!r}. {advice}")
    results = Results.load(folder)
    if results.summary["task"] == "speech":
        raise InputError(f"predict finds pitches, and {folder} is a study of speech")
    return load_run(results, _best_run(results, model))


def load_run(results: Results, run: str) -> Chosen:
    task, weights = (
        task_named(results.summary["task"]),
        results.folder.absolute() / "runs" / run / "weights.pt",
    )
    record = results.summary["runs"][run]
    is_own = (
        "role" in record
        or record["settings"]["model.temporal"] not in task.systems
        or record["settings"].get("model.front_end", BUILT_IN) != BUILT_IN
    )
    # A user's model names its files from its study's folder.
    with chdir(weights.parents[4]) if is_own else nullcontext():
        settings = stored_settings(weights, task.settings)
        if "evaluation.gate_seconds" in settings.system.reads:
            settings = changed(settings, {"evaluation.gate_seconds": _GATE_SECONDS})
        return Chosen(run, load_system(weights, settings), settings)


def _unusable(results: Results) -> list[str]:
    """Oracles, and other people's trackers."""
    systems = task_named(results.summary["task"]).systems
    return [name for name, row in systems.items() if row.oracle or row.needs_audio or row.note]


def _best_run(results: Results, model: str | None) -> str:
    records, unusable = results.summary["runs"], _unusable(results)
    systems = {
        run: record["settings"]["model.temporal"]
        for run, record in records.items()
        if (results.folder / "runs" / run / "weights.pt").is_file()
        and record["settings"]["model.temporal"] not in unusable
    }
    if not systems:
        raise InputError(f"{results.folder} holds no weights; run the study to train them")
    runs = [run for run in systems if model in (None, run, systems[run])]
    if not runs:
        known = ", ".join(dict.fromkeys(systems.values()))
        raise InputError(f"{results.folder} has no usable model {model!r}; it has {known}")

    def validation(run: str) -> list[Any]:
        return [records[run]["settings"].get(key) for key in _VALIDATED_BY]

    # Scores on other songs, as in a cross-validation, cannot be compared with the leading ones.
    leading = results.metrics.run[
        results.metrics.experiment == results.summary["leading_experiment"]
    ]
    alike = [run for run in runs if validation(run) == validation(leading.iloc[0])]
    return max(alike or runs, key=lambda run: records[run][results.measure.validation])
