"""The whole Bach10 study at a tiny size, with its jobs run in this process."""

import contextlib
import html
import re
from pathlib import Path

import pandas as pd
import pytest
import yaml
from snakemake.utils import update_config

from dcrf_bench.cli import main
from dcrf_bench.common.files import read_json, write_json
from dcrf_bench.results.tables import Results
from dcrf_bench.results.tracking.entries import entries
from dcrf_bench.tasks.louder_voice.task import TASK
from dcrf_bench.tasks.registry import load_study
from tests.fixtures import write_bach10, write_choralebricks
from tests.studies import run_study

ROOT = Path(__file__).parents[2]


def tiny_study():
    config = yaml.safe_load((ROOT / "config.yaml").read_bytes())
    update_config(config, yaml.safe_load((ROOT / "workflow/studies/bach10.yaml").read_bytes()))
    # ChoraleBricks' fixture stands in for rendered audio, which is slow to make.
    across = config["experiments"]["across_datasets"]
    across["grid"]["dataset.name"] = ["bach10"]
    across["set"]["evaluation.conditions"]["rendered"] = {"dataset": "choralebricks"}
    for experiment in config["experiments"].values():
        experiment["seeds"] = 1
        experiment.get("tune", {}).update(trials=2)
    config["experiments"]["training_length"]["grid"] = {"training.epochs": [1, 2]}
    # These are plain grids, like the others.
    for name in ("gamma_sweep", "transition_rate", "renormalising", "band_start", "backgrounds"):
        config["enabled"].remove(name)
    config["experiments"]["dnn_fold_search"]["tune"] = config["experiments"]["dnn_search"][
        "tune"
    ] | {"trials": 1}
    stress = config["experiments"]["streams_stress"]["set"]["evaluation.conditions"]
    for name in ("clip5", "clip2"):  # the fixture is shorter than any clip
        del stress[name]
    config["experiments"]["momentary_loudness"]["set"]["evaluation.sir_db"] = [0]  # steady tones
    smaller = {
        "device": "cpu",
        "features": {"bins": 60, "bins_per_semitone": 1},
        "training": {"epochs": 2, "validate_every": 1, "segment_seconds": 0.4},
        "evaluation": {"sir_db": [2, 5, 20]},
        "gmm_hmm": {"epochs": 2, "iterations": 1},
        "fine_tuning": {"epochs": 1},
        "toy": {"seeds": 2},
    }
    update_config(config, smaller)
    return load_study(config)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")

    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("BACH10_PATH", str(write_bach10(folder / "bach10", songs=10, seconds=0.8)))
        patch.setenv("CHORALEDB_PATH", str(write_choralebricks(folder / "bricks", step=-1)))
        run_study(tiny_study())
    return Results.load(folder / "results/bach10")


def test_the_report_answers_every_question(results, tmp_path):
    main(["report", str(results.folder), str(tmp_path)])
    page = html.unescape((tmp_path / "index.html").read_text(encoding="utf-8"))
    answers = dict(re.findall(r'<h3>(.*)\n.*</h3>\s*<p class="finding">(.*)</p>', page))
    asked = {each["question"] for each in results.summary["experiments"].values()} - {None}
    assert asked < answers.keys()
    assert len(answers) == page.count("<section ")
    assert all(re.search(r"\d", answers[question]) for question in asked)
    assert not any(re.search(r"\bnan\b", answer) for answer in answers.values())
    assert "More of the gain comes from" in answers["Is it the CRF or the gate?"]
    assert (tmp_path / "figures/streams.png").exists()
    assert all(f'id="{anchor}"' in page for anchor in re.findall('href="#([^"]*)"', page))
    tables = {path.stem for path in (tmp_path / "tables").glob("*.tex")}
    assert tables >= {
        *("cross_validation.comparisons", "baselines.costs", "decoders.measures", "the.searches"),
        *("robustness.5dB", "training_songs.structure", "modules.measures", "toy.chain.basic"),
        *("streams_parts.accuracy", "streams_stress.2dB", "streams_cross_validation.comparisons"),
    }


def test_cross_validation_tests_each_chorale_once_and_never_trains_on_it(results):
    rows = results.metrics.query("experiment == 'cross_validation' and temporal == 'dcrf'")
    tested = []
    pairs = results.items[results.items.split == "test"]
    for run, evaluation in set(zip(rows.run, rows.evaluation, strict=True)):
        settings = results.summary["runs"][run]["settings"]
        songs = set(pairs[pairs.evaluation == evaluation].song)
        assert songs.isdisjoint(settings["split.train"] + settings["split.validation"])
        tested += songs
    assert len(tested) == len(set(tested)) == 10


def test_other_tests_reuse_the_trained_runs(results):
    runs = results.metrics.groupby("experiment").run.agg(set)
    for name in ("robustness", "decoders", "test_pieces", "gamma_decoding", "across_datasets"):
        assert runs[name] <= runs["modules"]


def test_less_data_takes_as_many_steps(results):
    rows = results.metrics[results.metrics.experiment == "training_songs"]
    records = [results.summary["runs"][run] for run in rows.run]
    found = {(len(record["settings"]["split.train"]), record["steps"]) for record in records}
    assert found == {(1, 6), (3, 6), (6, 6)}


def test_the_baselines_are_the_runs_that_their_searches_chose(results):
    used = results.summary["experiments"]["baselines"]["use_tuned"]
    chosen = results.trials[results.trials.chosen & results.trials.experiment.isin(used)]
    chosen = chosen.set_index("temporal").runs
    tested = results.metrics[results.metrics.experiment == "baselines"].groupby("temporal").run
    assert tested.first()[chosen.index].to_dict() == chosen.to_dict()
    assert len(chosen) == 7
    assert results.summary["runs"][chosen["dnn_hmm_mmi"]]["started_from"] == chosen["dnn_hmm"]


def test_restored_jobs_equal_the_originals_and_overwrite_nothing(results, tmp_path):
    def jobs(folder):
        patterns = ("runs/*/run.json", "evaluations/*.json", "costs/*.json")
        paths = [path for pattern in patterns for path in folder.glob(pattern)]
        apart = dict.fromkeys(["checksum", "restored", "weights"])
        return {path.relative_to(folder): read_json(path) | apart for path in paths}

    originals = jobs(results.folder)
    own = next(iter(originals))
    write_json(tmp_path / own, originals[own] | {"seed": "mine"})
    main(["restore", str(results.folder), str(tmp_path)])
    assert jobs(tmp_path) == originals | {own: originals[own] | {"seed": "mine"}}


def test_mlflow_keeps_the_conditions_of_a_run_apart(results):
    rows = results.metrics.query("experiment == 'robustness' and temporal == 'none'")
    (entry,) = (
        entry for entry in entries(results, TASK.name_in_mlflow) if entry.key == rows.run.iloc[0]
    )
    for row in rows.query("split == 'test' and sir_db == 5").itertuples():
        prefix = "" if row.condition == "clean" else f"{row.condition}/"
        assert entry.metrics[f"{prefix}test_accuracy_5dB"] == {0: row.accuracy}


def test_exported_frames_add_up_to_the_exported_pairs_and_the_metrics(results, tmp_path):
    tables = {}
    for name in ("pairs", "frames"):
        options = ["--experiment=robustness", "--sir-db=10", f"--output={tmp_path / name}"]
        main(["export", name, str(results.folder), *options])
        tables[name] = pd.read_csv(tmp_path / name)
    frames, pairs = tables["frames"].dropna(subset="truth"), tables["pairs"]
    keys = ["variant", "condition", "song", "target", "interferer"]
    right = frames.assign(right=frames.truth == frames.predicted).groupby(keys).right
    assert right.sum().to_dict() == pairs.set_index(keys).correct.to_dict()
    sums = pairs.groupby(keys[:2])[["correct", "active"]].sum()
    metrics = results.metrics.query("experiment == 'robustness' and sir_db == 10")
    expected = metrics.set_index(keys[:2]).accuracy.to_dict()
    assert (sums.correct / sums.active).to_dict() == pytest.approx(expected)
    assert tables["frames"].time[:3].tolist() == [0, 0.02, 0.04]


@pytest.mark.parametrize(
    ("option", "message"),
    [("--experiment=x", "there are modules"), ("--sir-db=7", "but at 2, 5, 20")],
)
def test_an_export_of_what_was_not_tested_is_refused(results, tmp_path, option, message):
    with pytest.raises(SystemExit, match=message):
        main(["export", "pairs", str(results.folder), option, f"--output={tmp_path / 'out.csv'}"])
    assert not list(tmp_path.iterdir())
