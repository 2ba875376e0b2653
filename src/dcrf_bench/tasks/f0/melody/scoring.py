"""Test mixtures, and the measures of mir_eval's melody task on frames of 20 ms."""

import zlib
from collections.abc import Iterator

import numpy as np

from dcrf_bench.audio.effects import drums, pink_noise
from dcrf_bench.tasks.f0.grid import RATE
from dcrf_bench.tasks.f0.melody.clips import Clips, Lead
from dcrf_bench.tasks.f0.melody.settings import Accompaniment
from dcrf_bench.tasks.f0.scores import TOLERANCE, Clip, Heard, share
from dcrf_bench.tasks.f0.system import USUAL_THRESHOLD, Lines, Tracker
from dcrf_bench.tasks.f0.variation import at_unit_level, gain

THRESHOLDS = np.arange(1, 200) / 200
Mixtures = Iterator[tuple[Clip, np.ndarray]]


def mixtures(clips: Clips, way: Accompaniment) -> Mixtures:
    """Those that can be made: nothing is added to a ready mix, and a band needs backing."""
    for lead in clips.leads:
        clip = Clip(lead.song, lead.name, lead.midi[None])
        if way.over == "nothing":
            yield clip, lead.audio
        elif not lead.mixed and (clips.backings or way.over != "band"):
            other = np.resize(_accompaniment(lead, clips, way), len(lead.audio))
            yield clip, lead.audio + gain(-way.sir_db) * at_unit_level(other)


def validation_mixtures(clips: Clips, sir_db: float) -> Mixtures:
    """Solos over a band, or in pink noise if there is no backing; and ready mixes as they are."""
    yield from mixtures(
        clips, Accompaniment(over="band" if clips.backings else "noise", sir_db=sir_db)
    )
    ready = Clips([lead for lead in clips.leads if lead.mixed], [])
    yield from mixtures(ready, Accompaniment(over="nothing"))


def _accompaniment(lead: Lead, clips: Clips, way: Accompaniment) -> np.ndarray:
    random = np.random.default_rng(zlib.crc32(f"{lead.song}/{lead.name}".encode()))
    if way.over != "band":
        return (pink_noise if way.over == "noise" else drums)(len(lead.audio), RATE, random)
    if lead.backing is None:
        return clips.backings[random.integers(len(clips.backings))]
    return lead.backing


def measures(midi: np.ndarray, lines: Lines, threshold: float) -> dict[str, float]:
    sung, voiced = midi > 0, lines.voicing >= threshold
    right = np.abs(lines.midi - midi) < TOLERANCE
    return {
        "overall_accuracy": share(np.where(sung, right & voiced, ~voiced)),
        "raw_pitch_accuracy": share(right[sung]),
        "voicing_recall": share(voiced[sung]),
        "voicing_false_alarm": share(voiced[~sung]),
    }


def overall_accuracy(heard: Heard, threshold: float) -> float:
    each = [measures(clip.midi, lines, threshold)["overall_accuracy"] for clip, lines in heard]
    return float(np.mean(each))


def threshold_for(system: Tracker, validation: Heard) -> float:
    if not (system.tunes_threshold and validation):
        return USUAL_THRESHOLD
    by_nearness = sorted(THRESHOLDS.tolist(), key=lambda each: abs(each - USUAL_THRESHOLD))
    return max(by_nearness, key=lambda threshold: overall_accuracy(validation, threshold))
