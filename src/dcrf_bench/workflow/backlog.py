"""Which of a plan's jobs are left to run, and so which files Snakemake must ask for."""

from pathlib import Path

from dcrf_bench.workflow.jobs import Job, TrainJob
from dcrf_bench.workflow.plan import Plan

CACHES = ("features", "altered")


class Backlog:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def outputs(self, experiment: str) -> list[Path]:
        """The plan's, less the files of the restored runs that stay as they are."""
        rows = [row for row in self.plan.results(experiment) if self._stays_restored(row.run)]
        tests = {job.output for row in rows for job in (row.evaluation, row.cost) if job}
        return self._less_restored(
            [path for path in self.plan.outputs(experiment) if path not in tests]
        )

    def is_finished(self) -> bool:
        """No run, test or measurement is left to do."""
        wanted = {
            path for experiment in self.plan.study.enabled for path in self.plan.outputs(experiment)
        }
        jobs = [job for job in self.plan.planner.jobs.values() if job.output in wanted]
        return not any(map(self._must_run, filter(None, [*jobs, self.plan.toy])))

    def inputs(self, job: Job, compare_times: bool = True) -> list[Path]:
        """Features are a cache, so a finished job does not ask for them.

        Snakemake's `ancient` cannot do this: if a checkpoint ends while such an input is being
        written, it drops every job behind that input, and reports success.
        """
        if self._must_run(job):
            return self._less_restored(job.inputs)
        if isinstance(job, TrainJob) or not compare_times:
            return []
        return self._less_restored([path for path in job.inputs if path.parent.name not in CACHES])

    def _less_restored(self, paths: list[Path]) -> list[Path]:
        """Snakemake asks for a job's inputs once, so it must not meet a restored run too soon.

        The end of a search may yet show that its weights are needed, and with them its features.
        """
        runs = {path for path in paths if path.parent.parent.name == "runs"}
        restored = {
            path for path in runs if self._stays_restored(self.plan.job("train", path.parent.name))
        }
        return [path for path in paths if path not in restored]

    def _stays_restored(self, run: Job) -> bool:
        return isinstance(run, TrainJob) and not (run.weights.exists() or self._must_run(run))

    def _must_run(self, job: Job) -> bool:
        if not job.output.exists() or (isinstance(job, TrainJob) and self._lacks_weights(job)):
            return True
        runs = (path.parent.name for path in job.inputs if path.suffix == ".pt")
        return any(self._must_run(self.plan.job("train", run)) for run in runs)

    def _lacks_weights(self, run: TrainJob) -> bool:
        """As after `restore`, while a picture or a job that is still to run needs them."""
        record, weights = run.outputs
        if weights.exists():
            return False
        return run.id in self.plan.shown_runs or any(
            other.parent == record and (not other.output.exists() or self._lacks_weights(other))
            if isinstance(other, TrainJob)
            else getattr(other, "weights", None) == weights and not other.output.exists()
            for other in self.plan.planner.jobs.values()
        )
