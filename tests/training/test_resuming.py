"""A run that is killed after a checkpoint gives the numbers of an unbroken one, in every task."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import torch

from dcrf_bench.common.files import read_result
from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.registry import TASKS, load_study, task_named
from dcrf_bench.training import checkpoints
from dcrf_bench.training.tensor_files import load_tensors
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.running import run_job
from tests.f0_fixtures import f0_config, write_mir1k
from tests.speech_fixtures import speech_config, write_speech
from tests.studies import small_config, write_custom

UNRULY = """
import random
import numpy as np
import torch

SHARED = np.random.default_rng(1)

class Unruly(torch.nn.Linear):
    def __init__(self, states):
        super().__init__(states, states)
        self.generators = random.Random(2), np.random.RandomState(3)
        self.torch_generator = torch.Generator().manual_seed(4)
        self.calls, self.mean = 0, torch.zeros(())

    def forward(self, scores):
        if self.training:
            self.calls += 1
            self.mean = 0.9 * self.mean + 0.1 * scores.detach().std()
            draws = [each.random() for each in (random, np.random, SHARED, *self.generators)]
            draws += [torch.rand((), generator=self.torch_generator), self.mean, 1 / self.calls]
            scores = scores * sum(draws)
        return super().forward(scores).softmax(dim=-1)
"""
MODELS = {"unruly": {"source": "unruly.py:Unruly"}}
TRAINED = [
    (task, name)
    for task in TASKS
    for name, entry in task_named(task).systems.items()
    if entry.learns
] + [(task, "unruly") for task in TASKS]


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("resuming")
    (folder / "unruly.py").write_text(UNRULY)
    stems = {"name": "custom", "root": str(write_custom(folder / "stems"))}
    short = {"epochs": 2, "validate_every": 1, "segments_per_epoch": 4, "batch_size": 2}
    configs = [
        small_config(
            dataset=stems,
            training={"plateau_epochs": 1},
            gmm_hmm={"epochs": 2, "iterations": 2, "components": 2},
            fine_tuning={"epochs": 2},
        ),
        f0_config("melody", {"name": "mir1k", "root": str(write_mir1k(folder / "mir1k"))}),
        f0_config("ensemble", stems),
        speech_config(
            {"name": "speech", "root": str(write_speech(folder / "speech", count=3))},
            monophone={"iterations": 7},
            triphone={"iterations": 7},
            sequence={"epochs": 2},
            network={"width": 8, "dropout": 0.1},
            decoding={"lm_weights": [3]},
        ),
    ]
    for config in configs:
        config["training"] |= short
        mine = {"set": {"model.temporal": "unruly"}}
        config |= {"models": MODELS, "enabled": ["mine"], "experiments": {"mine": mine}}
    with chdir(folder):
        plans = [Plan(load_study(config), finish) for config in configs]
        yield {plan.study.task: plan for plan in plans}


def finish(job):
    if not job.output.exists():
        job.output.parent.mkdir(parents=True, exist_ok=True)
        run_job(job)


def outcome(job):
    return read_result(job.output)["curve"], load_tensors(job.weights)["weights"]


@pytest.mark.parametrize(("task", "system"), TRAINED)
def test_a_resumed_run_equals_an_unbroken_one(studies, task, system, monkeypatch):
    plan = studies[task]
    settings = plan.study.variants(plan.study.enabled[0])[0].settings
    job = plan.planner.train(changed(settings, {"model.temporal": system}), seed=0)
    saved, first = [], Path("first-checkpoint.pt")

    def save(path, content, save=checkpoints.save_tensors):
        save(path, content)
        if path == job.checkpoint:
            saved.append(content["progress"]["epoch"])
            if len(saved) == 1:
                shutil.copy(path, first)

    monkeypatch.setattr(checkpoints, "save_tensors", save)
    shutil.rmtree(job.output.parent, ignore_errors=True)
    for each in list(plan.planner.jobs.values()):
        finish(each)
    (curve, weights), epochs = outcome(job), list(saved)
    assert len(epochs) > 1

    job.output.unlink()
    first.replace(job.checkpoint)
    finish(job)
    assert saved == epochs + epochs[1:]
    assert outcome(job)[0] == curve
    torch.testing.assert_close(outcome(job)[1], weights, rtol=0, atol=0)
