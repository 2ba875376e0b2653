"""Further training of a trained system, at its own rate and length."""

from dataclasses import replace

from dcrf_bench.models.system import System
from dcrf_bench.settings.keys import changed
from dcrf_bench.training import fitting
from dcrf_bench.training.progress import Lesson, Progress

# Otherwise it would hear again the mixtures that its first training began with.
SEED_OFFSET = 2**32


def fit(system: System, lesson: Lesson) -> Progress:
    own = lesson.settings.fine_tuning
    settings = changed(lesson.settings, {"training.lr": own.lr, "training.epochs": own.epochs})
    return fitting.fit(system, replace(lesson, settings=settings, seed=lesson.seed + SEED_OFFSET))
