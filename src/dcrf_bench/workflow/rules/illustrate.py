"""Work out the arrays behind those of the report's pictures and sounds that need a model."""

import sys
from collections.abc import Iterable

import numpy as np
import torch

from dcrf_bench.common.errors import ChangedWhileRunning
from dcrf_bench.common.files import replacing
from dcrf_bench.results.example import SoundExample
from dcrf_bench.results.weights import load_system
from dcrf_bench.tasks.task import IllustrationsModule, TrainedRun
from dcrf_bench.workflow.jobs import IllustrateJob, divergence
from dcrf_bench.workflow.plan import Plan, VariantRun


def run(job: IllustrateJob) -> None:
    torch.set_num_threads(1)
    plan, arrays = Plan.again(job), {}
    if job.task.illustrations and (shown := _trained(plan.shown())):
        every = {row.run.id: row for name in plan.study.enabled for row in plan.results(name)}
        arrays = job.task.illustrations.arrays(shown, _trained(every.values()))
        arrays |= _answered(job.task.illustrations, _trained(_played(plan))).arrays()
    with replacing(job.output) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, id=job.id, **arrays)


def _played(plan: Plan) -> list[VariantRun]:
    """Return the shown runs, and one of each system that the pictures have no room for."""
    rows = plan.shown()
    for row in plan.results(plan.study.leading_experiment):
        if row.run.settings.model.temporal not in {r.run.settings.model.temporal for r in rows}:
            rows = [*rows, row]
    return [row for row in rows if not row.run.settings.system.from_files]


@torch.no_grad()
def _answered(task: IllustrationsModule, runs: list[TrainedRun]) -> SoundExample:
    example, answers = task.example(), {}
    for each in runs:
        torch.manual_seed(0)  # a user's model may be random at test too
        try:
            midi = task.answer(example, load_system(each.weights, each.settings), each)
        except ChangedWhileRunning:
            raise
        except Exception as error:  # other people's models may fail on audio unlike the study's
            print(f"{each.id} is left out of the report's example: {error}", file=sys.stderr)
            continue
        if midi is not None:
            answers[each.variant] = midi.astype(np.float32)
    return example._replace(answers=answers)


def _trained(rows: Iterable[VariantRun]) -> list[TrainedRun]:
    """Return these runs, less those that were restored or that diverged."""
    return [
        TrainedRun(
            row.run.id,
            row.name,
            row.evaluation.settings,
            row.run.weights,
            row.run.train,
            row.evaluation.first_song,
            row.evaluation.output,
        )
        for row in rows
        if row.run.weights.exists() and not divergence(row.run.output)
    ]
