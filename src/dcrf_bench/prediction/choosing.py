"""Which model to use: a shipped one, one in a file, or one of a study's trained runs."""

from collections.abc import Sequence
from contextlib import chdir, nullcontext
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from dcrf_bench.common.errors import InputError
from dcrf_bench.results.model_file import ModelFile
from dcrf_bench.results.tables import Results
from dcrf_bench.results.weights import load_system, stored_settings
from dcrf_bench.settings.keys import changed
from dcrf_bench.settings.run import BUILT_IN, SHIPPED_FOLDER, BaseRunSettings
from dcrf_bench.settings.systems import SystemEntry
from dcrf_bench.tasks.registry import task_named

SHIPPED_MODELS = "melody", "ensemble"
_VALIDATED_BY = ("dataset.name", "dataset.labels", "split.validation", "training.validation_sir_db")
# In a test one voice leads throughout. In a recording the lead may pass, so the gate is local.
_GATE_SECONDS = 5.0


class Chosen(NamedTuple):
    name: str  # a run's, a file's or a shipped model's
    system: Any
    settings: Any
    stored: Results | ModelFile

    def check_voices(self, voices: int) -> None:
        if voices not in (known := self.system.voices):
            several = f"{known[0]} to {known[-1]} voices; give --voices"
            raise InputError(f"{self.name} follows {several if known[1:] else 'only one voice'}")

    def for_lead(self, lead: str) -> "Chosen":
        """Return it with its answer for this kind of lead. Other callers share the system."""
        if lead == "any":
            return self
        if lead != "voice":
            raise InputError(f"the lead is `any` or `voice` (got {lead!r})")
        if self.system.voices[0] > 1:
            raise InputError("--lead voice is for a melody, and does not go with --voices")
        if lead not in getattr(self.system, "leads", ()):
            raise InputError(f"{self.name} cannot tell a singer: that needs `model.singers: true`")
        system = copy(self.system)
        system.lead = lead
        return self._replace(system=system)


def choose(
    study: str | Path | None,
    model: str | Path | None,
    voices: int = 1,
    sources: Sequence[str] = (),
    experiment: str | None = None,
) -> Chosen:
    """`model` is a file, or a run, system or case of the study. With neither, one is shipped."""
    if model is not None and (isinstance(model, Path) or {".", "/"} & set(model)):
        if study is not None:
            raise InputError(f"{model} is a model's file, which needs no study")
        return load_file(Path(model).expanduser(), sources)
    if sources:
        raise InputError("--source names the class for a model's file; give that with --model")
    if study is None and model in SHIPPED_MODELS:
        raise InputError("a shipped model is chosen by `voices`; `model` is one of a study's")
    if study is None and model is None:
        most = 0
        for shipped in map(shipped_model, SHIPPED_MODELS):
            if voices in shipped.system.voices:
                return shipped
            most = shipped.system.voices[-1]
        raise InputError(f"voices must be from 1 to {most} (got {voices!r})")
    results = _finished("demo" if study is None else study)
    return _load_run(results, _best_run(results, model, experiment))


@cache
def shipped_model(task: str) -> Chosen:
    return load_file(SHIPPED_FOLDER / f"{task}.safetensors")._replace(name=task)


def load_file(path: Path, sources: Sequence[str] = ()) -> Chosen:
    file = ModelFile.read(path)
    settings = _for_recordings(file.settings(task_named(file.header.task).settings, sources))
    if not (settings.own_models or _is_usable(settings.system)):
        raise InputError(f"{path} names {settings.model.temporal}, which is no trained model")
    return Chosen(path.name, file.system(settings), settings, file)


def _finished(study: str | Path) -> Results:
    folder = Path(study) if Path(study, "study.json").exists() else Path("results", study)
    if not (folder / "study.json").exists():
        names = ", ".join(sorted(path.parent.name for path in Path("results").glob("*/study.json")))
        advice = f"There are {names}" if names else "Run one in this folder first"
        raise InputError(f"there is no finished study {str(study)!r}. {advice}")
    return Results.load(folder)


def _load_run(results: Results, run: str) -> Chosen:
    task, record = task_named(results.summary["task"]), results.summary["runs"][run]
    weights = results.folder.absolute() / "runs" / run / "weights.pt"
    is_own = (
        "role" in record
        or record["settings"]["model.temporal"] not in task.systems
        or record["settings"].get("model.front_end", BUILT_IN) != BUILT_IN
    )
    # A user's model names its files from its study's folder.
    with chdir(weights.parents[4]) if is_own else nullcontext():
        settings = _for_recordings(stored_settings(weights, task.settings))
        system = load_system(weights, settings)
    if system.gives is None:
        raise InputError(f"{results.folder} is a study of {task.name}, whose models give no pitch")
    return Chosen(run, system, settings, results)


def _for_recordings(settings: BaseRunSettings) -> BaseRunSettings:
    gate = "evaluation.gate_seconds"
    return changed(settings, {gate: _GATE_SECONDS}) if gate in settings.system.reads else settings


def _is_usable(row: SystemEntry) -> bool:
    """Tell that it is no oracle, and no model that was made outside the study."""
    return not (row.oracle or row.needs_audio or row.note)


def _best_run(results: Results, model: str | None, experiment: str | None) -> str:
    records, rows = results.summary["runs"], task_named(results.summary["task"]).systems
    if experiment is not None:
        tested = results.metrics.run[results.metrics.experiment == experiment]
        if not (records := {run: records[run] for run in tested}):
            known = ", ".join(results.metrics.experiment.unique())
            raise InputError(f"{experiment!r} is not a tested experiment; there are {known}")
    systems = {
        run: name
        for run, record in records.items()
        for name in [record["settings"]["model.temporal"]]
        if "role" in record or name not in rows or _is_usable(rows[name])
        if (results.folder / "runs" / run / "weights.pt").is_file()
    }
    if not systems:
        raise InputError(
            f"{results.folder} holds no weights; run the study to train them, if it has rows "
            "that learn. A shipped model needs no study"
        )
    variants = results.metrics[results.metrics.run.isin(systems)]
    named = {*variants.run[variants.variant == model]}
    runs = [run for run in systems if model in (None, run, systems[run]) or run in named]
    if not runs:
        cases = [name for name in variants.variant if "=" not in name]
        known = ", ".join(dict.fromkeys([*systems.values(), *cases]))
        raise InputError(f"{results.folder} has no usable model {model!r}; it has {known}")

    def validation(run: str) -> list[Any]:
        return [results.summary["runs"][run]["settings"].get(key) for key in _VALIDATED_BY]

    # Scores on other songs, as in a cross-validation, cannot be compared with the leading ones.
    leading = results.metrics.run[
        results.metrics.experiment == results.summary["leading_experiment"]
    ]
    alike = [run for run in runs if validation(run) == validation(leading.iloc[0])]
    return max(alike or runs, key=lambda run: records[run][results.measure.validation])
