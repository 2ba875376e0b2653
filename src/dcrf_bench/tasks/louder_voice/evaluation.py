"""One trained system on the validation songs, and on the test songs in each condition."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from dcrf_bench.tasks.louder_voice import conditions, counts
from dcrf_bench.tasks.louder_voice.batches import pooled_accuracy, predictions
from dcrf_bench.tasks.louder_voice.mixing import Mixture, every_pair
from dcrf_bench.tasks.louder_voice.settings import Condition, RunSettings
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem
from dcrf_bench.tasks.task import Evaluation, TimedSteps
from dcrf_bench.temporal.dcrf import Dcrf

# A move is negligible at less than this share of the weight of its row's best move.
NEGLIGIBLE = 0.01
CPU = torch.device("cpu")


def evaluate(
    system: PitchClassSystem,
    settings: RunSettings,
    validation: list[Path],
    tests: Mapping[str, list[Path]],
    device: torch.device,
) -> Evaluation:
    validation_ratios: Sequence[float] = [settings.training.validation_sir_db]
    rounds = [("validation", "clean", Condition(), validation, validation_ratios)]
    for name, condition in settings.evaluation.conditions.items():
        rounds.append(("test", name, condition, tests[name], settings.evaluation.sir_db))

    scores, truth, frames = [], [], []
    for split, name, condition, paths, ratios in rounds:
        system.decoder = condition.decoder
        audio = settings.system.needs_audio or condition.needs_audio
        songs = [SongFeatures.load(path, audio) for path in paths]
        for sir_db in ratios:
            played = conditions.as_played(songs, condition, sir_db, settings.features)
            predicted = predict(system, played, condition, settings, device)
            mixtures = conditions.as_scored(played, condition, settings.features)
            score = _score(mixtures, predicted, settings.features.frame_rate)
            # A song need not have a frame of some kind, such as a unison.
            defined = condition.frames == "all" or score["counts"]["active"]
            accuracy = pooled_accuracy(mixtures, predicted) if defined else None
            keys = {"split": split, "condition": name, "sir_db": sir_db}
            scores.append(keys | {"accuracy": accuracy} | score)
            truth += [mixture.classes.astype(np.int8) for mixture in mixtures]
            frames += predicted
    arrays = {"truth": np.concatenate(truth), "predicted": np.concatenate(frames)}
    module = system.stage.module if system.stage else None
    learned = isinstance(module, Dcrf) and describe(module.layer.transitions.numpy(force=True))
    return Evaluation(scores, arrays, learned or {})


def predict(
    system: PitchClassSystem,
    mixtures: Sequence[Mixture],
    condition: Condition,
    settings: RunSettings,
    device: torch.device,
) -> list[np.ndarray]:
    """Return each mixture's pitch classes, decoded whole or in the condition's pieces."""
    decode = partial(predictions, system.predict, mixing=settings.mixing, device=device)
    if condition.piece_seconds is None:
        return decode(mixtures)
    size, rows = max(1, round(condition.piece_seconds * settings.features.frame_rate)), []
    for mixture in mixtures:
        starts = range(0, len(mixture.pitches), size)
        pieces = [replace(mixture, start=start, stop=start + size) for start in starts]
        rows.append(np.concatenate(decode(pieces)))
    return rows


def _score(
    mixtures: list[Mixture], predicted: list[np.ndarray], frame_rate: float
) -> dict[str, Any]:
    totals: Counter[str] = Counter()
    pairs = []
    for mixture, classes in zip(mixtures, predicted, strict=True):
        song, rivals = mixture.song, conditions.interferers(mixture)
        counted = counts.count(classes, mixture.pitches, list(song.pitches[rivals]), frame_rate)
        totals.update(counted)
        pairs.append(
            {
                "song": song.song,
                "target": song.names[mixture.target],
                "interferer": "+".join(song.names[track] for track in rivals),
                "target_voice": song.voices[mixture.target],
                "interferer_voice": "+".join(song.voices[track] for track in rivals),
                "frames": len(classes),
                "active": counted["active"],
                "correct": counted["correct"],
            }
        )
    return {"counts": totals, "pairs": pairs}


def describe(transitions: np.ndarray) -> dict[str, float]:
    """Measure a matrix's structure. A constant in every score changes nothing, as in the layer."""
    scores = transitions.astype(np.float64) - transitions.mean()
    if not scores.any():
        return {"effective_rank": 0.0, "sparsity": 0.0, "toeplitz_distance": 0.0}
    singular = np.linalg.svd(scores, compute_uv=False)
    shares = singular[singular > 0] / singular.sum()
    rows, columns = np.indices(scores.shape)
    move = columns - rows + len(scores) - 1
    toeplitz = (np.bincount(move.ravel(), scores.ravel()) / np.bincount(move.ravel()))[move]
    return {
        "effective_rank": float(np.exp(-(shares * np.log(shares)).sum())),
        "sparsity": float((scores < scores.max(axis=1)[:, None] + np.log(NEGLIGIBLE)).mean()),
        "toeplitz_distance": float(np.linalg.norm(scores - toeplitz) / np.linalg.norm(scores)),
    }


def timed_steps(system: PitchClassSystem, settings: RunSettings, song: Path) -> TimedSteps:
    from dcrf_bench.audio.grid import spectra_of  # here, since `evaluate` runs without librosa

    stored = SongFeatures.load(song, audio=True)
    pair = every_pair(stored, settings.training.validation_sir_db)[0]
    waves = pair.waveform(settings.features.hop)[None]
    cqt = spectra_of(waves, settings.features)
    recording = replace(stored, cqt=cqt, correlation=np.ones((1, 1)), waves=waves)

    def transform() -> None:
        if not settings.system.needs_audio:
            spectra_of(waves, settings.features)

    def decode() -> None:
        predictions(system.predict, [Mixture(recording, 0, {})], settings.mixing, CPU)

    return TimedSteps(waves.shape[1] / settings.features.sample_rate, transform, decode)
