"""Score a search's trials so far, on validation alone, and propose the next ones."""

from statistics import fmean

from dcrf_bench import tuning
from dcrf_bench.files import read_json, write_json
from dcrf_bench.settings.jobs import ProposeJob


def run(job: ProposeJob) -> None:
    finished = [
        (trial.point, fmean(read_json(run)["validation_accuracy"] for run in trial.runs))
        for trial in job.earlier
    ]
    space = tuning.space_of(job.search, job.whole)
    tuning.store(job.folder / "optuna.db", job.search_id, space, finished)
    in_range = {
        key: value
        for key, value in job.untuned.items()
        if value is not None and job.search[key].low <= value <= job.search[key].high
    }
    untuned = in_range if in_range == job.untuned else None
    points = tuning.propose(space, untuned, finished, job.count)
    write_json(job.output, {"scores": [score for _, score in finished], "points": points})
