"""Cache the features of one test song in a harder condition."""

from dcrf_bench.workflow.jobs import AlterJob


def run(job: AlterJob) -> None:
    assert job.task.alterations
    job.task.alterations.cache(job.original, job.alteration, job.features, job.output)
