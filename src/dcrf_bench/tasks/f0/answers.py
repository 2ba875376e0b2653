"""Any tool's files of pitches: finds them by name, and gives their pitches at the labels' times."""

import glob
import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.outputs import AUDIO_ENDINGS
from dcrf_bench.datasets.custom.annotations import NO_HINTS, read_annotation
from dcrf_bench.datasets.custom.columns import LONGEST_F0_STEP, Hints
from dcrf_bench.datasets.custom.values import Annotation
from dcrf_bench.datasets.labels import REST_STEPS, Frames

_NOT_PITCHES = f"{AUDIO_ENDINGS} .png .pdf .svg .jpg .jpeg .html .md".split()
# Where an ending such as "_f0", ".melodia" or the "REF" of "train01REF" can begin.
_ENDING = re.compile(r"(?=[-_. ][^\W\d])|(?<=[a-z\d])(?=[A-Z]{2})|$")


def files_in(place: Path) -> dict[str, Path]:
    """Return a file, or those of a folder or a pattern, by name. Equal names get their folders."""
    if place.is_file():
        return {place.stem: place}
    pattern = f"{glob.escape(str(place))}/**" if place.is_dir() else str(place)
    found = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207 (no hidden files)
    paths = [path for path in found if path.is_file() and path.suffix.lower() not in _NOT_PITCHES]
    if not paths:
        raise InputError(
            f"{place} has no file of pitches" if place.exists() else f"no file {place}"
        )
    stems, files = [path.stem for path in paths], dict[str, Path]()
    for path in paths:
        name = f"{path.parent.name}/{path.stem}" if len(set(stems)) < len(stems) else path.stem
        if files.setdefault(name, path) != path:
            raise InputError(f"{files[name]} and {path} have one name. {_choose(path)}")
    return files


def paired(names: Iterable[str], others: Collection[str]) -> dict[tuple[str, str], str]:
    """Return each name with its partner, and what the two have in common.

    Each side may add an ending of its own, such as "_f0". Those that make the most pairs count.
    """
    theirs: dict[str, list[tuple[str, str]]] = {}
    for other in others:
        for start, ending in _cuts(other):
            theirs.setdefault(start.casefold(), []).append((other, ending))
    ways: dict[tuple[str, str], dict[tuple[str, str], str]] = {}
    for name in names:
        for start, ending in _cuts(name):
            for other, its in theirs.get(start.casefold(), []):
                ways.setdefault((ending, its), {})[name, other] = start
    ranked = sorted(ways, key=lambda way: (-len(ways[way]), len("".join(way))))
    for rival in ranked[1:] if ranked and any(ranked[0]) else []:
        best, other_way = ways[ranked[0]], ways[rival]
        if len(other_way) == len(best) and other_way.keys() != best.keys():
            (first, second), (third, fourth) = min(best), min(other_way)
            raise InputError(
                f"{first} could go with {second}, or {third} with {fourth}. "
                "Choose the files by a pattern in quotes, such as 'labels/*_f0.csv'"
            )
    return ways[ranked[0]] if ranked else {}


def _cuts(name: str) -> list[tuple[str, str]]:
    name = unicodedata.normalize("NFC", name)
    return [(name[: at.start()], name[at.start() :]) for at in _ENDING.finditer(name) if at.start()]


def _choose(path: Path) -> str:
    return f"Choose by a pattern in quotes, such as '{path.parent / '*'}{path.suffix}'"


def read_pitches(path: Path, least_confidence: float, hints: Hints = NO_HINTS) -> Annotation:
    if path.suffix.lower() == ".mat":
        from dcrf_bench.datasets.bach10 import read_all_voices  # SciPy is slow to import

        return read_all_voices(path)
    hints = hints._replace(in_hertz="midi" not in hints.units.lower())
    return read_annotation(path, hints, least_confidence, one_voice=False)


def with_rests(frames: Frames, until: float) -> Frames:
    """Return frames with rows in the rests, if their file, as Tony's does, leaves those out."""
    seconds, steps = frames.seconds, np.diff(frames.seconds)
    if not frames.voiced.any(axis=0).all() or not len(steps):
        return frames
    step = np.quantile(steps, 0.5, method="lower")
    if seconds[0] <= LONGEST_F0_STEP and steps.max() <= REST_STEPS * step:
        return frames
    edges = np.r_[-step, seconds, max(until, seconds[-1]) + step]
    gaps = np.flatnonzero(np.diff(edges) > REST_STEPS * step)
    rests = [np.arange(edges[at] + step, edges[at + 1] - step / 2, step) for at in gaps]
    order = np.argsort(every := np.concatenate([seconds, *rests]))
    added = (0, 0), (0, len(every) - len(seconds))
    return Frames(every[order], *(np.pad(each, added)[:, order] for each in frames[1:]))


def from_zero(frames: Frames) -> Frames:
    """Repeat the first frame at the time 0, as mir_eval does for a melody."""
    if frames.seconds[0] <= 0:
        return frames
    return Frames(np.r_[0, frames.seconds], *(np.c_[each[:, :1], each] for each in frames[1:]))


def melody_at(answer: Annotation, times: np.ndarray) -> Frames:
    """Return one voice at these times. Pitch is interpolated and voicing held, as in mir_eval."""
    if answer.polyphonic:
        raise InputError(f"{answer.notes.source} has several pitches at once, so it is no melody")
    if answer.frames is None:
        midi = answer.notes.exactly_at(times)[None]
        return Frames(times, midi, midi > 0)
    seconds, (midi,), (voiced,) = frames = from_zero(with_rests(answer.frames, times[-1]))
    if seconds.shape == times.shape and np.allclose(seconds, times):
        return frames
    seconds, times = seconds.round(10), times.round(10)
    if times[-1] > seconds[-1]:
        seconds, midi, voiced = np.r_[seconds, times[-1]], np.r_[midi, 0], np.r_[voiced, False]
    held = midi[np.maximum.accumulate(np.arange(len(midi)) * (midi != 0))]
    last = np.searchsorted(seconds, times, side="right") - 1
    guess = np.interp(times, seconds, held) * (midi[last] != 0)
    return Frames(times, guess[None], voiced[last][None])


def pitches_at(answer: Annotation, times: np.ndarray) -> np.ndarray:
    """Return the pitches that sound at these times: those of the nearest row, as in mir_eval."""
    if answer.frames is None:
        notes = answer.notes
        firsts, stops = np.searchsorted(times, [notes.start_seconds, notes.end_seconds])
        midi, counts = np.zeros((1, len(times))), np.zeros(len(times), int)
        for first, stop, pitch in zip(firsts, stops, notes.unrounded, strict=True):
            if counts[first:stop].max(initial=0) == len(midi):
                midi = np.pad(midi, ((0, 1), (0, 0)))
            midi[counts[first:stop], np.arange(first, stop)] = pitch
            counts[first:stop] += 1
        return midi
    frames = with_rests(answer.frames, times[-1])
    seconds = frames.seconds
    if seconds.shape == times.shape and np.allclose(seconds, times):
        return frames.sounding
    nearest = np.searchsorted(seconds[:-1] / 2 + seconds[1:] / 2, times)
    return frames.sounding[:, nearest] * ((seconds[0] <= times) & (times <= seconds[-1]))
