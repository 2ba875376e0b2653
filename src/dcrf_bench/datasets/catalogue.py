"""The datasets that a study can name. A new one is a file and a row here."""

from importlib import import_module
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from dcrf_bench.settings.fields import Number, Settings, one_of
from dcrf_bench.settings.run import DatasetSettings


class Dataset(NamedTuple):
    title: str
    module: str
    root_variable: str | None = None  # environment variable that stands in for dataset.root
    units: tuple[str, str] = "song", "track"  # what it calls them
    test_set: bool = False  # a condition tests all of it, and its labels count as published
    includes: str = ""  # another dataset whose songs it has, under their own names


def _test_set(title: str, variable: str) -> Dataset:
    return Dataset(title, "dcrf_bench.datasets.standard_sets", variable, test_set=True)


_SPEECH, _SPOKEN = "dcrf_bench.datasets.speech", ("speaker", "utterance")
DATASETS = {
    "rendered": Dataset("rendered audio", "dcrf_bench.datasets.rendered"),
    "bach10": Dataset("Bach10", "dcrf_bench.datasets.bach10", "BACH10_PATH"),
    "choralebricks": Dataset(
        "ChoraleBricks", "dcrf_bench.datasets.choralebricks", "CHORALEDB_PATH"
    ),
    "mir1k": Dataset("MIR-1K", "dcrf_bench.datasets.mir1k", "MIR1K_PATH"),
    "songs": Dataset(
        "MIR-1K with rendered songs", "dcrf_bench.datasets.songs", "MIR1K_PATH", includes="mir1k"
    ),
    "quartets": Dataset("rendered quartets", "dcrf_bench.datasets.quartets", "SOUNDFONT_PATH"),
    "custom": Dataset("your data", "dcrf_bench.datasets.custom.loader", "DCRF_DATA_PATH"),
    "mirex05": _test_set("MIREX05", "MIREX05_PATH"),
    "medleydb_melody": _test_set("MedleyDB", "MEDLEYDB_PATH"),
    "vocadito": _test_set("vocadito", "VOCADITO_PATH"),
    "orchset": _test_set("Orchset", "ORCHSET_PATH"),
    "dagstuhl_choirset": _test_set("Dagstuhl ChoirSet", "DAGSTUHL_PATH"),
    "an4": Dataset("AN4", _SPEECH, "AN4_PATH", _SPOKEN),
    "speech": Dataset("your speech", _SPEECH, "DCRF_DATA_PATH", _SPOKEN),
}


class CheckSettings(Settings):
    least_agreement: Annotated[Number, Field(ge=0, le=1)] = 0.5
    """Labels are refused if a pitch tracker agrees in a smaller share of frames. 0: never."""


def own_settings() -> list[type[Settings]]:
    """Return the classes of the further keys under `dataset`. This imports every loader."""
    modules = (import_module(dataset.module) for dataset in DATASETS.values())
    return [CheckSettings, *(module.SETTINGS for module in modules if hasattr(module, "SETTINGS"))]


class KnownDatasetSettings(DatasetSettings):
    name: Annotated[str, one_of(DATASETS)] = "rendered"
    """`rendered`, `bach10`, `choralebricks`, or `custom` for your own recordings."""
    labels: Literal["notes", "f0"] = "notes"
    """Label frames from note annotations, or from F0 rounded to a semitone."""

    @model_validator(mode="after")
    def _keys_of_some_dataset(self) -> Self:
        if extra := self.model_extra:
            classes = own_settings()
            for kind in classes:
                extra |= self.own(kind).model_dump(include=set(extra))
            known = {key for kind in classes for key in kind.model_fields}
            Settings.model_validate({key: extra[key] for key in extra.keys() - known})
        return self
