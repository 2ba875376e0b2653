"""A trained model as one file: its weights, the settings that rebuild it, and its card.

It is a safetensors file whose header holds JSON, so it can hold no code. Of a user's own class
it has only the name and the arguments.
"""

import hashlib
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import safetensors.torch
import torch
from pydantic import BaseModel, JsonValue, ValidationError
from torch import Tensor

from dcrf_bench.common.digests import content_digest
from dcrf_bench.common.errors import InputError, listed
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.settings.keys import changed, explain, model_settings
from dcrf_bench.settings.run import SHIPPED_FOLDER, BaseRunSettings
from dcrf_bench.training.system import System, build_system

if TYPE_CHECKING:
    from dcrf_bench.datasets.tracks import Song

R = TypeVar("R", bound=BaseRunSettings)
FORMAT = 1
KEY = "dcrf_bench"  # in the file's metadata. A second key would make the order of its bytes vary
_MODULE = "temporal."  # starts the names of a temporal module's weights


class SongsSeen(BaseModel):
    """The songs of one dataset that a model was trained on, or chosen on."""

    dataset: str
    title: str
    credit: str
    train: list[str]
    validation: list[str]
    digests: list[str] = []  # of a user's tracks, whose names mean nothing in another study


class Card(BaseModel):
    run: str
    commit: str
    training: dict[str, JsonValue]  # its settings
    seen: list[SongsSeen]  # first by the models that it started from
    scores: list[dict[str, JsonValue]]  # a row for validation, and one for each test

    def has_seen(self, dataset: str, song: "Song") -> bool:
        return any(
            any(track.digest in each.digests for track in song.tracks)
            if each.digests
            else _base(dataset) == _base(each.dataset)
            and song.id in (*each.train, *each.validation)
            for each in self.seen
        )

    @property
    def history(self) -> str:
        """Say what it was trained on, as the end of a sentence."""
        return ", and then ".join(
            f"trained on {each.title} ({', '.join(each.train)}) "
            f"and chosen on {', '.join(each.validation)}"
            for each in self.seen
        )


def _base(dataset: str) -> str:
    return (dataset in DATASETS and DATASETS[dataset].includes) or dataset


class OwnClass(BaseModel):
    class_name: str
    code: str | None  # the digest of its file
    role: str
    frozen: bool
    settings: dict[str, JsonValue]


class Header(BaseModel):
    format: int = FORMAT
    task: str
    settings: dict[str, JsonValue]  # by dotted key
    classes: dict[str, OwnClass]  # the user's models, by name
    card: Card


@dataclass(frozen=True)
class ModelFile:
    path: Path
    header: Header
    weights: dict[str, Tensor]

    @classmethod
    def read(cls, path: Path) -> Self:
        if not path.is_file():
            raise InputError(f"there is no model's file {path}")
        wanted = "a whole model's file, as `dcrf-bench export model -o NAME.safetensors` writes"
        try:
            with safetensors.safe_open(path, "pt") as file:
                content, weights = json.loads(file.metadata()[KEY]), file.get_tensors()
            checksum = content.pop("checksum")
        except (safetensors.SafetensorError, ValueError, LookupError, TypeError, AttributeError):
            raise InputError(f"{path} is not {wanted}") from None
        if checksum != _checksum(content, weights):
            raise InputError(f"{path} is damaged: its contents do not match its checksum")
        try:
            header = Header.model_validate(content)
        except ValidationError:
            header = None
        if header is None or header.format > FORMAT:
            raise InputError(f"{path} was written by a later release; upgrade to read it")
        return cls(path, header, weights)

    def to_bytes(self) -> bytes:
        if others := [name for name, value in self.weights.items() if type(value) is not Tensor]:
            raise InputError(f"a model's file holds only tensors, and {listed(others)} is none")
        # Copies, since the format refuses weights that share their memory.
        weights = {name: value.contiguous().clone() for name, value in self.weights.items()}
        content = self.header.model_dump(mode="json")
        content["checksum"] = _checksum(content, weights)
        return safetensors.torch.save(weights, {KEY: json.dumps(content)})

    def settings(self, kind: type[R], sources: Sequence[str] = ()) -> R:
        """Return its settings. `sources` name the user's classes, as `my_model.py:Gru`."""
        given, models = {source.rpartition(":")[2]: source for source in sources}, {}
        for name, own in self.header.classes.items():
            if own.class_name not in given:
                raise InputError(
                    f"{self.path} needs its maker's class {own.class_name}, and holds no code. "
                    f"Get that file, and name it: --source FILE.py:{own.class_name}"
                )
            facts = own.model_dump(exclude={"class_name", "code"})
            models[name] = facts | {"source": given[own.class_name]}
        if unused := set(sources) - {model["source"] for model in models.values()}:
            raise InputError(f"{self.path} has no use for {min(unused)}")
        try:
            settings = changed(kind.model_validate({"models": models}), self.header.settings)
        except (ValidationError, InputError) as error:
            cause = explain(error, kind) if isinstance(error, ValidationError) else error
            raise InputError(f"{self.path}: {cause}") from None
        for name, model in settings.models.items():
            trained, given_now = self.header.classes[name].code, content_digest(model.file)
            if trained and given_now and trained != given_now:
                print(f"{model.file} is not the code that trained {self.path}", file=sys.stderr)
        return settings

    def system(self, settings: BaseRunSettings) -> Any:
        """Return the trained system on the CPU, ready to be tested."""
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
            system = build_system(settings)
        if misfit := _misfit(self.weights, system.state_dict()):
            raise InputError(f"{self.path} does not fit its model: {misfit}")
        system.load_state_dict(self.weights)
        return system.eval()

    @property
    def title(self) -> str:
        return "The shipped model" if self.path.parent == SHIPPED_FOLDER else self.path.name

    def notes_on(self, settings: BaseRunSettings) -> list[str]:
        """Return what a report must say of a run that starts from this file."""
        part = "all its weights" if self.has_module_of(settings) else "its front end alone"
        use = f"{self.title} gives the fine-tuned {settings.model.temporal} {part}."
        history = f"{self.title} was {self.header.card.history}."
        return [history] if settings.system.shipped else [history, use]

    def has_module_of(self, settings: BaseRunSettings) -> bool:
        """Tell whether it has this run's temporal module. A user's is known by its class."""
        if settings.system.shipped:
            return True
        ours, theirs = settings.model.temporal, str(self.header.settings["model.temporal"])
        own, their_own = settings.models.get(ours), self.header.classes.get(theirs)
        if own and their_own:
            return own.class_name == their_own.class_name
        return ours == theirs and not (own or their_own)

    def weights_for(self, system: System, settings: BaseRunSettings) -> dict[str, Tensor]:
        """Return the weights that a system starts from. Another temporal module gets none."""
        if self.header.task != settings.task_name:
            raise InputError(
                f"{self.path} is a model of the task {self.header.task}, not {settings.task_name}"
            )
        whole = self.has_module_of(settings)
        weights, needed = (
            {name: each[name] for name in each if whole or not name.startswith(_MODULE)}
            for each in (self.weights, system.state_dict())
        )
        ours, theirs = model_settings(settings), self.header.settings
        others = [key for key in ours if theirs.get(key, ours[key]) != ours[key]]
        misfit = _misfit(weights, needed) if weights else "they have no part in common"
        if not misfit and any(key.startswith("features.") for key in others):
            misfit = "it takes other features"
        if misfit:
            others = [key for key in others if key != "model.temporal" or not weights]
            advice = "".join(f". It has {key}: {theirs[key]}, not {ours[key]}" for key in others)
            raise InputError(f"{self.path.name} does not fit this study's model: {misfit}{advice}")
        return weights


def _misfit(weights: Mapping[str, Tensor], needed: Mapping[str, Tensor]) -> str | None:
    """Name the first weight that the file lacks, has to spare, or has in another shape."""
    for name in (*needed, *weights):
        if name not in weights or name not in needed:
            return f"{'the model' if name in weights else 'the file'} has no {name}"
        if (found := tuple(weights[name].shape)) != (shape := tuple(needed[name].shape)):
            return f"{name} has the shape {found} in the file, and {shape} in the model"
    return None


def _checksum(content: dict[str, Any], weights: dict[str, Tensor]) -> str:
    found = hashlib.sha256(json.dumps(content).encode())
    for name in sorted(weights):
        values = weights[name].reshape(-1).view(torch.uint8)
        found.update(name.encode() + values.numpy().tobytes())
    return found.hexdigest()
