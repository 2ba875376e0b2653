"""What a study asks of its data and of the user's models."""

from collections.abc import Sequence
from typing import NamedTuple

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
    split: SplitSettings
    voices: int  # the fewest that any song may have
    test_voices: int = 1


class Start(NamedTuple):
    """A run that starts from a model's file, with the data and the splits that it is tested on."""

    settings: BaseRunSettings
    tests: list[tuple[DataUse, tuple[str, ...]]]


class Needs(NamedTuple):
    data: list[DataUse]
    models: list[BaseRunSettings]  # each way in which a user's model is built
    starts: Sequence[Start] = ()


def tested_on(
    study: Study, settings: BaseRunSettings, condition: ConditionSettings
) -> tuple[DatasetSettings, SplitSettings]:
    """A dataset's folder and split are the run's if it is the run's, else the study's."""
    for owner in (settings, study):
        if condition.dataset in (None, owner.dataset.name):
            return owner.dataset, owner.split
    return type(study.dataset).model_validate({"name": condition.dataset}), SplitSettings()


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
            tests = []
            for way in settings.evaluation.conditions.values():
                voices = settings.least_voices, way.least_voices
                data[use := DataUse(*tested_on(study, settings, way), *voices)] = None
                tests.append((use, way.splits))
            first = settings
            while first.system.starts_from and not first.start_file:
                first = changed(first, {"model.temporal": first.system.starts_from})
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
