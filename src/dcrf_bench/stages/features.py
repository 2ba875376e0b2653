"""Cache the features of one song's tracks."""

from filelock import FileLock

from dcrf_bench.data.features import compute_song, warm_up
from dcrf_bench.settings.jobs import FeaturesJob


def run(job: FeaturesJob) -> None:
    # Jobs that fill librosa's empty Numba cache at the same moment can corrupt it.
    with FileLock(job.folder.parent / ".compile.lock"):
        warm_up()
    compute_song(job.dataset, job.song, job.features).save(job.output)
