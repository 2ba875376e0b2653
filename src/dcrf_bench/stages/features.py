"""Cache the features of one song's tracks."""

from dcrf_bench.data.features import compute_song
from dcrf_bench.settings.jobs import FeaturesJob


def run(job: FeaturesJob) -> None:
    compute_song(job.dataset, job.song, job.features).save(job.output)
