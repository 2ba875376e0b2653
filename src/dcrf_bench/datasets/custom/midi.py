"""Reads the notes of one voice of a MIDI file."""

import io
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.custom.values import Annotation, choose_part
from dcrf_bench.datasets.labels import MOST_OVERLAP, Notes, from_notes
from dcrf_bench.datasets.tables import read_bytes
from dcrf_bench.patches.safe_mido import mido

DRUMS = 9  # the channel, counted from 0


class KeyEvent(NamedTuple):
    seconds: float
    pressed: bool
    pitch: int
    track: int
    channel: int


def read_midi(path: Path, wanted: str, one_voice: bool = True) -> Annotation:
    """Return the notes of the `wanted` part, which is one channel of one track, or of all parts."""
    file = _open(path)
    events, end = _key_events(file)
    pitched = [event for event in events if event.channel != DRUMS]
    parts = sorted({(event.track, event.channel) for event in pitched if event.pressed})
    if not parts and one_voice:
        drums = " but on channel 10, which is for drums" if len(pitched) < len(events) else ""
        raise InputError(f"{path} has no note{drums}")
    how = "MIDI notes" if len(pitched) == len(events) else "MIDI notes without the drums"
    notes = _notes(path, pitched, end)
    if len(parts) <= 1 or not (wanted or one_voice):
        return Annotation(notes, how)
    if not wanted and notes.overlap <= MOST_OVERLAP:
        return Annotation(notes, f"{how}, with {len(parts)} parts as one voice")
    names = (file.tracks[track].name.encode(file.charset) for track, _ in parts)
    place = choose_part(
        path, [each.decode(errors="replace").strip("\0 ") for each in names], wanted
    )
    own = [event for event in pitched if (event.track, event.channel) == parts[place]]
    return Annotation(_notes(path, own, end), f"{how}, part {place + 1} of {len(parts)}")


def _open(path: Path) -> mido.MidiFile:
    data = read_bytes(path)
    try:  # RIFF may wrap the file, and `clip` allows a volume over 127
        file = mido.MidiFile(file=io.BytesIO(data[max(0, data.find(b"MThd")) :]), clip=True)
        if file.ticks_per_beat <= 0 and not file.ticks_per_beat % 256:
            raise ValueError("its header gives a tick no length, so its notes have no times")
        if file.type == 2 and len(file.tracks) > 1:
            raise ValueError("its tracks are separate pieces (type 2). Save it as type 0 or 1")
    except (EOFError, OSError, LookupError, ValueError) as error:
        cause = str(error) or "it is cut short"
        raise InputError(f"cannot read {path} as MIDI: {cause}") from error
    return file


def _key_events(file: mido.MidiFile) -> tuple[list[KeyEvent], float]:
    """Return the presses and releases in order, and the time at which the file ends.

    mido's own clock forgets each message's track, and does not know SMPTE timing.
    """
    messages = [
        (tick, number, message)
        for number, track in enumerate(file.tracks)
        for tick, message in zip(accumulate(each.time for each in track), track, strict=True)
    ]
    events, now, last_tick, tempo = [], 0.0, 0, 500_000
    for tick, track, message in sorted(messages, key=lambda each: each[0]):
        now, last_tick = now + (tick - last_tick) * _tick_seconds(file.ticks_per_beat, tempo), tick
        if message.type == "set_tempo":
            tempo = message.tempo
        elif message.type in ("note_on", "note_off"):
            pressed = message.type == "note_on" and message.velocity > 0
            events.append(KeyEvent(now, pressed, message.note, track, message.channel))
    return events, now


def _tick_seconds(division: int, tempo: int) -> float:
    if division > 0:
        return tempo * 1e-6 / division
    frames = -(division >> 8)  # SMPTE: frames a second, and ticks a frame
    return 1 / ((30_000 / 1001 if frames == 29 else frames) * (division & 0xFF))


def _notes(path: Path, events: list[KeyEvent], end: float) -> Notes:
    """Pair each press of a key with its release. One that has none ends at the next note."""
    notes = []
    held: dict[tuple[int, int], list[float]] = {}
    idle = set()  # releases of keys that were up
    for seconds, pressed, pitch, _, channel in events:
        starts = held.setdefault((channel, pitch), [])
        if pressed:
            starts.append(seconds)
        elif starts:
            notes.append((starts.pop(0), seconds, pitch, channel))
        else:
            idle.add((seconds, pitch, channel))
    onsets = [event.seconds for event in events if event.pressed]
    # A key that is left down has lost a release, so its pairs may all be one out of step.
    for channel, pitch in (key for key, starts in held.items() if starts):
        notes = [note for note in notes if note[2:] != (pitch, channel)]
        own = [event for event in events if (event.channel, event.pitch) == (channel, pitch)]
        presses = [event.seconds for event in own if event.pressed]
        releases = [event.seconds for event in own if not event.pressed]
        for start in presses:
            release = _after(releases, start, np.inf)
            if release <= _after(presses, start, end):
                notes.append((start, release, pitch, channel))
            elif (start, pitch, channel) not in idle:  # else it has no length: off, and then on
                notes.append((start, _after(onsets, start, end), pitch, channel))
    columns = np.reshape(notes, (-1, 4)).T
    return from_notes(columns[0], columns[1], columns[2], str(path))


def _after(times: list[float], time: float, default: float) -> float:
    place = bisect_right(times, time)
    return times[place] if place < len(times) else default
