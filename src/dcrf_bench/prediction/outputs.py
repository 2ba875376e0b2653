"""The files that one recording's answer is written to, which are checked before any work."""

import io
import wave
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import mido
import numpy as np
import pandas as pd

from dcrf_bench.audio.playback import Tones
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.outputs import Output, head, refuse_other_formats, same_file
from dcrf_bench.prediction.following import Pitches
from dcrf_bench.prediction.sound import Sound, as_mono
from dcrf_bench.prediction.tables import note_table
from dcrf_bench.tasks.f0.grid import HOP, RATE
from dcrf_bench.tasks.f0.notes import semitones_sharp

MIDI, TEXT, PICTURES = (".mid", ".midi"), (".txt", ".tsv"), (".png", ".pdf", ".svg")
TICKS_PER_BEAT, TICKS_PER_SECOND = 480, 960  # at MIDI's usual tempo
TONE_LEVEL = 0.35  # the three partials of a tone must not clip
_STARTS = b"time,pitch_class,name,confidence", b"time,voice,", b"start,end,", b"MThd", b"0.00"


class Outputs:
    """Holds the answer's file, its picture and its audio, each of which may be None."""

    def __init__(
        self,
        sound: Sound,
        answer: str | Path | None,
        picture: str | Path | None,
        listening: str | Path | None,
        force: bool,
        in_folder: bool = False,
        ending: str | None = None,  # for an answer whose name has none, as standard output
    ) -> None:
        source = sound.source if isinstance(sound.source, Path) else None
        named = {"-o": answer, "--picture": picture, "--listen": listening}
        paths = {option: Path(path) for option, path in named.items() if path is not None}
        _check_names(paths, source)
        files = {
            option: Output(path, "predict", force, source=source, named_after_source=in_folder)
            for option, path in paths.items()
        }
        if "-o" in files:  # with no record, a file that starts as ours do gives way to its equal
            files["-o"] = replace(files["-o"], looks_ours=_starts_as_ours, only_if_equal=True)
        for file in files.values():
            file.check()
        self.answer, self.picture, self.listening = map(files.get, named)
        self._ending = ending or Path(answer or "").suffix.lower()
        self.is_midi = self._ending in MIDI
        self.needs_octaves = bool(listening) or self._ending in (*MIDI, *TEXT)

    def write(self, sound: Sound, table: pd.DataFrame, found: Pitches | None = None) -> None:
        """Write the answer and its audio. A table of pitch classes comes without `found`."""
        if self.answer and found and self.is_midi:
            notes = note_table(found, semitones_sharp(table.attrs["tuning"]))
            self.answer.write(_as_midi(notes, len(found.midi)))
        elif self.answer:
            self.answer.write(as_rows(table, self._ending))
        if self.listening and found:
            _write_listening(sound, found.midi, self.listening)


def _check_names(paths: dict[str, Path], source: Path | None) -> None:
    for option, path in paths.items():
        if source and same_file(path, source):
            raise InputError(f"{option} cannot take the place of the recording, {path}")
    for one, other in combinations(paths, 2):
        if same_file(paths[one], paths[other]):
            raise InputError(f"{one} and {other} both name {paths[one]}")
    endings = {option: path.suffix.lower() for option, path in paths.items()}
    if "-o" in paths and endings["-o"] not in (*MIDI, *TEXT):
        refuse_other_formats(paths["-o"], "the CSV, MIDI or text file")
    if endings.get("--picture") not in (None, *PICTURES):
        raise InputError(f"the picture must be a .png, .pdf or .svg file, not {paths['--picture']}")
    if endings.get("--listen") not in (None, ".wav"):
        raise InputError(f"--listen writes a .wav file, not {paths['--listen']}")


def _starts_as_ours(path: Path) -> bool:
    return head(path).startswith(_STARTS)


def as_rows(table: pd.DataFrame, ending: str, header: bool = True) -> bytes:
    """Return text or CSV, by the file's ending."""
    if ending in TEXT:
        return _as_text(table)
    names = table.columns.intersection(["time", "start", "end"])
    times = {name: table[name].map("{:.2f}".format) for name in names}
    return table.assign(**times).to_csv(index=False, header=header).encode()


def _as_text(table: pd.DataFrame) -> bytes:
    """Return the text that mir_eval reads: notes, several pitches, or a melody with 0 in a rest."""
    if "start" in table:
        rows = table[["start", "end", "hz"]].to_numpy()
    elif "voice" in table:
        rows = table.pivot(index="time", columns="voice", values="hz").reset_index().to_numpy()
    else:
        rows = table[["time", "hz"]].fillna(0).to_numpy()
    lines = ("\t".join(f"{value:.2f}" for value in row[~np.isnan(row)]) for row in rows)
    return "".join(f"{line}\n" for line in lines).encode()


def _as_midi(notes: pd.DataFrame, voices: int) -> bytes:
    file = mido.MidiFile(ticks_per_beat=TICKS_PER_BEAT)
    for voice in range(1, voices + 1):
        track, now = file.add_track(f"Voice {voice}" if voices > 1 else "Melody"), 0
        for note in (notes[notes.voice == voice] if voices > 1 else notes).itertuples():
            played = {"channel": voice - 1, "note": note.note, "velocity": note.velocity}
            for kind, seconds in (("note_on", note.start), ("note_off", note.end)):
                tick = round(seconds * TICKS_PER_SECOND)
                track.append(mido.Message(kind, time=tick - now, **played))
                now = tick
    file.save(file=(written := io.BytesIO()))
    return written.getvalue()


def _write_listening(sound: Sound, midi: np.ndarray, output: Output) -> None:
    """Write a WAV with the recording on the left, and its pitches as tones on the right."""
    peak, length = 1e-30, 0
    for block in sound.blocks(RATE):
        peak, length = max(peak, np.abs(block).max()), length + len(block)
    tones = Tones(midi, RATE, HOP)
    with output.open() as file, wave.open(file, "wb") as written:
        written.setparams((2, 2, RATE, length, "NONE", ""))
        for block in sound.blocks(RATE):
            left = 0.9 * as_mono(block.T) / peak
            right = TONE_LEVEL * tones.play(len(block)) / len(midi)
            written.writeframesraw((32_767 * np.c_[left, right]).astype("<i2").tobytes())
