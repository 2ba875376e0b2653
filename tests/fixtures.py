"""Tiny synthetic recordings whose labels are known."""

import itertools
from pathlib import Path

import numpy as np
import scipy.io
import soundfile

from dcrf_bench.datasets.tracks import loader_of
from dcrf_bench.tasks.louder_voice.features import analyse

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
    for number, song in enumerate(BACH10_SONGS[:songs]):
        folder = root / song
        folder.mkdir(parents=True, exist_ok=True)
        f0s, voices = np.zeros((4, frames)), []
        for row, (instrument, lowest) in enumerate(LOWEST_PITCH.items()):
            cells, notes = [], []
            for first in range(5, frames - 5, 50):
                span = np.arange(first, min(first + 46, frames))
                pitch = lowest + random.integers(12) + 0.1
                if seconds < 1:  # songs of a note or two would be copies of each other by chance
                    pitch = lowest + (number + first // 10) % 12 + 0.15 * (row - 1)
                f0s[row, span] = pitch
                cells.append(np.array([span + 1, f0s[row, span]]))
                notes.append((0.018 + span[0] * 0.01, 0.028 + span[-1] * 0.01, pitch))
            voices.append(cell_array(cells))
            audio = harmonic_tones(notes, seconds, rate)
            soundfile.write(folder / f"{song}-{instrument}.wav", audio, rate)
        scipy.io.savemat(folder / f"{song}-GTF0s.mat", {"GTF0s": f0s})
        scipy.io.savemat(folder / f"{song}-GTNotes.mat", {"GTNotes": cell_array(voices)})
    return root


CHORALEBRICKS_SONGS = (
    "Anonymous_AusMeinesHerzensGrunde",
    "Bach_IchStehAnDeinerKrippe",
    "Drese_JesuGehVoran",
    "Jan_DuGrosserSchmerzensmann",
    "Vulpius_ChristusDerIstMeinLeben",
)
# Each track's instrument and first pitch. It plays that, a rest, and then a tone higher.
CHORALEBRICKS_TRACKS = {
    "01_fl": ("Flute", 81),
    "01_tp": ("Trumpet", 69),
    "02_eh": ("English horn", 64),
    "04_bar": ("Baritone", 48),
}


def write_choralebricks(root: Path, release: str = "1.1.0", step: int = 0) -> Path:
    """Write one-second tracks in the layout of release 1.0.1 or 1.1.0. Returns the top folder.

    Each song is `step` semitones under the one before, so by default all are copies of the first.
    """
    top, old = root / "01_AudioAndAnnotations", release.startswith("1.0")
    listed = [
        f"song_id;{'voice' if old else 'part'};instrument;path_audio;path_f0;path_notes;"
        "date;performer;room;microphone;comments"
    ]
    for number, song in enumerate(CHORALEBRICKS_SONGS):
        for part in ("tracks", "tracks_normalized", "annotations"):
            (top / song / part).mkdir(parents=True)
        for name, (instrument, first) in CHORALEBRICKS_TRACKS.items():
            pitch = first - step * number
            notes = [(0.11, 0.41, pitch), (0.51, 0.91, pitch + 2)]
            audio = harmonic_tones(notes, 1.0, 44_100)
            soundfile.write(top / song / "tracks_normalized" / f"{name}.wav", audio, 44_100)
            _write_annotations(top / song / "annotations" / name, notes, old)
            voice = int(name[:2])
            who = f"{voice};{name[3:]}" if old else f"{'SATB'[voice - 1]};{instrument}"
            files = f"{name}.wav;{name}_f0_filled.csv;{name}_notes.csv"
            listed.append(f"{song};{who};{files};2023-05-04;P1;Übungsraum;;")
        for stray in ("tracks/01_tp.wav", "tracks_normalized/03_eh.wav", "annotations/chords.csv"):
            (top / song / stray).write_bytes(b"stray")
    _write_lines(top / "metadata_tracks.csv", listed)
    if not old:
        _write_lines(top / "VERSION", [release])
    return top


def _write_annotations(stem, notes, old):
    def hz(pitch):
        return 442 * 2 ** ((pitch - 69) / 12)

    if old:
        lines = ["TIME,VALUE,DURATION,LEVEL,LABEL"]
        lines += [f"{start:.9f},{hz(p):.3f},{end - start:.9f},0.8," for start, end, p in notes]
    else:
        lines = [
            "start_sec;end_sec;dur_sec;pitch;pitch_name;pitch_written;pitch_written_name;"
            "pitch_dev_cents;midi_velocity"
        ]
        lines += [f"{a:.3f};{b:.3f};{b - a:.3f};{p};X;{p - 12};X;;102" for a, b, p in notes]
    _write_lines(Path(f"{stem}_notes.csv"), lines)

    separator = "," if old else ";"
    lines = [f"t{separator}f0"]
    for time in np.arange(0, 44_100, 256) / 44_100:
        f0 = sum(hz(pitch) for start, end, pitch in notes if start <= time < end)
        lines.append(f"{time}{separator}{f0:.3f}")
    _write_lines(Path(f"{stem}_f0_filled.csv"), lines)


def _write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def magnitudes(song):
    """(tracks, frames, bins) of a song's features."""
    return np.hypot(song.cqt[:, 0], song.cqt[:, 1])


def best_label_shift(song, track):
    """The (frames, bins) by which a track's labels must move to lie on the most energy."""
    reach = 4
    power = np.pad(magnitudes(song)[track] ** 2, ((reach, reach), (reach, 36)))
    frames = np.flatnonzero(song.pitches[track] >= 0)
    bins = 3 * (song.pitches[track, frames] - 24)

    def energy(shift):
        rows, columns = frames + reach + shift[0], bins + reach + shift[1]
        return power[rows, columns].sum() + power[rows, columns + 36].sum()

    return max(itertools.product(range(-reach, reach + 1), repeat=2), key=energy)


def compute_song(dataset, song_id, features):
    recordings = loader_of(dataset).read_song(dataset, song_id, features.sample_rate)
    return analyse(song_id, recordings, features)
