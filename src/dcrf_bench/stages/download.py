"""Fetch and unpack a dataset."""

from dcrf_bench.data.download import fetch
from dcrf_bench.files import write_text
from dcrf_bench.settings.jobs import DownloadJob


def run(job: DownloadJob) -> None:
    fetch(job.dataset.url, job.dataset.md5, job.root)
    write_text(job.output, job.dataset.md5 + "\n")
