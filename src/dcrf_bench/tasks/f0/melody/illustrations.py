"""The example that the report plays: a lead over three instruments."""

import numpy as np
import torch

from dcrf_bench.audio.synthesis.instruments import BASSOON, CLARINET, HIGH_VOICE, HORN
from dcrf_bench.common.files import read_result
from dcrf_bench.datasets.phrase import play_phrase
from dcrf_bench.results.example import SoundExample
from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.tracker import Tracker
from dcrf_bench.tasks.f0.variation import at_unit_level, gain
from dcrf_bench.tasks.task import TrainedRun

SIR_DB = 5


def arrays(shown: list[TrainedRun], every: list[TrainedRun]) -> dict[str, np.ndarray]:
    """Return none, since the report draws only what the tables hold."""
    return {}


def example() -> SoundExample:
    lead, *band = play_phrase({"S": HIGH_VOICE, "A": CLARINET, "T": HORN, "B": BASSOON}, RATE)
    backing = at_unit_level(np.sum([track.samples for track in band], axis=0))
    description = (
        f"A singer is {SIR_DB} dB above three instruments, and the answer of each system's first "
        "seed is played over them as a plain tone."
    )
    return SoundExample.of(description, lead.samples + gain(-SIR_DB) * backing, [lead], HOP)


def answer(example: SoundExample, system: Tracker, run: TrainedRun) -> np.ndarray:
    """Answer at the voicing threshold that it had on the validation songs."""
    scores = {score["split"]: score for score in read_result(run.evaluation)["scores"]}
    tracks = system.predict(torch.tensor(example.mixture)[None])
    return tracks.sounding(scores["validation"]["counts"]["threshold"], np.nan)
