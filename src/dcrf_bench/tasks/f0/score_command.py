"""`dcrf-bench score`: any tool's files against labels. It starts without torch or pandas."""

import argparse
import csv
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.common.files import not_a_formula
from dcrf_bench.common.outputs import FORCE_HELP, Output, refuse_other_formats, tell
from dcrf_bench.datasets.custom.annotations import summarise
from dcrf_bench.datasets.custom.columns import Hints
from dcrf_bench.datasets.custom.values import Annotation
from dcrf_bench.tasks.f0 import measures
from dcrf_bench.tasks.f0.answers import (
    files_in,
    from_zero,
    melody_at,
    paired,
    pitches_at,
    read_pitches,
    with_rests,
)

NOTE_STEP_SECONDS = 0.01  # of the frames on which labels that are notes meet an answer's F0
_RETRIEVAL = ["precision", "recall", "f_measure"]
COLUMNS = {
    "melody": [
        *("voicing_recall", "voicing_false_alarm"),
        *("raw_pitch_accuracy", "raw_chroma_accuracy", "overall_accuracy"),
    ],
    "pitches": _RETRIEVAL,
    "notes": [*_RETRIEVAL, *(f"{name}_with_offsets" for name in _RETRIEVAL)],
}
_HINTS = {
    "layout": "the columns of {}, such as 'skip time hz'",
    "units": "the units of {}, such as ms, midi, or 'hz every 10 ms'",
    "track": "the part to read of {}, by name or number",
}
Row = list[Any]


def main(words: list[str]) -> None:
    options = _parser().parse_args(words)
    if len(options.answers) > 2:
        raise InputError("name one folder of answers, or two to compare. Put a pattern in quotes")
    if output := options.output and Output(options.output, "score", options.force):
        refuse_other_formats(output.path)
        output.check()
    clips = _clips(options.truth, options.answers, options.output)
    truths, *answers = _read(clips, options)
    kind = options.kind or _kind(truths, answers)
    rows, scores, named = [], [], len(answers) > 1
    for folder, own in zip(options.answers, answers, strict=True):
        scores.append(np.array([_score(kind, *pair) for pair in zip(truths, own, strict=True)]))
        table = zip([*clips, "mean"], [*scores[-1], scores[-1].mean(axis=0)], strict=True)
        rows += [[*[str(folder)] * named, clip, *values] for clip, values in table]
    if named and len(clips) > 1:
        rows += ([" − ".join(map(str, options.answers)), *row] for row in _compared(*scores))
    header = [*["answers"] * named, "clip", *COLUMNS[kind]]
    if output:
        output.write(_as_csv([header, *rows]))
        rows = [row for row in rows if row[named] not in clips]
    count = f"{len(clips):,} clip{'s' * (len(clips) > 1)}"
    tell(f"{count}, scored as {kind}\n{_as_text([header, *rows])}", options.output)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("dcrf-bench score", description="Give mir_eval's measures.")
    add, places = parser.add_argument, "a file, a folder, or a pattern in quotes"
    add("answers", type=Path, nargs="+", help=f"{places}; two are compared")
    add("--truth", type=Path, required=True, help=f"the labels: {places}")
    add("-o", "--output", type=Path, help="the CSV file to write; default: print every row")
    add("--kind", choices=COLUMNS, help="default: what the files hold")
    add("--least-confidence", type=float, default=0, help="F0 under it is a rest; default: 0")
    for name, text in _HINTS.items():
        add(f"--{name}", default="", help=text.format("the answers"))
        add(f"--truth-{name}", default="", help=text.format("the labels"))
    add("--force", action="store_true", help=FORCE_HELP)
    return parser


def _note(*lines: str) -> None:
    print(*(f"{line}\n" for line in lines), sep="", end="", file=sys.stderr)


def _clips(truth: Path, answers: list[Path], output: Path | None) -> dict[str, list[Path]]:
    """Return each clip's labels and answers, and name every file that is left without a partner."""
    labels, *folders = sides = [files_in(place) for place in (truth, *answers)]
    names, partners = dict[str, str](), []
    for place, files in zip(answers, folders, strict=True):
        both_files = truth.is_file() and place.is_file()
        pairs = {(*labels, *files): truth.stem} if both_files else paired(labels, files)
        partners.append({label: files[answer] for label, answer in pairs})
        names = {label: name for (label, _), name in pairs.items()} | names
        if not both_files and (unlike := [pair for pair in pairs if pair[0] != pair[1]]):
            _note(f"Paired without their endings, as {unlike[0][1]} with {unlike[0][0]}")
    shared = (label for label in names if all(label in each for each in partners))
    whole = {names[at]: [labels[at], *(each[at] for each in partners)] for at in shared}
    used = {path for paths in whole.values() for path in paths}
    if output and output.exists() and any(map(output.samefile, used)):
        raise InputError(f"-o names {output}, which is one of the files to score")
    left = dict.fromkeys(path for side in sides for path in side.values() if path not in used)
    _note(*(f"{path} has no partner, so it is not scored" for path in left))
    if not whole:
        raise InputError(f"no file of {truth} has the name of an answer")
    return dict(sorted(whole.items()))


def _read(clips: dict[str, list[Path]], options: argparse.Namespace) -> list[list[Annotation]]:
    """Return the labels and each folder's answers, and say how they were read."""
    sides, findings = [], Findings()
    for paths, side in zip(zip(*clips.values(), strict=True), ["truth_", "", ""], strict=False):
        hints, files = Hints(*(getattr(options, side + name) for name in _HINTS)), {}
        for path in paths:
            try:
                files[path] = read_pitches(path, options.least_confidence, hints)
            except InputError as error:  # its advice is for the author of a manifest
                advice = r"(the (manifest's )?column )?annotation_(?=layout|units|track)"
                text = re.sub(advice, "--" + side.replace("_", "-"), str(error))
                findings.problems.append(text.replace("In the manifest, set", "Set"))
        _note(*summarise(files.items()), *filter(None, (f.notes.remark for f in files.values())))
        sides.append(list(files.values()))
    findings.raise_any()
    return sides


def _kind(truths: list[Annotation], answers: list[list[Annotation]]) -> str:
    if all(each.frames is None for files in (truths, *answers) for each in files):
        return "notes"
    return "pitches" if any(each.polyphonic for each in truths) else "melody"


def _score(kind: str, truth: Annotation, answer: Annotation) -> list[float]:
    name, end = answer.notes.source, max(truth.seconds, answer.seconds)
    if not truth.seconds:
        raise InputError(f"{truth.notes.source} has no labels")
    if answer.seconds > 100 * truth.seconds:
        raise InputError(f"{name} runs to {end:,.0f} s, far past its labels. Set --units to ms?")
    if answer.frames and with_rests(answer.frames, end).seconds[-1] < truth.seconds - 1:
        _note(f"{name} ends at {answer.seconds:.2f} s, and its labels at {truth.seconds:.2f} s")
    if kind == "notes":
        if of_f0 := [each.notes.source for each in (truth, answer) if each.frames]:
            raise InputError(f"{of_f0[0]} holds F0, and --kind notes needs notes")
        found = measures.notes(truth.notes, answer.notes)
    else:
        if truth.frames is None:
            times = np.arange(0, end, NOTE_STEP_SECONDS).round(6)
        else:
            frames = with_rests(truth.frames, end)
            frames = from_zero(frames) if kind == "melody" else frames
            truth, times = truth._replace(frames=frames), frames.seconds
        if kind == "melody":
            found = measures.melody(melody_at(truth, times).sounding, *melody_at(answer, times)[1:])
        else:
            found = measures.multipitch(pitches_at(truth, times), pitches_at(answer, times))
    for column in (column for column in found if np.isnan(found[column])):
        found[column] = float(column == "voicing_recall")
        _note(f"{name}: {column} has nothing to count, and is {found[column]:g} as in mir_eval")
    return [found[column] for column in COLUMNS[kind]]


def _compared(first: np.ndarray, second: np.ndarray) -> Iterator[Row]:
    """Yield each measure's paired difference, its 95% interval, and p after Holm's correction."""
    from dcrf_bench.report.intervals import holm, paired_difference

    means, lows, highs, p = zip(*map(paired_difference, (first - second).T), strict=True)
    yield from (["mean", *means], ["95% low", *lows], ["95% high", *highs], ["p", *holm(p)])


def _as_csv(rows: list[Row]) -> bytes:
    cells = ([not_a_formula(c) if isinstance(c, str) else f"{c:.10g}" for c in row] for row in rows)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(cells)
    return text.getvalue().encode(errors="backslashreplace")


def _as_text(rows: list[Row]) -> str:
    cells = [[cell if isinstance(cell, str) else f"{cell: .4f}" for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
