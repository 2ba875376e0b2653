"""Score a search's trials so far, on validation alone, and propose the next ones."""

from statistics import fmean

from dcrf_bench.common.files import read_result
from dcrf_bench.settings.systems import Measure
from dcrf_bench.training import tuning
from dcrf_bench.workflow.jobs import ProposeJob, Trial, divergence


def run(job: ProposeJob) -> None:
    measure = job.task.measure
    direction: tuning.Direction = "maximize" if measure.higher_is_better else "minimize"
    scores = [_score(trial, measure) for trial in job.earlier]
    # Optuna is told the worst score for a trial that diverged, so that it keeps away.
    told = (measure.worst if score is None else score for score in scores)
    finished = [(trial.point, score) for trial, score in zip(job.earlier, told, strict=True)]
    space = tuning.space_of(job.search, job.whole)
    tuning.store(job.folder / "optuna.db", job.search_id, space, finished, direction)
    in_range = {
        key: value
        for key, value in job.untuned.items()
        if value is not None and job.search[key].low <= value <= job.search[key].high
    }
    untuned = in_range if in_range == job.untuned else None
    points = tuning.propose(space, untuned, finished, job.count, direction, job.spread)
    job.finish({"scores": scores, "points": points})


def _score(trial: Trial, measure: Measure) -> float | None:
    if any(map(divergence, trial.runs)):
        return None
    return fmean(read_result(run)[measure.validation] for run in trial.runs)
