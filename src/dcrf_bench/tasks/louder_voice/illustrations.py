"""The arrays behind the report's pictures of transitions and of one mixture, and its sound."""

from functools import cache

import numpy as np
import torch

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.audio.synthesis.instruments import BASSOON, CLARINET
from dcrf_bench.crf import soft_viterbi, viterbi
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.datasets.phrase import play_phrase
from dcrf_bench.datasets.tracks import Recording
from dcrf_bench.results.example import SoundExample
from dcrf_bench.results.weights import load_system
from dcrf_bench.tasks.louder_voice.features import analyse
from dcrf_bench.tasks.louder_voice.mixing import Batch, Mixture, every_pair, gain_of, mix
from dcrf_bench.tasks.louder_voice.songs import SongFeatures
from dcrf_bench.tasks.louder_voice.system import PitchClassSystem
from dcrf_bench.tasks.louder_voice.systems.stream_parts import totals
from dcrf_bench.tasks.louder_voice.systems.streams import Streams
from dcrf_bench.tasks.task import TrainedRun
from dcrf_bench.temporal.dcrf import Dcrf, band

SIR_DB = 5.0
STREAMS_SIR_DB = 2.0
SECONDS = 10
CPU = torch.device("cpu")
BAND_GAMMAS = (3.0, 1.0, 0.3)
RATE, HOP = 16_000, 320  # of what is played, whatever a run's features are


@torch.no_grad()
def arrays(shown: list[TrainedRun], every: list[TrainedRun]) -> dict[str, np.ndarray]:
    found = _first_pair(shown)
    found["intervals"] = np.concatenate(
        [_melodic_intervals(SongFeatures.load(path)) for path in shown[0].train]
    )
    for run in every:
        if "model.gamma" in run.settings.reads and run.settings.system.module:
            module = load_system(run.weights, run.settings).temporal.module
            if isinstance(module, Dcrf):
                found[f"transitions/{run.id}"] = module.layer.weight.detach().numpy()
    return found


def _first_pair(shown: list[TrainedRun]) -> dict[str, np.ndarray]:
    """Show the start of the first test pair: a fixed choice, not one that flatters a module."""
    first = shown[0]
    song = SongFeatures.load(first.first_test_song, audio=True)
    mixture = every_pair(song, SIR_DB)[0]
    frames = round(SECONDS * first.settings.features.frame_rate)
    spectra = mix([mixture], first.settings.mixing, CPU).spectra
    arrays = {
        "mixture": np.array(
            [song.song, *(song.names[track] for track in (mixture.target, *mixture.gains))]
        ),
        "sir_db": np.array(SIR_DB),
        "spectrogram": spectra[0, :frames].numpy(),
        "truth": mixture.classes[:frames],
    }
    for run in shown:
        if run.first_test_song == first.first_test_song:
            batch = mix([mixture], run.settings.mixing, CPU)
            system = load_system(run.weights, run.settings)
            arrays[f"output/{run.variant}"] = _output(system, batch)[:frames]
            if isinstance(system, Streams):
                arrays = _streams(system, song, run) | arrays

    front_end = getattr(load_system(first.weights, first.settings), "front_end", None)
    if front_end is None:
        return arrays
    arrays["front_end_of"] = np.array(first.variant)
    scores = front_end(spectra[:, :frames])
    transitions = band(scores.shape[-1])
    for gamma in BAND_GAMMAS:
        arrays[f"band/{gamma:g}"] = soft_viterbi(scores, transitions, gamma)[0].numpy()
    arrays["viterbi"] = viterbi(scores, transitions)[0].numpy()
    return arrays


def _streams(system: Streams, song: SongFeatures, run: TrainedRun) -> dict[str, np.ndarray]:
    mixture = every_pair(song, STREAMS_SIR_DB)[0]
    thetas, energies = system.track(mix([mixture], run.settings.mixing, CPU).spectra)
    if system.gate is None or energies is None:
        return {}
    return {
        "streams/sir_db": np.array(STREAMS_SIR_DB),
        "streams/pitches": song.pitches[[mixture.target, *mixture.gains]],
        "streams/thetas": torch.cat(thetas).numpy(),
        "streams/energies": energies[:, 0].numpy(),
        "streams/bias_db": 10 / np.log(10) * system.gate.bias.numpy(force=True),
        "streams/upper_share": system.gate(totals(energies)).sigmoid().squeeze().numpy(),
    }


def _output(system: PitchClassSystem, batch: Batch) -> np.ndarray:
    """Return probabilities (frames, 12), or the decision of a system that has its own decoder."""
    if not system.has_decoder:
        return system.log_probabilities(batch)[0].exp().numpy()
    return np.eye(12)[system.predict(batch)[0].numpy()]


def _melodic_intervals(song: SongFeatures) -> np.ndarray:
    """Return the step in semitones at each change of pitch, in every track."""
    steps = np.concatenate([np.diff(pitches[pitches != INACTIVE]) for pitches in song.pitches])
    return steps[steps != 0]


def example() -> SoundExample:
    target, other = _voices()
    description = (
        f"A clarinet is {SIR_DB:g} dB above a bassoon, and while it plays, the pitch class that "
        "each system's first seed names is heard as a plain tone, in the octave nearest to its "
        "note."
    )
    return SoundExample.of(
        description, target.samples + gain_of(SIR_DB) * other.samples, [target], HOP
    )


def answer(example: SoundExample, system: PitchClassSystem, run: TrainedRun) -> np.ndarray | None:
    """Keep silent where the target rests, since no system can say so or is scored there."""
    if run.settings.system.oracle:
        return None
    features = run.settings.features
    batch = mix([_mixture(features)], run.settings.mixing, torch.device("cpu"))
    classes = system.predict(batch)[0].numpy()
    seconds = np.arange(example.truth.shape[1]) * HOP / RATE
    named = classes.take(np.rint(seconds * features.frame_rate).astype(int), mode="clip")
    return example.truth + (named - np.rint(example.truth) + 6) % 12 - 6


@cache
def _voices() -> list[Recording]:
    return play_phrase({"S": CLARINET, "T": BASSOON}, RATE)


@cache
def _mixture(features: FeatureSettings) -> Mixture:
    return every_pair(analyse("example", _voices(), features), SIR_DB)[0]
