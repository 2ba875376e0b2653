"""Bach chorales with exact F0 labels, played by made-up instruments, a SoundFont and real singers.

The root is the SoundFont. Each voice has several takes, whose player changes at each breath.
"""

import hashlib
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from dcrf_bench.audio.synthesis.performance import PlayedNote, Tempo, conduct, perform
from dcrf_bench.audio.synthesis.sampler import (
    LABEL_SECONDS,
    Manner,
    Player,
    Tone,
    made_up_player,
    play,
)
from dcrf_bench.audio.synthesis.scores import VOICES, corpus_file, read_score
from dcrf_bench.audio.synthesis.singers import Singer
from dcrf_bench.audio.synthesis.soundfont import SoundFont
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import file_checksum
from dcrf_bench.datasets import mir1k
from dcrf_bench.datasets.labels import Notes, from_f0, from_notes
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.tracks import BACKING, Recording, Song
from dcrf_bench.settings.fields import Settings
from dcrf_bench.settings.run import DatasetSettings

CREDIT = (
    "Rendered quartets, not recordings: chorales by J. S. Bach from the corpus of music21 (M. S. "
    "Cuthbert and C. Ariza, ISMIR 2010), played by this project's synthesiser and by a SoundFont. "
    "Takes named “singer” or “choir” are built from held notes of MIR-1K (C.-L. Hsu and J.-S. R. "
    "Jang, IEEE TASLP 18(2), 2010)."
)
ROOT_FILE, ROOT_KIND = "FluidR3_GM.sf2", "SoundFont"

# BWV numbers, each with the phrases that fill nine bars. No two share a tune, and none has one of
# Bach10's.
_CHORALES = {
    **dict.fromkeys((295, 299, 311, 315, 331, 335, 339, 343, 379, 387, 403, 431), 3),
    **dict.fromkeys((259, 263, 267, 271, 279, 291, 319, 347, 351, 355, 367, 371), 4),
    **dict.fromkeys((375, 391, 395, 399, 407, 411, 415, 423, 427), 4),
    303: 6,
}
# These sing only these chorales, which count as one tune, so that no split can share them.
_KEPT_APART = {mir1k.TEST_SINGERS: (259, 263, 267), mir1k.VALIDATION_SINGERS: (271, 279, 291)}
_SINGERS_VARIABLE, _SINGERS_IN_A_SONG = "MIR1K_PATH", 4
_MOST_VIBRATO = {"synthesiser": 1.0, "soundfont": 0.4, "singer": 0.8, "choir": 0.6}  # semitones
_IN_A_SECTION, _CHOIR_CENTS = (3, 7), 18  # a choir's singers to a part, and their spread
_SLOWER = 0.9, 1.45


class QuartetSettings(Settings):
    singers: bool = False
    """`quartets`: add takes that are built from MIR-1K's singers, in the folder `MIR1K_PATH`."""


SETTINGS = QuartetSettings


def release(dataset: DatasetSettings) -> str:
    return f"1, with {root_of(dataset).name}"


def listed_files(root: Path) -> list[Path]:
    folder = os.environ.get(_SINGERS_VARIABLE)
    return [root, *(Path(folder).expanduser().glob("*/*") if folder else ())]


def list_songs(dataset: DatasetSettings) -> list[Song]:
    return _songs(dataset, list(_CHORALES))


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    bwv = int(song_id.removeprefix("bwv"))
    score, random = read_score(str(bwv), _CHORALES[bwv]), np.random.default_rng(bwv)
    steady = conduct(score, random)
    tempo = Tempo(steady.beats, steady.seconds * random.uniform(*_SLOWER))
    players = _players(dataset, bwv)
    recordings = []
    for track in _songs(dataset, [bwv])[0].tracks:
        source = f"{song_id}/{track.name}"
        random = np.random.default_rng(list(source.encode()))
        part = score.parts[VOICES[VOICES.index(track.voice)]]
        cast = partial(_cast, players[track.instrument], _MOST_VIBRATO[track.instrument], random)
        people = int(random.integers(*_IN_A_SECTION)) if track.instrument == "choir" else 1
        takes = [
            _own_tuning(perform(part, score.fermatas, tempo, random), people > 1, random)
            for _ in range(people)
        ]
        audio, midi = _together(
            [play(notes, cast, tempo.recording_seconds, sample_rate, random) for notes in takes]
        )
        f0 = from_f0(LABEL_SECONDS * np.arange(len(midi)), midi, source)
        labels = f0, track.digest, as_written(*takes)
        recordings.append(Recording(track.name, track.voice, source, audio, sample_rate, *labels))
    return recordings


def as_written(*takes: list[PlayedNote]) -> Notes:
    """Return the notes that these players share, at their mean times."""
    starts, ends, pitches = np.mean(takes, axis=0).T[:3]
    return from_notes(starts, ends, pitches, "")


def _own_tuning(notes: list[PlayedNote], in_a_choir: bool, random: Generator) -> list[PlayedNote]:
    apart = random.normal(0, _CHOIR_CENTS * in_a_choir, len(notes))
    return [note._replace(cents=note.cents + own) for note, own in zip(notes, apart, strict=True)]


def _together(singers: list[Tone]) -> Tone:
    """Sum a section. Its pitch is the mean of those who are near its middle singer's."""
    pitches = np.array([each.midi for each in singers])
    middle = np.quantile(pitches, 0.5, axis=0, method="higher")
    near = np.abs(pitches - middle) < 1
    audio = np.sum([each.audio for each in singers], axis=0) / len(singers) ** 0.5
    return Tone(audio, (pitches * near).sum(axis=0) / near.sum(axis=0))


_Choice = Callable[[float, Generator], Player]  # for a phrase of this mean pitch


def _cast(pick: _Choice, vibrato: float, random: Generator, pitch: float) -> tuple[Player, Manner]:
    return pick(pitch, random), Manner(vibrato, random)


def _players(dataset: DatasetSettings, bwv: int) -> dict[str, _Choice]:
    """Return what chooses a phrase's player, for each kind of take."""
    singers = [_singer(name) for name in _singers_of(bwv, _singers(dataset))]

    def nearest(pitch: float, random: Generator) -> Player:
        apart = [abs(np.median(singer.pitches) - pitch) for singer in singers]
        return singers[np.argmin(random.normal(apart, 3))]

    return {
        "synthesiser": lambda pitch, random: made_up_player(random),
        "soundfont": SoundFont(root_of(dataset)).player,
        "singer": nearest,
        "choir": nearest,
    }


def _songs(dataset: DatasetSettings, chorales: list[int]) -> list[Song]:
    font, singers = file_checksum(root_of(dataset)), _singers(dataset)
    takes = ["synthesiser", *(f"soundfont_{n}" for n in (1, 2, 3))]
    takes += ["singer", "choir"] * bool(singers)
    songs = []
    for bwv in chorales:
        heard = "".join(singers[name] for name in _singers_of(bwv, singers))
        sources = {"synthesiser": "", "soundfont": font, "singer": heard, "choir": heard}
        score, tracks = file_checksum(corpus_file(str(bwv))), []
        for voice, take in ((voice, take) for voice in VOICES for take in takes):
            name, kind = f"{voice}_{take}", take.partition("_")[0]
            digest = hashlib.sha256(f"{score}{name}{sources[kind]}".encode()).hexdigest()
            tracks.append(TrackEntry(name=name, voice=voice, instrument=kind, digest=digest))
        group = next((each for each in _KEPT_APART.values() if bwv in each), (bwv,))
        songs.append(Song(f"bwv{bwv}", f"bwv{group[0]}", tracks))
    return songs


def singers_dataset() -> DatasetSettings:
    """Return the settings of the MIR-1K folder that the singers come from."""
    if not (folder := os.environ.get(_SINGERS_VARIABLE)):
        raise InputError("dataset.singers: name MIR-1K's folder in MIR1K_PATH, or set it to false")
    return DatasetSettings(name="mir1k", root=folder, labels="hertz")


def _singers(dataset: DatasetSettings) -> dict[str, str]:
    """Return each singer's name with the digests of their clips."""
    songs = mir1k.list_songs(singers_dataset()) if dataset.own(QuartetSettings).singers else []
    return {song.id: "".join(track.digest for track in song.tracks) for song in songs}


def _singers_of(bwv: int, singers: dict[str, str]) -> list[str]:
    """Draw a chorale's singers from those of its split."""
    own = next((names for names, chorales in _KEPT_APART.items() if bwv in chorales), None)
    apart = {name for names in _KEPT_APART for name in names}
    names = [name for name in singers if (name in own if own else name not in apart)]
    if singers and not names:
        raise InputError(f"MIR1K_PATH has none of {', '.join(own or ['the training singers'])}")
    order = np.random.default_rng(bwv).permutation(len(names))
    return [names[place] for place in order[:_SINGERS_IN_A_SONG]]


def _singer(name: str) -> Singer:
    """Cut the held notes out of a singer's clips."""
    clips = [clip for clip in mir1k.read_song(singers_dataset(), name, 0) if clip.voice != BACKING]
    rate = clips[0].sample_rate
    times = (np.arange(0, clip.seconds - LABEL_SECONDS, LABEL_SECONDS) for clip in clips)
    tones = (
        Tone(clip.samples, clip.notes.exactly_at(at)) for clip, at in zip(clips, times, strict=True)
    )
    if not (singer := Singer(tones, rate)).cuts:
        raise InputError(f"MIR-1K's singer {name} holds no note for long enough")
    return singer
