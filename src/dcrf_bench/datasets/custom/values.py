"""Turns the cells of known columns into labels."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dcrf_bench.common.errors import InputError, listed, refuse_rows
from dcrf_bench.datasets.custom.columns import (
    FLAGS,
    HIGHEST_HZ,
    LONGEST_F0_STEP,
    LOWEST_HZ,
    MISSING,
    NOTE_NAME,
    Reading,
    parse_units,
)
from dcrf_bench.datasets.labels import (
    MOST_OVERLAP,
    NO_NOTES,
    Frames,
    Notes,
    from_f0,
    from_notes,
    hz_to_midi,
    midi_to_hz,
)

MOST_STRAYS = 0.01  # the share of F0 rows that a tracker may leave under LOWEST_HZ
C7 = 96  # as MIDI few parts go above it, and as hertz few stay below
_REST = re.compile(r"0|n|r|rest|sil|silence|pau|sp", re.IGNORECASE)


class Annotation(NamedTuple):
    notes: Notes
    how: str  # says how the file was read
    unsure_share: float | None = None  # of the rows, which a low confidence made rests
    frames: Frames | None = None  # F0 that is read for scoring stands here, and not in `notes`
    is_f0: bool = False  # `notes` are the rows of F0, and no notes that were played

    @property
    def seconds(self) -> float:
        return (self.frames.seconds if self.frames else self.notes.end_seconds).max(initial=0)

    @property
    def polyphonic(self) -> bool:
        return len(self.frames.midi) > 1 if self.frames else self.notes.overlap > MOST_OVERLAP


def choose_part(path: Path, names: Sequence[str], wanted: str) -> int:
    """Return the place of the track, sheet or annotation that `wanted` names, or numbers from 1."""
    if len(names) == 1:
        return 0
    wanted = wanted.removesuffix(".0")  # as pandas saves a column with gaps
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    named = [place for place, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if wanted and len(named) == 1:
        return named[0]
    choices = (f"{n} ({name})" if name else str(n) for n, name in enumerate(names, start=1))
    raise InputError(
        f"{path} has {len(names)} parts{f', and {wanted!r} is not one of them' if wanted else ''}. "
        f"In the manifest, set the column annotation_track to one of: {', '.join(choices)}"
    )


def annotation_of(
    reading: Reading, units: str, least_confidence: float, one_voice: bool
) -> Annotation:
    """Return a reading's labels, or refuse the rows that make no sense in it."""
    path = reading.table.path
    time_unit, unit, *_ = parse_units(path, units)
    own_units = dict(reading.columns)
    is_f0, unit = own_units.keys().isdisjoint({"end", "duration"}), unit or own_units["pitch"]
    lines, values, named = _numbers(reading, is_f0, unit)
    times = own_units.keys() & {"start", "end", "duration"}
    in_ms = [role for role in times if (time_unit or own_units[role]) == "ms"]
    values |= {role: values[role] / 1000 for role in in_ms}
    start, pitch = values["start"], values["pitch"]
    end = values.get("end", start + values.get("duration", 0))
    rest = (pitch <= 0) & is_f0  # Tony writes a negative frequency where it hears no voice
    confidence = values.get("voicing", values.get("confidence"))
    unsure = None
    if confidence is not None:
        if reading.guessed and (confidence.max() > 1 or _median_step(start) > LONGEST_F0_STEP):
            raise InputError(f"{path}: expected close rows, and confidences from 0 to 1")
        if "voicing" in values and not one_voice:
            least_confidence = least_confidence or 0.5
        percent = 100 if confidence.max() > 2 else 1
        low = ~rest & (confidence / percent < least_confidence)
        rest, unsure = rest | low, float(low.mean())
    unit = "midi" if named else unit or _likely_unit(pitch[~rest], reading.guessed, is_f0)
    size = np.abs(pitch)
    midi = size if unit == "midi" else hz_to_midi(size.clip(min=1e-9)) * (size > 0)
    lowest, highest = (1, 127) if unit == "midi" else (LOWEST_HZ, HIGHEST_HZ)
    expected = f"a frequency from {LOWEST_HZ} to {HIGHEST_HZ:,} Hz"
    if unit == "midi":
        expected = "a MIDI number. If the column is in hertz, set annotation_units to hz"
    # A guess has a higher floor, or it would take whole seconds for very low notes.
    bad = ~rest & ((pitch < (LOWEST_HZ if reading.guessed else lowest)) | (pitch > highest))
    remark, strays = "", lines[bad & (pitch < lowest)]
    if is_f0 and unit == "hz" and 0 < len(strays) <= MOST_STRAYS * np.sum(~rest):
        bad, rest = bad & (pitch > highest), rest | (midi <= 0)
        remark = (
            f"{path} has a frequency under {LOWEST_HZ} Hz in line {listed(map(str, strays))}. "
            "It is read as written, or under 8.2 Hz as a rest"
        )
    problems = [f"line {lines[n]}: {pitch[n]:g} is not {expected}" for n in np.flatnonzero(bad)]
    problems += [f"line {n}: the note ends before it starts" for n in lines[end < start]]
    refuse_rows(path, problems)
    notes, frames = replace(NO_NOTES, source=str(path)), None
    if not is_f0:
        notes = from_notes(start, end, midi, str(path))
    elif one_voice:
        notes = _from_points(path, lines, start, np.where(rest, 0, midi))
    else:
        frames = _frames(path, start, midi, ~rest)
    how = f"{'F0' if is_f0 else 'notes'} ({reading.source or reading.layout}) in "
    how += f"{'milliseconds' if in_ms else 'seconds'} and "
    how += "note names" if named else "MIDI numbers" if unit == "midi" else "hertz"
    if unsure is not None:
        how += f"; a confidence under {least_confidence:g} is a rest"
    if unsure is not None and not (one_voice or least_confidence):
        how, unsure = (
            f"{how.partition(';')[0]}; its confidence counts only with a least confidence",
            None,
        )
    return Annotation(replace(notes, remark=remark), how, unsure, frames, is_f0)


def _numbers(
    reading: Reading, is_f0: bool, unit: str
) -> tuple[np.ndarray, dict[str, np.ndarray], bool]:
    """Return the line numbers, the columns by role, and whether the pitches were names."""
    roles = [column.role for column in reading.columns]
    if (numbers := reading.numbers) is not None:
        return numbers[:, 0].astype(int), dict(zip(roles, numbers.T[1:], strict=True)), False
    rows, named = {}, False
    for line, cells in reading.table.rows.items():
        row = dict(zip(roles, cells, strict=True))
        pitch = row["pitch"]
        if NOTE_NAME.fullmatch(pitch) and unit != "hz":
            from dcrf_bench.patches.safe_librosa import librosa  # it is slow to import

            row["pitch"], named = str(librosa.note_to_midi(pitch)), True
        elif is_f0 and MISSING.fullmatch(pitch):
            row["pitch"] = "0"
        elif not is_f0 and _REST.fullmatch(pitch) and not (reading.guessed and pitch == "0"):
            continue
        for role in row.keys() & {"voicing", "confidence"}:
            cell = row[role]
            row[role] = "1" if MISSING.fullmatch(cell) else FLAGS.get(cell.lower(), cell)
        rows[line] = list(row.values())
    columns = map(np.array, replace(reading.table, rows=rows).numbers())
    return np.array(list(rows)), dict(zip(roles, columns, strict=True)), named


def _likely_unit(pitches: np.ndarray, guessed: bool, is_f0: bool) -> str:
    """Return "midi" or "hz" for pitches whose column does not say."""
    if guessed:
        # Hertz is the rule, and a bass line may be typed in whole ones: 55, 62, 65.
        semitones = midi_to_hz(np.rint(hz_to_midi(pitches.clip(min=1))))
        low = not is_f0 and (pitches <= C7).all() and (np.rint(semitones) != pitches).any()
    else:  # most, so that one slip of the finger cannot turn MIDI numbers into hertz
        low = 2 * (pitches <= 127).sum() > len(pitches)
    return "midi" if low and (pitches % 1 == 0).all() else "hz"


def _median_step(seconds: np.ndarray) -> float:
    return float(np.median(np.diff(np.sort(seconds)))) if len(seconds) > 1 else 0


def _from_points(path: Path, lines: np.ndarray, seconds: np.ndarray, midi: np.ndarray) -> Notes:
    """Make labels from rows of F0 in any order. A row may be repeated, but not contradicted."""
    order = np.argsort(seconds, kind="stable")
    lines, seconds, midi = lines[order], seconds[order], midi[order]
    new = np.diff(seconds, prepend=-np.inf) > 0
    twice = lines[~new & (np.diff(midi, prepend=0) != 0)]
    refuse_rows(path, [f"line {line}: another row has this time too" for line in twice])
    # Times in milliseconds are left for the comparison with the audio to name.
    if LONGEST_F0_STEP < _median_step(seconds[new]) < 2:
        raise _too_far_apart(path)
    return from_f0(seconds[new], midi[new], str(path))


def _frames(path: Path, seconds: np.ndarray, midi: np.ndarray, voiced: np.ndarray) -> Frames:
    """Make frames from rows of F0 in any order. Rows of one time are voices, or mere repeats."""
    order = np.lexsort((~voiced, seconds))
    times, firsts, frame = np.unique(seconds[order], return_index=True, return_inverse=True)
    if _median_step(times) > LONGEST_F0_STEP:
        raise _too_far_apart(path, ". If its times are milliseconds, set annotation_units to ms")
    voice = np.arange(len(order)) - firsts[frame]
    pitches, sounds = np.zeros((2, voice.max() + 1, len(times)))
    pitches[voice, frame], sounds[voice, frame] = midi[order], voiced[order]
    voices = None if ((pitches != pitches[0]) & (sounds > 0)).any() else 1
    return Frames(times, pitches[:voices], sounds[:voices] > 0)


def _too_far_apart(path: Path, advice: str = "") -> InputError:
    fault = "its rows are too far apart to be F0 values. Notes need an end or a duration"
    return InputError(f"{path}: {fault}{advice}")
