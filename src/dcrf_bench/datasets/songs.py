"""MIR-1K, with rendered singers, soloists and bands beside it, and more recorded backing.

Its songs are MIR-1K's singers, and batches of what is added. Only MIR-1K's training singers and
AN4's training speakers lend their voices.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from dcrf_bench.audio.reading import read_mono
from dcrf_bench.audio.synthesis import tunes
from dcrf_bench.audio.synthesis.bands import play_band
from dcrf_bench.audio.synthesis.performance import PlayedNote
from dcrf_bench.audio.synthesis.sampler import LABEL_SECONDS, Manner, Tone, play
from dcrf_bench.audio.synthesis.soundfont import SoundFont
from dcrf_bench.audio.synthesis.vocoder import Vocalist
from dcrf_bench.common.digests import digest
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import file_checksum
from dcrf_bench.common.outputs import AUDIO_ENDINGS
from dcrf_bench.datasets import mir1k
from dcrf_bench.datasets.labels import NO_NOTES, from_f0
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.datasets.quartets import as_written
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.tracks import BACKING, INSTRUMENT, Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = (
    f"{mir1k.CREDIT} Training adds singers that the WORLD vocoder (M. Morise and others, 2016) "
    "rendered from MIR-1K and from AN4 (A. Acero, Carnegie Mellon University, 1991), soloists and "
    "bands from a SoundFont, and instrumental music supplied by the author of this study."
)
RATE, SECONDS, BATCHES = 16_000, 14, 4
# For each kind of batch: its tracks' voice, their number, and the variable that names its source.
_KINDS = {
    "singing": ("lead", 24, "MIR1K_PATH"),
    "speech": ("lead", 48, "AN4_PATH"),
    "solos": (INSTRUMENT, 36, "SOUNDFONT_PATH"),
    "bands": (BACKING, 56, "SOUNDFONT_PATH"),
    "music": (BACKING, 48, "MUSIC_PATH"),
}
_UTTERANCES, _TRACKS_OF_A_PERSON = 6, 3
Rendered = tuple[Tone, list[PlayedNote] | None]

release = mir1k.release


def listed_files(root: Path) -> list[Path]:
    added = (file for kind in _KINDS for files in _sources(kind, root) for file in files)
    return [root, *root.glob("*/*"), *added]


def list_songs(dataset: DatasetSettings) -> list[Song]:
    added = [f"{kind}-{number}" for kind in _KINDS for number in range(1, BATCHES + 1)]
    return [*mir1k.list_songs(dataset), *(Song(n, n, _entries(dataset, n)) for n in added)]


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    kind, _, number = song_id.partition("-")
    if not number:
        return mir1k.read_song(dataset, song_id, sample_rate)
    random, sources = np.random.default_rng([*song_id.encode()]), _sources(kind, root_of(dataset))
    sources = sources[int(number) - 1 :: BATCHES] or sources
    if kind in ("singing", "speech"):
        made = _singers(dataset, sources, random)
    else:
        made = {"solos": _solos, "bands": _bands, "music": _music}[kind](sources, random)
    recordings = []
    for entry in _entries(dataset, song_id):
        (audio, midi), notes = next(each for each in made if each[0].audio.std() > 1e-6)
        name, written = f"{song_id}/{entry.name}", notes and as_written(notes)
        f0 = from_f0(LABEL_SECONDS * np.arange(len(midi)), midi, name) if len(midi) else NO_NOTES
        recordings.append(
            Recording(entry.name, entry.voice, name, audio, RATE, f0, entry.digest, written or None)
        )
    return recordings


def _entries(dataset: DatasetSettings, song_id: str) -> list[TrackEntry]:
    voice, count, _ = _KINDS[kind := song_id.partition("-")[0]]
    sources = [*map(file_checksum, (f for fs in _sources(kind, root_of(dataset)) for f in fs))]
    common = digest([song_id, sources])
    return [
        TrackEntry(name=f"{kind} {n}", voice=voice, instrument=kind, digest=digest([common, n]))
        for n in range(1, count + 1)
    ]


def _sources(kind: str, root: Path) -> list[list[Path]]:
    """Return the files of each person, piece of music or SoundFont that a kind is made from."""
    variable = _KINDS[kind][2]
    if not (named := root if kind == "singing" else os.environ.get(variable)):
        raise InputError(f"the dataset songs needs {variable}; see docs/datasets.md")
    place, endings = Path(named).expanduser(), AUDIO_ENDINGS.split()
    if variable == "SOUNDFONT_PATH":
        groups = [[place]] if place.is_file() else []
    elif kind == "singing":
        apart = *mir1k.TEST_SINGERS, *mir1k.VALIDATION_SINGERS
        groups = [clips for name, clips in mir1k.clips_in(place).items() if name not in apart]
    elif kind == "speech":
        groups = [sorted(folder.glob("[!.]*")) for folder in sorted(place.glob("wav/an4_clstk/*"))]
    else:
        groups = [[file] for file in sorted(place.rglob("[!.]*")) if file.suffix.lower() in endings]
    if not (groups := [files[:_UTTERANCES] for files in groups if files]):
        raise InputError(f"{variable}: {str(named)!r} has nothing to make {kind} from")
    return groups


def _singers(
    dataset: DatasetSettings, people: list[list[Path]], random: Generator
) -> Iterator[Rendered]:
    """Have each person sing real singers' lines in other registers, and tunes with known notes."""
    real = [
        mir1k.stems(clip)[0] for clips in _sources("singing", root_of(dataset)) for clip in clips
    ]
    sung = {stem.audio: stem for stem in real}
    while True:
        for files in people:
            voices = (sung[f].read().samples if f in sung else _read(f) for f in files)
            if not (vocalist := Vocalist(voices, RATE)).syllables:
                raise InputError(f"{files[0]} and the files beside it have no voiced sound")
            for _ in range(_TRACKS_OF_A_PERSON):
                centre, notes = random.uniform(45, 76), None
                if random.random() < 0.55:
                    times = np.arange(0, 7, LABEL_SECONDS * random.uniform(0.8, 1.5))
                    clips = [real[at].notes for at in random.integers(len(real), size=2)]
                    midi = np.concatenate([_moved(c.exactly_at(times), centre) for c in clips])
                    starts = np.cumsum(random.integers(12, random.integers(25, 100), len(midi)))
                else:
                    notes = tunes.invent(SECONDS, centre, (38, 86), random)
                    line = tunes.shape(notes, SECONDS, Manner(1.4, random, soloist=True), random)
                    midi = (line.midi * line.sounding)[:: round(LABEL_SECONDS / tunes.STEP_SECONDS)]
                    slurred = np.diff([n.pitch for n in notes], prepend=0) * random.random(
                        len(notes)
                    )
                    starts = np.array([n.start_seconds for n in notes])[np.abs(slurred) % 1 < 0.6]
                    starts = np.ceil(starts / LABEL_SECONDS).astype(int)
                yield vocalist.sing(midi, starts, random), notes


def _moved(midi: np.ndarray, centre: float) -> np.ndarray:
    """Return a line around another pitch, without the steps of its labels."""
    smooth = np.convolve(midi, np.ones(3) / 3, "same")
    midi = np.where(np.abs(smooth - midi) < 1, smooth, midi)
    return (midi + centre - midi.sum() / max(1, np.count_nonzero(midi))) * (midi > 30)


def _solos(fonts: list[list[Path]], random: Generator) -> Iterator[Rendered]:
    font = SoundFont(fonts[0][0])
    while True:
        notes = tunes.invent(SECONDS - 0.2, random.uniform(38, 84), (28, 100), random)
        player = font.player(float(np.mean([n.pitch for n in notes])), random, soloist=True)
        cast = player, Manner(0.6, random, soloist=True)
        yield play(notes, lambda _: cast, SECONDS, RATE, random), notes  # noqa: B023


def _bands(fonts: list[list[Path]], random: Generator) -> Iterator[Rendered]:
    font = SoundFont(fonts[0][0])
    while True:
        yield Tone(play_band(font, SECONDS - 6, RATE, random), np.zeros(0)), None


def _music(pieces: list[list[Path]], random: Generator) -> Iterator[Rendered]:
    """Cut stretches from anywhere in the music."""
    joined = np.concatenate([_read(file) for (file,) in pieces])
    if not joined.any():
        raise InputError(f"MUSIC_PATH: {pieces[0][0]} is silent")
    while True:
        first = random.integers(max(1, len(joined) - SECONDS * RATE))
        yield Tone(joined[first:][: SECONDS * RATE], np.zeros(0)), None


def _read(file: Path) -> np.ndarray:
    samples, rate = read_mono(file)
    return soxr.resample(samples, rate, RATE)
