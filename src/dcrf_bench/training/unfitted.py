"""For systems that have nothing to fit: they are only validated."""

from dcrf_bench.models.system import System
from dcrf_bench.training.progress import Lesson, Progress


def fit(system: System, lesson: Lesson) -> Progress:
    progress = Progress()
    progress.validate(system, lesson)
    return progress
