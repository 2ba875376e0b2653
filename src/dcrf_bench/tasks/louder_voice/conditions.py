"""The mixtures of a test condition, and the frames of them that are scored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy.ndimage

from dcrf_bench.audio.grid import FeatureSettings
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import Mixture, every_pair, gain_of
from dcrf_bench.tasks.louder_voice.settings import Condition
from dcrf_bench.tasks.louder_voice.songs import BACKGROUND, SongFeatures

MOMENT_SECONDS = 0.1


def as_played(
    songs: Sequence[SongFeatures], condition: Condition, sir_db: float, features: FeatureSettings
) -> list[Mixture]:
    by_song = (mixtures_of(song, condition, sir_db) for song in songs)
    if condition.lead_passes:
        by_song = (pass_the_lead(mixtures, features.hop) for mixtures in by_song)
    return [mixture for mixtures in by_song for mixture in mixtures]


def as_scored(
    mixtures: list[Mixture], condition: Condition, features: FeatureSettings
) -> list[Mixture]:
    """Return the mixtures with labels only in the frames that count."""
    if condition.frames == "all":
        return mixtures
    return [keep_only(condition.frames, each, interferers(each)[0], features) for each in mixtures]


def mixtures_of(song: SongFeatures, condition: Condition, sir_db: float) -> list[Mixture]:
    """Mix every ordered pair of voices, with the next voices in turn as further interferers."""
    tracks: dict[str, list[int]] = {}
    for track, voice in enumerate(song.voices):
        tracks.setdefault(voice, []).append(track)
    background = dict.fromkeys(tracks.pop(BACKGROUND, []), gain_of(condition.background_db))
    if len(tracks) <= condition.interferers:
        raise InputError(
            f"{song.song} has {len(tracks)} voices, too few for {condition.interferers} interferers"
        )
    gain = gain_of(sir_db) / max(condition.interferers, 1) ** 0.5
    mixtures: dict[object, Mixture] = {}
    for pair in every_pair(song, sir_db):
        (first,) = pair.gains
        if pair.target in background or first in background:
            continue
        voices = [voice for voice in tracks if voice != song.voices[pair.target]]
        turn, player = voices.index(song.voices[first]), tracks[song.voices[first]].index(first)
        in_turn = (voices[turn:] + voices[:turn])[: condition.interferers]
        rivals = [tracks[voice][player % len(tracks[voice])] for voice in in_turn]
        mixture = Mixture(song, pair.target, dict.fromkeys(rivals, gain) | background)
        mixtures.setdefault((pair.target, frozenset(rivals)), mixture)
    return list(mixtures.values())


def interferers(mixture: Mixture) -> list[int]:
    return [track for track in mixture.gains if mixture.song.voices[track] != BACKGROUND]


def keep_only(kind: str, mixture: Mixture, rival: int, features: FeatureSettings) -> Mixture:
    """Return the mixture, with its target labelled only in frames of this kind."""
    song = mixture.song
    if kind.endswith("louder"):
        target, other = (_power(mixture, track, features) for track in (mixture.target, rival))
        chosen = (mixture.gains[rival] ** 2 * other > target) == (kind == "interferer_louder")
    else:
        both = (song.pitches[[mixture.target, rival]] != INACTIVE).all(axis=0)
        interval = song.pitches[mixture.target] - song.pitches[rival]
        kinds = {
            "crossed": interval * interval[both].sum() < 0,
            "unison": interval == 0,
            "octave": (interval != 0) & (interval % 12 == 0),
        }
        chosen = both & kinds[kind]
    pitches = song.pitches.copy()
    pitches[mixture.target, ~chosen] = INACTIVE
    return replace(mixture, song=replace(song, pitches=pitches))


def _power(mixture: Mixture, track: int, features: FeatureSettings) -> np.ndarray:
    """Return the power of a track's waveform around each frame."""
    assert mixture.song.waves is not None
    squares = np.append(mixture.song.waves[track].astype(np.float64) ** 2, 0)
    window = round(MOMENT_SECONDS * features.sample_rate)
    return scipy.ndimage.uniform_filter1d(squares, window, mode="constant")[:: features.hop]


def pass_the_lead(mixtures: Sequence[Mixture], hop: int) -> list[Mixture]:
    """Let target and interferer change places halfway. Songs need their audio."""
    spliced: dict[tuple[int, int], SongFeatures] = {}
    passed = []
    for mixture in mixtures:
        ((rival, gain),) = mixture.gains.items()
        pair = min(mixture.target, rival), max(mixture.target, rival)
        if pair not in spliced:
            spliced[pair] = _splice(mixture.song, list(pair), hop)
        target = pair.index(mixture.target)
        passed.append(Mixture(spliced[pair], target, {1 - target: gain}))
    return passed


def _splice(song: SongFeatures, tracks: list[int], hop: int) -> SongFeatures:
    """Join the halves, each at RMS 1, so that the ratio holds in both."""
    assert song.waves is not None
    middle = song.pitches.shape[1] // 2
    halves = [(tracks, slice(middle), slice(middle * hop))]
    halves.append((tracks[::-1], slice(middle, None), slice(middle * hop, None)))
    waves, cqt, pitches = [], [], []
    for order, frames, samples in halves:
        audio = song.waves[order, samples]
        levels = np.sqrt(np.mean(audio**2, axis=1, keepdims=True))
        levels[levels == 0] = 1
        waves.append(audio / levels)
        cqt.append(song.cqt[order, :, frames] / levels[..., None, None])
        pitches.append(song.pitches[order, frames])
    joined = np.hstack(waves)
    return SongFeatures(
        song.song,
        tuple(song.names[track] for track in tracks),
        tuple(song.voices[track] for track in tracks),
        np.concatenate(cqt, axis=2),
        np.hstack(pitches),
        joined.astype(np.float64) @ joined.T / joined.shape[1],
        joined,
    )
