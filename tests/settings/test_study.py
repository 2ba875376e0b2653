from pathlib import Path

import pytest
import yaml
from snakemake.utils import update_config

from dcrf_bench.common.errors import InputError
from dcrf_bench.settings.keys import flatten
from dcrf_bench.settings.reference import reference
from dcrf_bench.settings.yaml_file import with_lines
from dcrf_bench.tasks.registry import declared_settings, load_study
from tests.paper import RunSettings

ROOT = Path(__file__).parents[2]


def study(text):
    return load_study({"enabled": ["a"], "experiments": {"a": {}}} | yaml.safe_load(text))


def test_a_grid_is_every_combination_on_top_of_set_and_the_shared_settings():
    variants = study(
        """
        training: {epochs: 7}
        experiments:
          a:
            set: {mixing.rms: 0.2}
            grid: {model.temporal: [dcrf, dcrf_t], model.gamma: [1, 0.5]}
        """
    ).variants("a")
    assert [variant.name for variant in variants] == [
        "model.temporal=dcrf, model.gamma=1",
        "model.temporal=dcrf, model.gamma=0.5",
        "model.temporal=dcrf_t, model.gamma=1",
        "model.temporal=dcrf_t, model.gamma=0.5",
    ]
    last = variants[-1].settings
    assert (last.training.epochs, last.mixing.rms, last.model.gamma) == (7, 0.2, 0.5)


def test_cases_override_set_and_combine_with_the_grid():
    variants = study(
        """
        experiments:
          a:
            set: {model.gamma: 2}
            cases: {Warm: {}, Cold: {model.gamma: 0.5}}
            grid: {training.epochs: [7]}
        """
    ).variants("a")
    found = {variant.name: variant.settings.model.gamma for variant in variants}
    assert found == {"Warm, training.epochs=7": 2, "Cold, training.epochs=7": 0.5}


def test_a_rate_that_yaml_reads_as_text_is_a_number():
    loaded = study("{training: {lr: 1e-3}, experiments: {a: {grid: {model.gamma: [1e-1]}}}}")
    assert loaded.training.lr == 0.001
    assert loaded.variants("a")[0].changes == {"model.gamma": 0.1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {gama: 1}", "model.gama: unknown setting; did you mean model.gamma"),
        ("experiments: {a: {cases: {x: {streams.count: 1}}}}", "count has no effect on 'x'"),
        ("experiments: {a: {headline_db: 7}}", "headline_db: 7 is not in"),
        ("dataset: {root: here}", "rendered audio has no folder"),
        ("model.gamma: 2", "write it nested"),
        ("experiments: {a: {grid: {model.temporal: [x, y]}}}", "'x'.*\n.*'y'"),
        ("gama: 1", "gama: unknown setting; did you mean model.gamma"),
        ("model: {gamma: 0}", "model.gamma: .*greater than 0"),
        ("model: {gamma: .nan}", "model.gamma: .*finite"),
        ("model: {gamma: yes}", "model.gamma: expected a number"),
        ("model: {temporal: crf}", "model.temporal: expected one of none, bilstm"),
        ("training: {epochs: 2.5}", "training.epochs"),
        ("training: {sir_db: [40, 0]}", "training.sir_db"),
        ("features: {bins: 400}", "features.bins reaches past"),
        ("split: {train: [x, y], test: [y]}", "'y' .* split.train and split.test"),
        ("study: ../elsewhere", "study: "),
        ("study: reference", "study: .*kept"),
        ("enabled: [b]", "enabled: there is no experiment 'b'"),
        ("experiments: {a: {gird: {}}}", "experiments.a.gird: unknown"),
        ("experiments: {a: {set: {model.gama: 1}}}", "experiments.a: model.gama: unknown"),
        ("experiments: {a: {set: {model: {gamma: 1}}}}", "such as model.temporal"),
        ("experiments: {a: {grid: {model.gamma: [1, -1]}}}", "experiments.a: model.gamma"),
        ("experiments: {a: {grid: {model.gamma: [1, 1.0]}}}", "listed twice"),
        ("experiments: {a: {grid: {model.gamma: []}}}", "experiments.a.grid.model.gamma"),
        ("experiments: {a: {grid: {model.lstm_units: [1, 2]}}}", "has no effect"),
        ("experiments: {a: {set: {model.gamma: 1}, grid: {model.gamma: [2]}}}", "more than one"),
        ("experiments: {a: {tune: {search: {model.gamma: {low: 2, high: 1}}}}}", "below high"),
        ("experiments: {a: {tune: {search: {model.states: {low: 1, high: 9}}}}}", "model.states"),
        ("experiments: {a: {tune: {search: {evaluation.gamma: {low: 1, high: 9}}}}}", "scored"),
        ("split: {fold: 6}", "split.fold is 6, but split.folds is 5"),
        ("split: {fold: 1, test: [x]}", "unset split.test"),
        ("evaluation: {conditions: {a: {reverb: 1}}}", "conditions.a.reverb: unknown"),
        (
            "{model: {temporal: none}, evaluation: {conditions: {a: {decoder: viterbi}}}}",
            "no chain",
        ),
        ("experiments: {a: {use_tuned: [a]}}", "before 'a'"),
        ("{enabled: [a, b], experiments: {a: {}, b: {use_tuned: [a]}}}", "tunes nothing"),
        ("experiments: {a: {compare: {pairs: [[none, dcrf]]}}}", "must be two of a grid key"),
        (
            "experiments: {a: {grid: {split.fold: [1, 2], model.gamma: [1, 2]}, "
            "compare: {pairs: [[1, 2]]}}}",
            "needs every fold",
        ),
        (
            "experiments: {a: {grid: {training.lr: [1, 2], model.gamma: [1, 2]}, "
            "compare: {pairs: [[1, 2]]}}}",
            "fits training.lr and model.gamma alike",
        ),
        (
            "experiments: {a: {grid: {model.gamma: [1, 2]}, "
            "compare: {pairs: [[1, 2]], conditions: [hall]}}}",
            "'hall' is not in evaluation.conditions",
        ),
        (
            "experiments: {a: {grid: {split.fold: [1, 2, 3, 4, 5], model.gamma: [1, 2]}, "
            "compare: {pairs: [[1, 3]]}}}",
            "must be two of",
        ),
        ("evaluation: {conditions: {a: {}, b: {title: a}}}", "2 conditions have the title 'a'"),
        ("evaluation: {conditions: {a: {background_db: 5}}}", "background_db needs"),
        ("experiments: {a: {use_tuned: [x]}}", "no experiment 'x'"),
        ("experiments: {a: {compare: {pairs: [none, dcrf]}}}", "a list of pairs"),
        ("seeds: 1000000", "1,000,000 runs"),
    ],
)
def test_bad_settings_are_refused_by_key(text, message):
    with pytest.raises(InputError, match=message):
        study(text)


FOLDS = {"split.fold": [1, 2, 3, 4, 5]}


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({}, "no search for split.fold=1"),
        ({"grid": {"split.fold": [1]}}, "no search for split.fold=2"),
        ({"grid": FOLDS, "set": {"model.temporal": "dcrf"}}, "tunes none of"),
    ],
)
def test_a_choice_must_have_been_made_for_each_split_that_uses_it(search, message):
    def load(search):
        tuned = search | {"tune": {"search": {"model.gamma": {"low": 1, "high": 2}}}}
        experiments = {"a": tuned, "b": {"grid": FOLDS, "use_tuned": ["a"]}}
        return load_study({"enabled": ["a", "b"], "experiments": experiments})

    load({"grid": FOLDS})
    with pytest.raises(InputError, match=message):
        load(search)


@pytest.mark.parametrize("name", ["bach10", "choralebricks"])
def test_the_real_studies_undo_every_shortcut_of_the_demo(name):
    config = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    update_config(config, yaml.safe_load((ROOT / f"workflow/studies/{name}.yaml").read_bytes()))
    loaded = load_study(config)
    assert flatten(loaded.variants("modules")[3].settings) == flatten(RunSettings()) | {
        "dataset.name": name
    }
    assert loaded.seeds_of("modules") == 5
    assert (loaded.training.epochs, loaded.training.lr) == (500, 0.001)


def test_the_manual_is_made_from_todays_settings():
    manual = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert manual == reference(*declared_settings()) + "\n"
    assert [key for key in flatten(RunSettings()) if f"`{key}`" not in manual] == []


def test_a_problem_gets_the_line_of_the_value_that_it_names(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        "dataset: {root: own}\nevaluation:\n  conditions:\n    b: {dataset: {root: other}}\n"
    )
    problems = [f"dataset.root: '{root}' is not a folder" for root in ("own", "other")]
    lines = [each.split(", ")[1][:6] for each in with_lines(problems, [path])]
    assert lines == ["line 1", "line 4"]
