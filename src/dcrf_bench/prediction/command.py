"""`dcrf-bench predict`, for one recording, for many, or for one that is still arriving."""

import argparse
import os
import signal
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from dcrf_bench.audio.reading import StandardInput, read_arriving
from dcrf_bench.common.digests import PACKAGE, digest
from dcrf_bench.common.errors import InputError, listed
from dcrf_bench.common.outputs import AUDIO_ENDINGS, checksum, tell
from dcrf_bench.prediction.choosing import Chosen
from dcrf_bench.prediction.live import USUAL_LAG
from dcrf_bench.prediction.outputs import MIDI, PICTURES, TEXT, Outputs, as_rows
from dcrf_bench.prediction.predicting import Predictor
from dcrf_bench.prediction.sound import Sound
from dcrf_bench.results.model_file import ModelFile
from dcrf_bench.tasks.f0.grid import RATE

_FILE_ENDINGS = (".csv", *MIDI, *TEXT, *PICTURES, ".wav")


def run(given: argparse.Namespace) -> None:
    output = given.output or ("-" if given.live else None)
    if not (output or given.picture or given.listen):
        raise InputError("name where the answer goes, as in -o answer.csv, or -o - to print it")
    if given.lag is not None and not given.live:
        raise InputError("--lag is for --live")
    answer = Path("/dev/stdout" if output == "-" else output) if output else None
    paths, first = (answer, given.picture, given.listen), given.audio[0]
    into_folder = output and output != "-" and (output.endswith("/") or Path(output).is_dir())
    if into_folder or len(given.audio) > 1 or (first != "-" and Path(first).is_dir()):
        if given.live or "-" in (*given.audio, output):
            raise InputError("`-` and --live are for one recording and one answer, not for folders")
        _many(given, paths)
        return
    ending = f".{given.format}" if given.format else None
    if ending and output != "-" and Path(output or "").suffix.lower() != ending:
        raise InputError(
            "--format is for a folder, as -o out/, or for -o -. A file's ending chooses its format"
        )
    audio = StandardInput() if first == "-" else Path(first)
    if answer and given.live:
        _live(given, audio, answer, ending or answer.suffix.lower())
        return
    outputs = Outputs(sound := Sound(audio), *paths, given.force, ending=ending)
    table = _predictor(given).predict(sound, outputs)
    model = table.attrs["run"] if given.study or given.model else f"the {table.attrs['run']} model"
    written = " and ".join(
        str(name) for name in ("standard output" if output == "-" else answer, *paths[1:]) if name
    )
    tell(f"Wrote {written}, with {model}. {_findings(table, given)}", *paths)


def _findings(table: pd.DataFrame, given: argparse.Namespace) -> str:
    if table.pitch_class.isna().all():
        return f"No {'singer' if given.lead == 'voice' else 'pitch'} was found, so it is blank"
    voices = table.attrs.get("voices")
    counted = f"It has {voices} voice{'s' * (voices != 1)}. " * (given.voices == "auto")
    return f"{counted}Notes are named by A4 = {table.attrs['tuning']:g} Hz"


def _live(given: argparse.Namespace, audio: Path | StandardInput, path: Path, ending: str) -> None:
    if given.notes or given.picture or given.listen or ending in MIDI:
        raise InputError("--live writes frames as CSV or text: no notes, MIDI, picture or audio")
    checked = Outputs(Sound(audio), path, None, None, given.force).answer
    assert checked
    # It cannot know beforehand that its rows will equal those of a file with no record.
    (output := replace(checked, looks_ours=lambda path: False)).check()
    predictor, lag = _predictor(given), USUAL_LAG if given.lag is None else given.lag
    with ExitStack() as opened:
        source = opened.enter_context(audio.open("rb")) if isinstance(audio, Path) else sys.stdin
        opened.enter_context(_ended_by_signals(source.fileno()))
        tables = predictor.live(read_arriving(source.fileno(), audio, RATE), lag)
        for number, table in enumerate(tables):
            if not number:  # only now, so that bad input costs no earlier answer
                file = opened.enter_context(output.open_in_place())
            file.write(as_rows(table, ending, header=not number))
            file.flush()


@contextmanager
def _ended_by_signals(descriptor: int) -> Iterator[None]:
    """Let Ctrl-C or SIGTERM end the input, so that the rows that are owed are still written."""
    ended = False

    def end(number: int, frame: object) -> None:
        nonlocal ended
        ended = True
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), descriptor)
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once

    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM):
            handlers.callback(signal.signal, number, signal.signal(number, end))
        try:
            yield
        except InputError:  # the input may have been ended within a packet
            if not ended:
                raise


def _predictor(given: argparse.Namespace) -> Predictor:
    options = given.voices, given.lead, given.notes, given.guesses, given.tuning
    return Predictor(given.study, given.model, given.source, *options)


def _many(given: argparse.Namespace, folders: tuple[Path | None, ...]) -> None:
    """Predict on each unfinished recording. A bad file is named, and does not stop the rest."""
    for folder in filter(None, folders):
        if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in _FILE_ENDINGS):
            raise InputError(f"the answers for several recordings go in a folder, not in {folder}")
    names, predictor = _output_names(list(map(Path, given.audio))), _predictor(given)
    method, failed, kept = _method(given, predictor.chosen), 0, 0
    endings = given.format or "csv", "png", "check.wav"
    for path, name in tqdm(names, unit="file", disable=None):
        answer, picture, listening = (
            folder and folder / f"{name}.{end}"
            for folder, end in zip(folders, endings, strict=True)
        )
        try:
            sound = Sound(path)
            outputs = Outputs(sound, answer, picture, listening, given.force, in_folder=True)
            files = [file for file in (outputs.answer, outputs.picture, outputs.listening) if file]
            recipe = digest(method, path.is_file() and checksum(path))
            if all(file.is_finished(recipe) for file in files):
                kept += 1
                tqdm.write(f"{path}: skipped, as its answer is finished")
                continue
            table = predictor.predict(sound, outputs)
            for file in files:
                file.mark_finished(recipe)
            tqdm.write(f"{path}: {_findings(table, given)}")
        except (InputError, OSError) as error:
            failed += 1
            cause = error if str(path) in str(error) else f"{path}: {error}"
            tqdm.write(f"dcrf-bench: {cause}", sys.stderr)
    if failed:
        raise InputError(f"{failed} of {len(names)} recordings got no answer")
    new, earlier = len(names) - kept, f", and kept {kept} from before" if kept else ""
    print(f"Wrote {new} answer{'s' * (new != 1)} to {next(filter(None, folders))}{earlier}")


def _method(given: argparse.Namespace, chosen: Chosen) -> str:
    """Digest all that decides an answer, beside its audio: the options, the model and the code."""
    places = "audio", "output", "picture", "listen", "force", "run"
    options = {name: value for name, value in vars(given).items() if name not in places}
    if isinstance(chosen.stored, ModelFile):
        weights = chosen.stored.path
    else:
        weights = chosen.stored.folder / "runs" / chosen.name / "weights.pt"
    own = [Path(model.file) for model in chosen.settings.models.values()]
    ours = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".safetensors"))
    return digest(options, [checksum(path) for path in (weights, *own, *ours) if path.is_file()])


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
