"""Cache the features of one test song in a harder condition."""

from dcrf_bench.data.alterations import alter
from dcrf_bench.data.cache import SongFeatures
from dcrf_bench.settings.jobs import AlterJob


def run(job: AlterJob) -> None:
    song = SongFeatures.load(job.original, audio=True)
    alter(song, job.alteration, job.features).save(job.output)
