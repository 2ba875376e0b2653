"""This module lists what a study asks of its data and of the user's models."""

from collections.abc import Sequence
from typing import NamedTuple

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.catalogue import DATASETS
from dcrf_bench.settings.keys import changed
from dcrf_bench.settings.run import (
    BUILT_IN,
    BaseRunSettings,
    ConditionSettings,
    DatasetSettings,
    SplitSettings,
)
from dcrf_bench.settings.study import Study


class DataUse(NamedTuple):
    dataset: DatasetSettings
    split: SplitSettings | None  # None if the study only tests on it
    voices: int = 1  # the fewest that any song may have
    test_voices: int = 1
    tested: tuple[str, ...] = ("test",)  # the parts of the split
    trained_on: tuple[DatasetSettings, SplitSettings] | None = None  # by the runs that it tests


class Start(NamedTuple):
    """A run that starts from a model's file, with the data that it is tested on."""

    settings: BaseRunSettings
    tests: list[DataUse]


class Needs(NamedTuple):
    data: list[DataUse]
    models: list[BaseRunSettings]  # each way in which a user's model is built
    starts: Sequence[Start] = ()


def tested_on(study: Study, settings: BaseRunSettings, condition: ConditionSettings) -> DataUse:
    """Return a condition's data. A dataset has the run's folder and split, or else the study's."""
    kind, keys, tested = type(settings.dataset), condition.dataset_keys, condition.splits
    owner = next((each for each in (settings, study) if condition.tests_on(each.dataset)), None)
    if owner:
        dataset, split = kind.model_validate(owner.dataset.model_dump() | keys), owner.split
    else:
        dataset, split = kind.model_validate(keys), None
        if dataset.root and not DATASETS[dataset.name].root_variable:
            raise InputError(f"a condition gives a root to {dataset.name}, which has no folder")
        if dataset.name == settings.dataset.name == "quartets":
            split = settings.split
            if condition.songs != "test":
                raise InputError(
                    "another SoundFont plays the training songs too: set `songs: test`"
                )
        elif DATASETS[dataset.name].test_set and condition.songs == "test":
            tested = condition.model_copy(update={"songs": "all"}).splits
    trained_on = None if owner is settings else (settings.dataset, settings.split)
    voices = settings.least_voices, condition.least_voices
    return DataUse(dataset, split, *voices, tested, trained_on)


def with_only(model: str, settings: BaseRunSettings) -> BaseRunSettings:
    """Return settings that use this model of the user's and no other, so that it is tried alone."""
    is_front_end = settings.models[model].role == "front_end"
    temporal, front_end = ("none", model) if is_front_end else (model, BUILT_IN)
    return changed(settings, {"model.temporal": temporal, "model.front_end": front_end})


def needs_of(study: Study) -> Needs:
    data: dict[DataUse, None] = {}
    models, starts = {}, []
    for name in study.enabled:
        tuning = study.experiments[name].tune
        search = tuning.search if tuning else {}
        for variant in study.variants(name):
            settings = variant.settings
            data[DataUse(settings.dataset, settings.split, settings.least_voices)] = None
            ways = settings.evaluation.conditions.values()
            tests = [tested_on(study, settings, way) for way in ways]
            data |= dict.fromkeys(tests)
            first = settings
            while first.origin and not first.start_file:
                first = changed(first, first.origin)
            starts += [Start(first, tests)] if first.start_file else []
            if settings.own_models:
                ends = (
                    {key: getattr(search[key], end) for key in search} for end in ("low", "high")
                )
                for built in (settings, *(changed(settings, end) for end in ends)):
                    for tried in (with_only(own, built) for own in built.own_models):
                        models[tried.model_dump_json(include={"model", "models", "features"})] = (
                            tried
                        )
    return Needs(list(data), list(models.values()), starts)
