"""The music that a report plays: seven seconds of our own, which are in no dataset."""

from collections.abc import Mapping

import numpy as np

from dcrf_bench.audio.synthesis.instruments import Instrument
from dcrf_bench.audio.synthesis.performance import conduct, perform
from dcrf_bench.audio.synthesis.scores import VOICES, Score, Voice, WrittenNote
from dcrf_bench.audio.synthesis.synthesiser import synthesise
from dcrf_bench.datasets.labels import from_notes
from dcrf_bench.datasets.tracks import Recording

# A chorale in G major. Each row has the MIDI pitches of one beat; a pair is two quavers.
_BEATS: tuple[tuple[int | tuple[int, int], ...], ...] = (
    (67, 62, 59, 55),
    (69, 62, 57, 54),
    ((71, 72), 62, 59, 55),
    (74, 66, 57, 50),
    (76, 67, 60, 48),
    (74, 67, 62, 47),
    (72, 64, 60, 45),
    ((71, 69), (67, 66), (62, 60), 50),
    (67, 62, 59, 43),
)
_FERMATA_ENDS = (4, 9)  # in beats


def play_phrase(players: Mapping[Voice, Instrument], sample_rate: int) -> list[Recording]:
    """Return a track for each of these voices, at RMS 1. They are the same every time."""
    parts = {voice: _part(voice) for voice in VOICES}
    score = Score(parts, [note for note in parts["S"] if note.end_beats in _FERMATA_ENDS])
    tempo, tracks = conduct(score, np.random.default_rng(0)), []
    for voice, instrument in players.items():
        name, random = f"{voice}_{instrument.name}", np.random.default_rng(ord(voice))
        played = perform(parts[voice], score.fermatas, tempo, random)
        audio = synthesise(played, instrument, tempo.recording_seconds, sample_rate, random)
        starts, ends, pitches, cents, _ = np.array(played).T
        notes = from_notes(starts, ends, pitches + cents / 100, name)
        tracks.append(Recording(name, voice, name, audio / audio.std(), sample_rate, notes))
    return tracks


def _part(voice: Voice) -> list[WrittenNote]:
    notes = []
    for beat, chord in enumerate(_BEATS):
        pitches = np.atleast_1d(chord[VOICES.index(voice)]).tolist()
        edges = np.linspace(beat, beat + 1, len(pitches) + 1).tolist()
        notes += list(map(WrittenNote, edges, edges[1:], pitches))
    return notes
