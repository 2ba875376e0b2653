"""A search, with a known curve standing in for training."""

import math

import optuna
import pytest

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import write_json
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.workflow.plan import Pending, Plan
from tests.studies import list_only

GAMMA = {"model.gamma": {"low": 0.1, "high": 10}}


class Killed(Exception):
    pass


def score(gamma, seed):
    return 0.9 - 0.01 * math.log(gamma / 3) ** 2 + 0.02 * seed


def tuned_plan(
    recordings, study, trials, kill_after=math.inf, user=None, search=GAMMA, grid=None, spread=True
):
    tune = {"search": search, "trials": trials, "seeds": 2, "spread": spread}
    config = {
        "study": study,
        "dataset": {"name": "bach10", "root": str(recordings)},
        "seeds": 3,
        "enabled": ["tuning"],
        "experiments": {"tuning": {"tune": tune, "grid": grid or {}}},
    }
    if user:
        config["enabled"].append("user")
        config["experiments"]["user"] = user | {"use_best" if grid else "use_tuned": ["tuning"]}
    trained = []

    def run(job):
        for path in job.inputs:
            if not path.exists():
                if len(trained) >= kill_after:
                    raise Killed
                training = plan.job("train", path.parent.name)
                accuracy = score(training.settings.model.gamma, training.seed)
                accuracy += 0.01 * (training.settings.model.objective == "both")
                write_json(path, {"validation_accuracy": accuracy})
                trained.append(path)
        if not job.output.exists():
            list_only(job)

    plan = Plan(load_study(config), wait_for=run)
    plan.results("tuning")
    return plan


def test_a_search_holds_up_only_the_variants_that_need_its_choice(recordings):
    def grid(*systems):
        return {"grid": {"model.temporal": list(systems)}}

    config = {
        "dataset": {"name": "bach10", "root": str(recordings)},
        "enabled": ["tuning", "user"],
        "experiments": {
            "tuning": grid("dcrf", "dcrf_t") | {"tune": {"search": GAMMA, "trials": 2}},
            "user": grid("dcrf_t", "bilstm") | {"use_tuned": ["tuning"]},
        },
    }

    def wait_for(job):
        if job.rule == "propose":
            raise Pending(job.search_id)
        list_only(job)

    plan, waits = Plan(load_study(config), wait_for), []
    *searched, free = plan.places("tuning", "user")
    for place in searched:
        with pytest.raises(Pending) as waiting:
            plan.jobs_of(place)
        waits.append(waiting.value.args[0])
    assert waits[0] != waits[1] == waits[2]
    assert {job.settings.model.temporal for job in plan.jobs_of(free)} == {"bilstm"}


def stored_trials(study):
    storage = f"sqlite:///results/{study}/optuna.db"
    (name,) = optuna.get_all_study_names(storage)
    trials = optuna.load_study(study_name=name, storage=storage).trials
    return [(trial.params["model.gamma"], trial.value, trial.state.name) for trial in trials]


def test_a_killed_and_extended_search_equals_an_unbroken_one(recordings):
    tuned_plan(recordings, "unbroken", trials=6)
    tuned_plan(recordings, "broken", trials=3)
    with pytest.raises(Killed):
        tuned_plan(recordings, "broken", trials=6, kill_after=3)
    assert {state for *_, state in stored_trials("broken")} == {"COMPLETE"}
    tuned_plan(recordings, "broken", trials=6)

    trials = stored_trials("broken")
    assert trials == stored_trials("unbroken")
    assert len({gamma for gamma, *_ in trials}) == len(trials) == 6
    assert [value for _, value, _ in trials] == pytest.approx(
        [score(gamma, 0.5) for gamma, *_ in trials]
    )


def test_the_best_trial_is_tested_beside_the_untuned_value_and_no_other_is(recordings):
    plan = tuned_plan(recordings, "study", trials=8)
    tried = [gamma for gamma, *_ in stored_trials("study")]
    best = min(tried, key=lambda gamma: abs(math.log(gamma / 3)))
    assert tried[0] == 1 != best
    expected = [(gamma, seed) for gamma in (1, best) for seed in range(3)]
    results = plan.results("tuning")
    assert [(row.run.settings.model.gamma, row.run.seed) for row in results] == expected
    assert sum(rule == "evaluate" for rule, _ in plan.planner.jobs) == len(expected)


def test_a_choice_serves_only_the_system_that_it_was_made_for(recordings):
    plan = tuned_plan(recordings, "study", 4, user={"grid": {"model.temporal": ["dcrf", "dcrf_t"]}})
    settings = [row.run.settings.model for row in plan.results("user")]
    (search,) = plan.searches("tuning")
    assert search.choice["model.gamma"] != 1
    assert {m.temporal: m.gamma for m in settings} == {
        "dcrf": 1,
        "dcrf_t": search.choice["model.gamma"],
    }


def test_a_stored_search_that_began_at_random_goes_on_so(recordings):
    tuned_plan(recordings, "random", trials=4, spread=False)
    tuned_plan(recordings, "stored", trials=2, spread=False)
    for study in ("stored", "new"):
        tuned_plan(recordings, study, trials=4)
    assert stored_trials("stored") == stored_trials("random") != stored_trials("new")
    assert sorted(gamma for gamma, *_ in stored_trials("new")[:3]) == [0.1, 1, 10]


def test_the_best_of_a_grid_of_searches_goes_to_its_system_alone(recordings):
    user = {"grid": {"model.temporal": ["dcrf", "dcrf_t"]}}
    grid = {"model.objective": ["output", "both", "scores"]}
    plan = tuned_plan(recordings, "study", 3, user=user, grid=grid)
    settings = [row.run.settings.model for row in plan.results("user")]
    assert {m.temporal: m.objective for m in settings} == {"dcrf": "output", "dcrf_t": "both"}
    with pytest.raises(InputError, match=r"use_best: 'tuning' chooses model\.objective, which is"):
        tuned_plan(recordings, "study", 3, user={"set": {"model.objective": "both"}}, grid=grid)


def test_a_search_ends_when_it_has_tried_every_whole_number(recordings):
    search = {"training.batch_size": {"low": 1, "high": 3}}
    (found,) = tuned_plan(recordings, "study", 6, search=search).searches("tuning")
    assert sorted(trial.point["training.batch_size"] for trial in found.trials) == [1, 2, 3]
