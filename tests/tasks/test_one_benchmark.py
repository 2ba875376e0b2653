"""What is written once works alike in every task."""

import re
from contextlib import chdir
from pathlib import Path

import pytest
import torch

from dcrf_bench.common.errors import InputError
from dcrf_bench.report.overview import tasks_in
from dcrf_bench.results.weights import load_system, stored_settings
from dcrf_bench.settings.keys import changed, only_what_is_read
from dcrf_bench.tasks.registry import TASKS, load_study, task_named
from dcrf_bench.tasks.task import SongFiles
from dcrf_bench.temporal.catalogue import MODULES
from dcrf_bench.training.probing import probe
from dcrf_bench.training.progress import TrainingRun
from dcrf_bench.training.system import build_system
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.rules.report import reported
from tests.f0_fixtures import f0_config, write_mir1k
from tests.fixtures import write_bach10
from tests.speech_fixtures import speech_config, write_an4, write_speech
from tests.studies import run_study, small_config, write_custom

PAGE = (Path(__file__).parents[2] / "docs/models.md").read_text(encoding="utf-8")
SMOOTHER = re.search(r"```python\n(.*?)```", PAGE, re.S)[1]
FRONT_END = re.search(r"## A front end.*?```python\n(.*?)```", PAGE, re.S)[1]
MODELS = {
    "smoother": {"source": "my_model.py:Smoother", "settings": {"units": 4, "width": 3}},
    "mlp": {"source": "mlp.py:Mlp", "role": "front_end", "settings": {"units": 4}},
}
ROWS = [*MODULES, "smoother"]


@pytest.fixture(scope="module")
def configs(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("tasks")):
        Path("my_model.py").write_text(SMOOTHER)
        Path("mlp.py").write_text(FRONT_END)
        write_bach10(Path("bach10"), 3, 1.1)
        write_an4(Path("an4"), count=1, scale=1.04)
        stems = {"name": "custom", "root": str(write_custom(Path("stems")))}
        found = {
            "louder_voice": small_config(dataset=stems),
            "melody": f0_config("melody", {"name": "mir1k", "root": str(write_mir1k(Path("m")))}),
            "ensemble": f0_config("ensemble", stems),
            "speech": speech_config(
                {"name": "speech", "root": str(write_speech(Path("speech"), count=3))},
                monophone={"iterations": 1},
                decoding={"lm_weights": [3], "word_penalties": [0]},
            ),
        }
        for config in found.values():
            config["training"] |= {"epochs": 1, "segments_per_epoch": 2}
            config["models"] = MODELS
            config.setdefault("evaluation", {})["conditions"] = {"usual": {}}
        yield found


def study_of(config, **experiments):
    return load_study(config | {"enabled": list(experiments), "experiments": experiments})


@pytest.mark.parametrize("task", TASKS)
def test_every_module_and_a_users_is_a_row_behind_any_front_end(configs, task):
    crossed = {"model.objective": ["both", "likelihood"], "model.temporal": ["dcrf", "smoother"]}
    name = "an4" if task == "speech" else "bach10"
    other = {"dataset": {"name": name, "root": name}}
    tested = {"usual": {}, "other": other, "frames": {"decoder": "frame"}}
    results = run_study(
        study_of(
            configs[task],
            modules={"grid": {"model.temporal": ROWS}},
            crossed={
                "grid": crossed,
                "set": {"model.front_end": "mlp", "model.decoder": "viterbi"},
            },
            conditions={"set": {"model.temporal": "dcrf", "evaluation.conditions": tested}},
        )
    )
    rows = results.metrics.query("split == 'test' and condition == 'usual'")
    assert rows.query("experiment == 'modules'").temporal.tolist() == ROWS
    assert rows.run.nunique() == len(ROWS) + 4 and rows[results.measure.name].notna().all()
    (overview,) = tasks_in({"one": reported(results)})
    assert overview.rows.gain.notna().all() and set(overview.rows.module) == set(ROWS)
    assert results.items.query("condition == 'other'").song.nunique() == (
        5 if task == "speech" else 3
    )

    weights = (
        results.folder / "runs" / rows.query("experiment == 'crossed'").run.iloc[-1] / "weights.pt"
    )
    system = load_system(weights, stored_settings(weights, task_named(task).settings))
    assert [type(each.module).__name__ for each in (system.front_end, system.temporal)] == [
        "Mlp",
        "Smoother",
    ]


@pytest.mark.parametrize("task", TASKS)
def test_another_scale_at_decoding_takes_the_trained_run(configs, task):
    own = {"model.temporal": "dcrf_tuned", "model.band_follows": True, "model.decoding_scale": 4}
    results = run_study(study_of(configs[task], scaled={"set": own}))
    runs, (run,) = results.summary["runs"], results.metrics.run.unique()
    trained = runs[runs[run]["started_from"]]
    assert (runs[run]["steps"], trained["settings"]["model.decoding_scale"]) == (0, 1)
    assert trained["steps"] > 0 and trained["settings"]["model.band_follows"]


def test_an_edit_to_a_front_end_retrains_only_the_runs_behind_it(configs):
    grid = {"model.front_end": ["built_in", "mlp"], "model.temporal": ["none", "dnn_hmm"]}
    study = study_of(configs["louder_voice"] | {"study": "edited"}, modules={"grid": grid})
    before = set(run_study(study).summary["runs"])
    Path("mlp.py").write_text(FRONT_END.replace("ReLU", "Tanh"))
    assert len(before) == 3 and len(set(run_study(study).summary["runs"]) - before) == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("units, outputs)", "units, 7)", r"returned \(2, 100, 7\)"),
        ("nn.ReLU()", "nn.Softmax(dim=0)", "depends on the rest of the batch"),
    ],
)
def test_a_faulty_front_end_is_explained_before_training(configs, old, new, message):
    Path("faulty.py").write_text(FRONT_END.replace(old, new))
    models = {"mlp": MODELS["mlp"] | {"source": "faulty.py:Mlp"}}
    with pytest.raises(InputError, match=message):
        probe(task_named("melody").settings(models=models, model={"front_end": "mlp"}))


def test_a_users_model_keeps_a_name_that_a_built_in_module_took_later(configs):
    config = configs["louder_voice"] | {"models": {"tcn": MODELS["smoother"]}}
    study = study_of(config, modules={"set": {"model.temporal": "tcn", "tcn.units": 2}})
    module = build_system(study.variants("modules")[0].settings).temporal.module
    assert (type(module).__name__, module.layers[0].out_channels) == ("Smoother", 2)


@pytest.mark.parametrize("task", ["melody", "ensemble"])
def test_batches_that_workers_make_ahead_give_the_same_numbers(configs, task, tmp_path):
    study = study_of(configs[task], modules={"set": {"training.epochs": 3}})
    run_study(study, summarise=False)
    job = Plan(study).results("modules")[0].run
    settings, cpu = changed(job.settings, {"model.temporal": "none"}), torch.device("cpu")
    data = job.task.batches.load(settings, SongFiles(job.train, job.validation), cpu)

    def curve(workers):
        torch.manual_seed(0)
        run = TrainingRun(
            only_what_is_read(settings), 0, data, cpu, tmp_path / f"{workers}.pt", workers=workers
        )
        return build_system(settings).fit(run).curve

    assert curve(0) == curve(1) == curve(2)
