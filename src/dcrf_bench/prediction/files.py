"""The files that one recording's answer is written to. They are checked before any work."""

import struct
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.outputs import Output, head, refuse_other_formats, same_file
from dcrf_bench.prediction.following import Followed
from dcrf_bench.prediction.formats import as_csv, as_midi, as_text
from dcrf_bench.prediction.listening import write_listening
from dcrf_bench.prediction.sound import Sound
from dcrf_bench.prediction.tables import note_table
from dcrf_bench.prediction.tuning import semitones_sharp

MIDI, TEXT = (".mid", ".midi"), (".txt", ".tsv")
# What the first release's pictures hold, which have no record: their maker, size and contents.
_MARKS = {
    ".png": (b"Software\0Matplotlib", b"IHDR" + struct.pack(">II", 1300, 845)),
    ".pdf": (b"/Producer (Matplotlib", b"[ 0 0 720 468 ]", b"/CIDFontType2", b"/Subtype /Image"),
    ".svg": (b'width="720pt" height="468pt" viewBox', b"<!-- Pitch class -->", b"<!-- Confidence"),
}
_LARGEST_BYTES = 50_000_000


class Outputs(NamedTuple):
    answer: Output | None
    picture: Output | None
    listening: Output | None

    @classmethod
    def checked(
        cls,
        recording: object,
        answer: str | Path | None,
        picture: str | Path | None,
        listening: str | Path | None,
        force: bool,
        in_folder: bool = False,
    ) -> Self:
        named = {"-o": answer, "--picture": picture, "--listen": listening}
        paths = {option: Path(path) for option, path in named.items() if path is not None}
        for option, path in paths.items():
            if isinstance(recording, Path) and same_file(path, recording):
                raise InputError(f"{option} cannot take the place of the recording, {path}")
        for one, other in combinations(paths, 2):
            if same_file(paths[one], paths[other]):
                raise InputError(f"{one} and {other} both name {paths[one]}")
        source = recording if isinstance(recording, Path) else None
        made = {
            option: replace(make(paths[option], force), source=source, named_after_source=in_folder)
            for option, make in zip(named, (_answer, _picture, _listening), strict=True)
            if option in paths
        }
        outputs = cls(*map(made.get, named))
        for output in filter(None, outputs):
            output.check()
        return outputs

    @property
    def needs_octaves(self) -> bool:
        return bool(self.listening or (self.answer and ending(self.answer) in (*MIDI, *TEXT)))

    def write(self, sound: Sound, found: Followed, table: pd.DataFrame) -> None:
        sharp = semitones_sharp(table.attrs["tuning"])
        if self.answer and ending(self.answer) in MIDI:
            self.answer.write(as_midi(note_table(found, sharp), len(found.midi)))
        elif self.answer:
            self.answer.write((as_text if ending(self.answer) in TEXT else as_csv)(table))
        if self.picture:
            from dcrf_bench.prediction.voices_picture import draw_voices

            title = f"{sound.name} (A4 = {table.attrs['tuning']:g} Hz)"
            self.picture.write(
                draw_voices(sound, found.midi, sharp, title, ending(self.picture)[1:])
            )
        if self.listening:
            with self.listening.open() as file:
                write_listening(sound, found.midi, file)


def ending(output: Output) -> str:
    return output.path.suffix.lower()


def _answer(path: Path, force: bool) -> Output:
    """With no record, a file that begins as ours do is replaced, but only by its equal."""
    if path.suffix.lower() in MIDI:
        starts: tuple[bytes, ...] = (b"MThd",)
    elif path.suffix.lower() in TEXT:
        starts = (b"0.00",)
    else:
        refuse_other_formats(path, "the CSV, MIDI or text file")
        starts = (b"time,pitch_class,name,confidence", b"time,voice,pitch_class,", b"start,end,")
    return Output(path, "predict", force, lambda old: head(old).startswith(starts), True)


def _picture(path: Path, force: bool) -> Output:
    if not (marks := _MARKS.get(path.suffix.lower())):
        raise InputError(f"the picture must be a .png, .pdf or .svg file, not {path}")

    def looks_ours(old: Path) -> bool:
        content = head(old, _LARGEST_BYTES)
        return all(mark in content for mark in marks)

    return Output(path, "predict", force, looks_ours)


def _listening(path: Path, force: bool) -> Output:
    if path.suffix.lower() != ".wav":
        raise InputError(f"--listen writes a .wav file, not {path}")
    return Output(path, "predict", force)
