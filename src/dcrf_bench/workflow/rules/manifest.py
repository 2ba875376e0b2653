"""List a dataset's tracks and split its songs."""

from dcrf_bench.datasets.splitting import build_manifest
from dcrf_bench.workflow.jobs import ManifestJob


def run(job: ManifestJob) -> None:
    job.finish(build_manifest(job.dataset, job.split).model_dump())
