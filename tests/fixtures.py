"""Tiny synthetic recordings whose labels are known."""

from pathlib import Path

import numpy as np
import scipy.io
import soundfile

BACH10_SONGS = (
    "01-AchGottundHerr",
    "02-AchLiebenChristen",
    "03-ChristederdubistTagundLicht",
    "04-ChristeDuBeistand",
    "05-DieNacht",
    "06-DieSonne",
    "07-HerrGott",
    "08-FuerDeinenThron",
    "09-Jesus",
    "10-NunBitten",
)
LOWEST_PITCH = {"violin": 67, "clarinet": 60, "saxphone": 55, "bassoon": 48}


def harmonic_tones(notes, seconds, rate):
    """Audio for notes given as (start in seconds, end in seconds, fractional MIDI pitch)."""
    time = np.arange(round(seconds * rate)) / rate
    audio = np.zeros_like(time)
    for start, end, pitch in notes:
        envelope = np.clip(np.minimum(time - start, end - time) / 0.01, 0, 1)
        phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * time
        audio += envelope * sum(0.3 / k**2 * np.sin(k * phase) for k in (1, 2, 3))
    return audio


def cell_array(items):
    """A MATLAB column of cells."""
    cells = np.empty((len(items), 1), dtype=object)
    for row, item in enumerate(items):
        cells[row, 0] = item
    return cells


def write_bach10(
    root: Path, songs: int = 5, seconds: float = 2.0, seed: int = 0, rate: int = 16_000
) -> Path:
    """Write random melodies of half-second notes in Bach10's layout, and return `root`."""
    random = np.random.default_rng(seed)
    frames = int((seconds - 0.046) / 0.01) + 1
    for song in BACH10_SONGS[:songs]:
        folder = root / song
        folder.mkdir(parents=True, exist_ok=True)
        f0s, voices = np.zeros((4, frames)), []
        for row, (instrument, lowest) in enumerate(LOWEST_PITCH.items()):
            cells, notes = [], []
            for first in range(5, frames - 5, 50):
                span = np.arange(first, min(first + 46, frames))
                pitch = lowest + random.integers(12) + 0.1
                f0s[row, span] = pitch
                cells.append(np.array([span + 1, f0s[row, span]]))
                notes.append((0.018 + span[0] * 0.01, 0.028 + span[-1] * 0.01, pitch))
            voices.append(cell_array(cells))
            audio = harmonic_tones(notes, seconds, rate)
            soundfile.write(folder / f"{song}-{instrument}.wav", audio, rate)
        scipy.io.savemat(folder / f"{song}-GTF0s.mat", {"GTF0s": f0s})
        scipy.io.savemat(folder / f"{song}-GTNotes.mat", {"GTNotes": cell_array(voices)})
    return root
