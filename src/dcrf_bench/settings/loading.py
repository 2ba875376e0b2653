"""From a configuration to a study that is known to make sense."""

import copy
import itertools
import math
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.settings.experiment import ExperimentSettings
from dcrf_bench.settings.keys import changed, explain, flatten, unread_settings
from dcrf_bench.settings.logins import split_off
from dcrf_bench.settings.study import Study, Variant

MOST_RUNS = 20_000


def check_study(kind: type[Study], config: Mapping[str, Any]) -> Study:
    """Check a whole configuration, and every run that it leads to.

    A login in `dataset.url` is not in the study: it goes to the environment, for the download.
    """
    config = split_off(config)
    findings = Findings()
    try:
        study = kind.model_validate(config)
    except ValidationError as error:
        findings.problems += explain(error, kind.run_settings, kind.model_fields).splitlines()
        try:  # the experiments can still be checked
            study = kind.model_validate(_without_faults(config, error))
        except ValidationError:
            findings.raise_any()
    if study.study.lower() == "reference":
        findings.problems.append("study: the name 'reference' is kept for the committed results")
    for name in study.enabled:
        if name not in study.experiments:
            known = ", ".join(study.experiments)
            findings.problems.append(f"enabled: there is no experiment {name!r}; there are {known}")
        if study.enabled.count(name) > 1:
            findings.problems.append(f"enabled: {name!r} is listed twice")
    names = [name for name in study.enabled if name in study.experiments]
    with findings.attempt():
        _check_size(study, names)
        for name in names:
            with findings.attempt(f"experiments.{name}: "):
                _check_experiment(study, name)
    findings.raise_any()
    if not study.tested:
        raise InputError("enabled: every experiment has `test: false`, so nothing would be tested")
    return study


def _without_faults(config: Mapping[str, Any], error: ValidationError) -> dict[str, Any]:
    rest = copy.deepcopy(dict(config))
    for problem in error.errors():
        part: Any = rest
        for depth, key in enumerate(problem["loc"], start=1):
            if depth == len(problem["loc"]) or not isinstance(part.get(key), dict):
                part.pop(key, None)
                break
            part = part[key]
    return rest


def count_runs(study: Study, name: str) -> int:
    """Count an experiment's runs. Fewer are trained if experiments share equal ones."""
    experiment, runs = study.experiments[name], study.seeds_of(name)
    if experiment.tune:
        runs = 2 * runs * experiment.tune.test + experiment.tune.trials * experiment.tune.seeds
    return runs * math.prod(map(len, [*experiment.grid.values(), experiment.cases or [None]]))


def _check_size(study: Study, names: list[str]) -> None:
    """Refuse a study of too many runs, before any grid is expanded."""
    runs = {name: count_runs(study, name) for name in names}
    if sum(runs.values()) > MOST_RUNS:
        largest = max(runs, key=runs.__getitem__)
        raise InputError(
            f"experiments.{largest}: it expands to {runs[largest]:,} runs, "
            f"and the limit for the whole study is {MOST_RUNS:,}"
        )


def _check_experiment(study: Study, name: str) -> None:
    experiment, findings = study.experiments[name], Findings()
    search = experiment.tune.search if experiment.tune else {}
    keys = [*experiment.set, *experiment.grid, *search]
    for key in keys:
        if keys.count(key) > 1:
            raise InputError(f"{key} stands in more than one of set, grid and tune")
    of_cases = [key for case in experiment.cases.values() for key in case]
    if twice := [key for key in of_cases if key in [*experiment.grid, *search]]:
        raise InputError(f"{twice[0]} stands in cases, and in grid or tune")

    variants = study.variants(name)
    if len({variant.name for variant in variants}) < len(variants):
        raise InputError("grid: a value is listed twice")
    for key in [*experiment.grid, *search]:
        if all(key in unread_settings(variant.settings) for variant in variants):
            raise InputError(f"{key} has no effect on this experiment's temporal module")
    for variant in variants:
        if unread := unread_settings(variant.settings) & set(variant.case_keys):
            raise InputError(f"cases: {min(unread)} has no effect on {variant.case!r}")
        variant.settings.check_within(experiment)
    _check_search(experiment, variants)
    for use in ("use_tuned", "use_best"):
        with findings.attempt(f"{use}: "):
            _check_uses(study, name, use, variants, keys + of_cases)
    findings.raise_any()
    _check_comparisons(experiment, variants)


def _check_search(experiment: ExperimentSettings, variants: list[Variant]) -> None:
    for key, bounds in (experiment.tune.search if experiment.tune else {}).items():
        if key.startswith(("evaluation.", "split.", "training.validation_")):
            raise InputError(f"{key} cannot be tuned: it sets how a model is scored, not trained")
        for variant, bound in itertools.product(variants, (bounds.low, bounds.high)):
            if type(flatten(changed(variant.settings, {key: bound}))[key]) not in (int, float):
                raise InputError(f"{key} cannot be tuned: it is not a number; use a grid")


def _check_uses(
    study: Study, name: str, use: str, variants: list[Variant], keys: list[str]
) -> None:
    others = getattr(study.experiments[name], use)
    if unknown := [other for other in others if other not in study.experiments]:
        raise InputError(f"there is no experiment {unknown[0]!r}")
    earlier = study.enabled[: study.enabled.index(name)]
    if missing := [other for other in others if other not in earlier]:
        raise InputError(f"list {', '.join(missing)} in `enabled`, before {name!r}")
    for other in others:
        tuning, searched = study.experiments[other].tune, study.variants(other)
        if tuning is None:
            raise InputError(f"{other!r} tunes nothing")
        chosen = set(tuning.search)
        if use == "use_best":
            chosen.update(*([*each.changes, *each.case_keys] for each in searched))
        if clash := sorted(chosen.intersection(keys) - {"model.temporal", "split.fold"}):
            raise InputError(f"{other!r} chooses {clash[0]}, which is also set here")
        related = [variant for variant in variants if any(map(variant.builds_on, searched))]
        if not related:
            raise InputError(f"{other!r} tunes none of this experiment's systems")
        for variant in related:
            fits = Variant.is_rival_of if use == "use_best" else Variant.can_tune
            if not any(fits(search, variant) for search in searched):
                raise InputError(
                    f"{other!r} has no search for {variant.name} "
                    "on the same dataset, split and grid values"
                )


def _check_comparisons(experiment: ExperimentSettings, variants: list[Variant]) -> None:
    if experiment.compare is None:
        return
    folds = list(range(1, variants[0].settings.split.folds + 1))
    if sorted(experiment.grid.get("split.fold", folds), key=str) != sorted(folds, key=str):
        raise InputError(f"compare needs every fold: put `split.fold: {folds}` in the grid")
    if experiment.tune:
        raise InputError("compare cannot stand beside `tune`; tune elsewhere and use `use_tuned`")
    choices: dict[str, list[Any]] = {
        key: values
        for key, values in (experiment.grid | {"cases": list(experiment.cases)}).items()
        if values and not key.startswith(("dataset.", "split."))
    }
    for first, second in experiment.compare.pairs:
        keys = [key for key, values in choices.items() if first in values and second in values]
        if first == second or not keys:
            known = ", or of ".join(map(str, choices.values())) or "a grid key on the same data"
            raise InputError(f"compare.pairs: [{first}, {second}] must be two of {known}")
        if len(keys) > 1:
            raise InputError(f"compare.pairs: [{first}, {second}] fits {' and '.join(keys)} alike")
    for variant, name in itertools.product(variants, experiment.compare.conditions or []):
        if name not in variant.settings.evaluation.conditions:
            raise InputError(f"compare.conditions: {name!r} is not in evaluation.conditions")
