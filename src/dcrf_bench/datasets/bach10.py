"""Bach10: ten chorales, each part recorded alone on violin, clarinet, saxophone or bassoon."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.io

from dcrf_bench.audio.synthesis.scores import VOICES
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.custom.values import Annotation
from dcrf_bench.datasets.labels import NO_NOTES, Frames, Notes, from_f0, from_notes
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.stems import Stem
from dcrf_bench.datasets.tables import read_bytes
from dcrf_bench.datasets.tracks import Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = (
    "Bach10: Z. Duan, B. Pardo and C. Zhang, “Multiple Fundamental Frequency Estimation by "
    "Modeling Spectral Peaks and Non-Peak Regions”, IEEE TASLP 18(8), 2010. "
    "Available from its makers, on their terms; not redistributed here."
)

_INSTRUMENTS = ("violin", "clarinet", "saxophone", "bassoon")
_IN_FILES = ("violin", "clarinet", "saxphone", "bassoon")  # as the makers spell them
_SAME_TUNE = {"08": "07"}
_FIRST_FRAME_SECONDS = 0.023
_HOP_SECONDS = 0.01


def release(dataset: DatasetSettings) -> str:
    """Return the sample rate, which is all that copies differ in."""
    stem = _stems(_song_folders(dataset)[0], dataset)[0]
    return f"{stem.read().sample_rate / 1000:g} kHz"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    songs = []
    for folder in _song_folders(dataset):
        tune = _SAME_TUNE.get(folder.name[:2], folder.name[:2])
        songs.append(Song(folder.name, tune, [stem.entry() for stem in _stems(folder, dataset)]))
    return songs


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    return [stem.read() for stem in _stems(root_of(dataset) / song_id, dataset)]


def _song_folders(dataset: DatasetSettings) -> list[Path]:
    root = root_of(dataset)
    folders = sorted(path for path in root.glob("[0-9][0-9]-*") if path.is_dir())
    if not folders:
        raise InputError(f"{root} is not Bach10: it has no folder such as 01-AchGottundHerr")
    return folders


def _stems(folder: Path, dataset: DatasetSettings) -> list[Stem]:
    start = folder / folder.name
    of_notes, written = Path(f"{start}-GTNotes.mat"), list[Notes | None]([None] * len(VOICES))
    if dataset.labels == "hertz" and of_notes.exists():
        written = [*_read_notes(of_notes)]
    if dataset.labels == "notes":
        parts = _read_notes(of_notes)
    else:
        seconds, pitches, _ = _read_frames(path := Path(f"{start}-GTF0s.mat"))
        parts = [from_f0(seconds, row, str(path)) for row in pitches]
    return [
        Stem(name, voice, name, Path(f"{start}-{file}.wav"), notes, dataset.labels, None, played)
        for name, file, voice, notes, played in zip(
            _INSTRUMENTS, _IN_FILES, VOICES, parts, written, strict=True
        )
    ]


def _read_variable(path: Path, name: str) -> np.ndarray:
    file = io.BytesIO(read_bytes(path))
    try:
        variables = scipy.io.loadmat(file)
    except Exception as error:  # SciPy has seven kinds of error for a damaged file
        raise InputError(f"cannot read {path} as a MATLAB file: {error}") from error
    if name not in variables:
        raise InputError(f"{path} has no variable {name}")
    return variables[name]


def _seconds(frames_from_zero: np.ndarray) -> np.ndarray:
    return _FIRST_FRAME_SECONDS + frames_from_zero * _HOP_SECONDS


def read_all_voices(path: Path) -> Annotation:
    """Return the notes or the F0 of all four voices, by the file's name."""
    if "GTNotes" in path.name:
        spans = np.hstack(
            [[v.start_seconds, v.end_seconds, v.unrounded] for v in _read_notes(path)]
        )
        return Annotation(from_notes(spans[0], spans[1], spans[2], str(path)), "Bach10's notes")
    return Annotation(replace(NO_NOTES, source=str(path)), "Bach10's F0", None, _read_frames(path))


def _read_frames(path: Path) -> Frames:
    pitches = _read_variable(path, "GTF0s")
    if pitches.ndim != 2 or len(pitches) != len(VOICES) or pitches.dtype.kind not in "fiu":
        raise InputError(f"{path}: expected GTF0s to be 4 × frames numbers, not {pitches.shape}")
    return Frames(_seconds(np.arange(pitches.shape[1])), pitches, pitches > 0)


def _read_notes(path: Path) -> list[Notes]:
    cells = _read_variable(path, "GTNotes")
    if cells.dtype != object or cells.size != len(VOICES):
        raise InputError(f"{path}: expected GTNotes to be 4 cells, one a voice, not {cells.shape}")
    parts = []
    for cell in cells.ravel():
        notes = list(cell.ravel())
        if not all(note.ndim == 2 and len(note) == 2 and note.size for note in notes):
            raise InputError(f"{path}: expected each note to be 2 × n, frames above pitches")
        # MATLAB counts frames from 1, and a frame reaches half a hop to each side.
        starts = _seconds(np.array([note[0, 0] for note in notes]) - 1.5)
        ends = _seconds(np.array([note[0, -1] for note in notes]) - 0.5)
        parts.append(from_notes(starts, ends, [np.median(note[1]) for note in notes], str(path)))
    return parts
