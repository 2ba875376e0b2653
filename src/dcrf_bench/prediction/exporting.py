"""`dcrf-bench export model`: a trained model as one file, with a card of its data and scores."""

import argparse
import json
import re
from pathlib import Path, PureWindowsPath
from typing import Any

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.outputs import Output, tell
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.prediction.choosing import Chosen, choose
from dcrf_bench.results.model_file import Card, Header, ModelFile, OwnClass, SongsSeen
from dcrf_bench.results.tables import Results
from dcrf_bench.settings.keys import model_settings
from dcrf_bench.settings.run import SHIPPED, START_FROM

_OF_THE_STUDY = "experiment", "variant", "temporal", "seed", "run", "evaluation"
_ABSOLUTE = re.compile(r"(/|~\w*/|[A-Za-z]:[\\/]|\\\\)[^/\\]")


def run(given: argparse.Namespace) -> None:
    if (ending := given.output.suffix.lower()) not in (".safetensors", ".onnx", ".json"):
        raise InputError(f"-o names a .safetensors, .onnx or .json file, not {given.output}")
    if given.lead and ending != ".onnx":
        raise InputError("--lead is for ONNX. A model's file keeps the answers for every lead")
    (output := Output(given.output, "export", given.force)).check()
    if ending != ".onnx" and given.results.is_file():  # so that a card is read with no code
        file = ModelFile.read(given.results)
    else:
        chosen = _chosen(given)
        file = chosen.stored if isinstance(chosen.stored, ModelFile) else _as_file(chosen)
    if ending == ".onnx":
        from dcrf_bench.prediction.onnx import as_onnx

        output.write(as_onnx(chosen.for_lead(given.lead or "any"), given.voices, file.header))
    elif ending == ".json":
        output.write(file.header.model_dump_json(indent=1).encode() + b"\n")
    else:
        output.write(file.to_bytes())
    card = file.header.card
    tell(f"Wrote {given.output}, with {card.run}. It was {card.history}.", given.output)
    for own in file.header.classes.values() if ending == ".safetensors" else ():
        advice = f"It holds no code. Load it with --source FILE.py:{own.class_name}"
        tell(advice, given.output)


def _chosen(given: argparse.Namespace) -> Chosen:
    """Load what stands after `export model`: a study, a model's file or `shipped`."""
    origin, voices = given.results, 1 if given.voices is None else given.voices
    is_shipped = str(origin) == SHIPPED and not Path(origin, "study.json").exists()
    if not (is_shipped or origin.is_file() or origin.suffix == ".safetensors"):
        return choose(origin, given.model, voices, given.source, given.experiment)
    if given.model or given.experiment:
        raise InputError(f"--model and --experiment choose within a study, and {origin} is none")
    return choose(None, None if is_shipped else origin, voices, given.source)


def _as_file(chosen: Chosen) -> ModelFile:
    assert isinstance(chosen.stored, Results)
    classes, card = {}, _card(chosen.stored, chosen.name)
    for name, own in chosen.settings.own_models.items():
        codes = (code for path, code in own.files.items() if Path(path).name == own.file.name)
        classes[name] = OwnClass(
            class_name=own.class_name,
            code=next(codes, None),
            role=own.role,
            frozen=own.frozen,
            settings=_without_folders(own.settings),
        )
    settings = _without_folders(model_settings(chosen.settings))
    header = Header(task=chosen.settings.task_name, settings=settings, classes=classes, card=card)
    return ModelFile(Path(chosen.name), header, chosen.system.state_dict())


def _card(results: Results, run: str) -> Card:
    record = results.summary["runs"][run]
    of_training = "training.", "augmentation."
    training = {k: v for k, v in record["settings"].items() if k.startswith(of_training)}
    training.pop(START_FROM, None)  # a path; `seen` tells of that model
    earlier = record.get("start_file", {}).get("seen", [])
    return Card(
        run=run,
        commit=record["commit"],
        training=training,
        seen=[*earlier, _songs_seen(results, record["settings"])],
        scores=_scores(results, run),
    )


def _songs_seen(results: Results, settings: dict[str, Any]) -> SongsSeen:
    name, train, validation = (
        settings[key] for key in ("dataset.name", "split.train", "split.validation")
    )
    manifests = [each for each in results.summary["data"].values() if each["dataset"] == name]
    digests = {
        track["digest"]
        for manifest in manifests
        for song in manifest["songs"]
        if song["id"] in (*train, *validation)
        for track in song["tracks"]
    }
    is_users = name == "custom"
    return SongsSeen(
        dataset=name,
        title="its maker's recordings" if is_users else DATASETS[name].title,
        credit=manifests[0]["credit"] if manifests else "",
        train=train,
        validation=validation,
        digests=sorted(digests) if is_users else [],
    )


def _scores(results: Results, run: str) -> list[dict[str, Any]]:
    """Return the run's rows of metrics.csv, each with the dataset that it was scored on."""
    rows, scores = results.metrics[results.metrics.run == run], []
    for _, row in rows.iterrows():
        variant = results.summary["experiments"][row.experiment]["variants"][row.variant]
        way = variant["settings"]["evaluation.conditions"].get(row.condition, {})
        score = json.loads(row.drop(list(_OF_THE_STUDY)).dropna().to_json())
        if row.split == "test" and (tested_on := way.get("dataset")):
            score["dataset"] = tested_on if isinstance(tested_on, str) else tested_on["name"]
        scores += [score] * (score not in scores)
    return scores


def _without_folders(value: Any) -> Any:
    """Cut each absolute path in some settings down to its file's name.

    >>> _without_folders({"prior": ["/home/ada/prior.npy", "data/prior.npy"], "unit": "/"})
    {'prior': ['prior.npy', 'data/prior.npy'], 'unit': '/'}
    """
    if isinstance(value, dict):
        return {key: _without_folders(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_without_folders, value))
    is_path = isinstance(value, str) and _ABSOLUTE.match(value)
    return PureWindowsPath(value).name if is_path else value
