"""`dcrf-bench predict`, for one recording or for many."""

import argparse
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from dcrf_bench.common.errors import InputError, listed
from dcrf_bench.common.outputs import AUDIO_ENDINGS, tell
from dcrf_bench.prediction.outputs import MIDI, PICTURES, TEXT, Outputs
from dcrf_bench.prediction.predicting import Predictor
from dcrf_bench.prediction.sound import Sound

_FILE_ENDINGS = (".csv", *MIDI, *TEXT, *PICTURES, ".wav")


def run(given: argparse.Namespace) -> None:
    if not (given.output or given.picture or given.listen):
        raise InputError("name where the answer goes, as in -o answer.csv")
    paths = Path(given.output) if given.output else None, given.picture, given.listen
    into_folder = given.output and (given.output.endswith("/") or Path(given.output).is_dir())
    if into_folder or len(given.audio) > 1 or given.audio[0].is_dir():
        _many(given, paths)
        return
    if given.format and Path(given.output or "").suffix.lower() != f".{given.format}":
        raise InputError("--format is for a folder. The ending of -o chooses one file's format")
    sound = Sound(given.audio[0])
    outputs = Outputs(sound, *paths, given.force)
    table = _predictor(given).predict(sound, outputs)
    model = table.attrs["run"] if given.study or given.model else f"the {table.attrs['run']} model"
    tuning = f"Notes are named by A4 = {table.attrs['tuning']:g} Hz"
    written = " and ".join(str(path) for path in paths if path)
    tell(f"Wrote {written}, with {model}. {tuning}", *paths)


def _predictor(given: argparse.Namespace) -> Predictor:
    options = given.voices, given.notes, given.guesses, given.tuning
    return Predictor(given.study, given.model, given.source, *options)


def _many(given: argparse.Namespace, folders: tuple[Path | None, ...]) -> None:
    """Predict on each recording. A bad file is named, and does not stop the rest."""
    for folder in filter(None, folders):
        if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in _FILE_ENDINGS):
            raise InputError(f"the answers for several recordings go in a folder, not in {folder}")
    names, predictor, failed = _output_names(given.audio), _predictor(given), 0
    endings = given.format or "csv", "png", "check.wav"
    for path, name in tqdm(names, unit="file", disable=None):
        answer, picture, listening = (
            folder and folder / f"{name}.{end}"
            for folder, end in zip(folders, endings, strict=True)
        )
        try:
            sound = Sound(path)
            outputs = Outputs(sound, answer, picture, listening, given.force, in_folder=True)
            table = predictor.predict(sound, outputs)
            tqdm.write(f"{path}: A4 = {table.attrs['tuning']:g} Hz")
        except (InputError, OSError) as error:
            failed += 1
            cause = error if str(path) in str(error) else f"{path}: {error}"
            tqdm.write(f"dcrf-bench: {cause}", sys.stderr)
    if failed:
        raise InputError(f"{failed} of {len(names)} recordings got no answer")
    print(f"Wrote {len(names)} answer{'s' * (len(names) > 1)} to {next(filter(None, folders))}")


def _output_names(inputs: list[Path]) -> list[tuple[Path, Path]]:
    """Pair each recording with its answer's name. Its ending stays only to tell two apart."""
    found = {
        (os.path.realpath(path), name): (path, name)
        for each in inputs
        for path, name in _recordings(each)
    }

    def clashing(names: list[Path]) -> list[bool]:
        counts = Counter(str(name).casefold() for name in names)
        return [counts[str(name).casefold()] > 1 for name in names]

    paths, whole = zip(*found.values(), strict=True)
    stems = [name.with_suffix("") for name in whole]
    names = [a if clash else b for a, b, clash in zip(whole, stems, clashing(stems), strict=True)]
    if alike := [str(path) for path, clash in zip(paths, clashing(names), strict=True) if clash]:
        raise InputError(f"{' and '.join(alike)} would share an output. Name a folder above them")
    return list(zip(paths, names, strict=True))


def _recordings(given: Path) -> list[tuple[Path, Path]]:
    """Pair each recording with its path below the given folder, and say what is skipped."""
    if not given.is_dir():
        return [(given, Path(given.name))]
    recordings, skipped = [], defaultdict(list)
    for path in _files_below(given, set(given.resolve().parents)):
        if path.suffix.lower() not in AUDIO_ENDINGS.split():
            skipped[path.suffix.lower()].append(str(path))
        elif not path.name.endswith(".check.wav"):  # which `--listen` wrote
            recordings.append((path, path.relative_to(given)))
    for paths in skipped.values():
        print(f"Skipped, for want of an audio file's ending: {listed(paths)}", file=sys.stderr)
    if not recordings:
        raise InputError(f"{given} holds no audio file")
    return recordings


def _files_below(folder: Path, above: set[Path]) -> Iterator[Path]:
    """Yield the files that are not hidden. A link is followed unless it leads to a folder above."""
    above = above | {folder.resolve()}
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() in above:
            print(f"Skipped, as a link to a folder above it: {path}", file=sys.stderr)
        elif not os.access(path, os.R_OK | os.X_OK):
            print(f"Skipped, as a folder that may not be read: {path}", file=sys.stderr)
        else:
            yield from _files_below(path, above)
