"""The mixtures that validation and tests score, their accuracy, and the voicing threshold."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from dcrf_bench.audio.effects import drums, pink_noise
from dcrf_bench.common.errors import InputError
from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.measures import overall_accuracy
from dcrf_bench.tasks.f0.melody.clips import Clips, Lead
from dcrf_bench.tasks.f0.melody.settings import MelodyCondition
from dcrf_bench.tasks.f0.scores import Clip, Mixtures, Predictions
from dcrf_bench.tasks.f0.tracker import USUAL_THRESHOLD, Tracker
from dcrf_bench.tasks.f0.variation import at_unit_level, gain

THRESHOLDS = np.arange(1, 200) / 200


def with_leads(paths: Iterable[Path], split: str) -> Clips:
    if not (clips := Clips.load(paths)).leads:
        raise InputError(f"split.{split} has only backing. List songs with a lead there")
    return clips


def mixtures(clips: Clips, condition: MelodyCondition) -> Mixtures:
    """Yield those that can be made: nothing is added to a ready mix, and a band needs backing."""
    for lead in clips.leads:
        clip = Clip(lead.song, lead.name, lead.midi[None], lead.notes)
        whole = lead.mixed or lead.backing is None
        if condition.over == "nothing" or (condition.over == "own" and whole):
            yield clip, lead.audio
        elif not lead.mixed and (clips.backings or condition.over != "band"):
            other = np.resize(_accompaniment(lead, clips, condition), len(lead.audio))
            yield clip, lead.audio + gain(-condition.sir_db) * at_unit_level(other)


def validation_mixtures(clips: Clips, sir_db: float) -> Mixtures:
    """Yield solos over a band, or in pink noise if there is no backing; then the ready mixes."""
    yield from mixtures(
        clips, MelodyCondition(over="band" if clips.backings else "noise", sir_db=sir_db)
    )
    ready = Clips([lead for lead in clips.leads if lead.mixed], [])
    yield from mixtures(ready, MelodyCondition(over="nothing"))


def _accompaniment(lead: Lead, clips: Clips, condition: MelodyCondition) -> np.ndarray:
    random = np.random.default_rng(zlib.crc32(f"{lead.song}/{lead.name}".encode()))
    if condition.over in ("noise", "percussion"):
        return (pink_noise if condition.over == "noise" else drums)(len(lead.audio), RATE, random)
    if lead.backing is None:
        return clips.backings[random.integers(len(clips.backings))]
    return lead.backing


def mean_accuracy(predictions: Predictions, threshold: float) -> float:
    each = [
        overall_accuracy(clip.midi, it.midi, it.voicing >= threshold) for clip, it in predictions
    ]
    return float(np.mean(each))


def threshold_for(system: Tracker, validation: Predictions) -> float:
    if not (system.tunes_threshold and validation):
        return USUAL_THRESHOLD
    by_nearness = sorted(THRESHOLDS.tolist(), key=lambda each: abs(each - USUAL_THRESHOLD))
    return max(by_nearness, key=lambda threshold: mean_accuracy(validation, threshold))
