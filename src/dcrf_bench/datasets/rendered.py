"""Ten Bach chorales, synthesised on demand, so that a study needs no download."""

import hashlib
from typing import NamedTuple

import numpy as np

from dcrf_bench.audio.synthesis import instruments as band
from dcrf_bench.audio.synthesis.performance import conduct, perform
from dcrf_bench.audio.synthesis.scores import Voice, corpus_file, read_score
from dcrf_bench.audio.synthesis.synthesiser import synthesise
from dcrf_bench.datasets.labels import from_notes
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.datasets.tracks import Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = (
    "Rendered audio, not recordings: chorales by J. S. Bach, played by this project's "
    "synthesiser. The scores are read from the corpus of music21 (M. S. Cuthbert and C. Ariza, "
    "ISMIR 2010), whose licence file gives the terms of its encodings."
)


class _Player(NamedTuple):
    voice: Voice
    instrument: band.Instrument

    @property
    def name(self) -> str:
        return f"{self.voice}_{self.instrument.name}"


# BWV numbers, each with the phrases that fill eight bars. No tune is in Bach10 or ChoraleBricks.
_CHORALES = {
    "bwv026-AchWieNichtig": ("26.6", 5),
    "bwv036-NunKommDerHeidenHeiland": ("36.8-2", 4),
    "bwv048-HerrJesuChristDuHoechstesGut": ("48.7", 4),
    "bwv086-EsIstDasHeil": ("86.6", 4),
    "bwv151-LobtGottIhrChristen": ("151.5", 4),
    "bwv244-OHauptVollBlut": ("244.54", 4),
    "bwv302-EinFesteBurg": ("302", 5),
    "bwv332-HerrJesuChristDichZuUnsWend": ("332", 4),
    "bwv358-JesuMeineFreude": ("358", 4),
    "bwv386-NunDanketAlleGott": ("386", 4),
}

# For each voice, how many play it, and the instruments that they are drawn from. Most
# instruments serve two voices, so that timbre does not give the voice away.
_SECTIONS: dict[Voice, tuple[int, tuple[band.Instrument, ...]]] = {
    "S": (3, (band.FLUTE, band.OBOE, band.CLARINET, band.TRUMPET, band.VIOLIN, band.HIGH_VOICE)),
    "A": (
        3,
        (band.CLARINET, band.SAXOPHONE, band.TRUMPET, band.HORN, band.VIOLIN, band.HIGH_VOICE),
    ),
    "T": (2, (band.SAXOPHONE, band.HORN, band.TROMBONE, band.BASSOON, band.CELLO, band.LOW_VOICE)),
    "B": (2, (band.TROMBONE, band.BASSOON, band.CELLO, band.TUBA, band.LOW_VOICE)),
}


def release(dataset: DatasetSettings) -> str:
    return "1"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    def entry(song_id: str, player: _Player) -> TrackEntry:
        instrument, digest = player.instrument.name, _digest(song_id, player)
        return TrackEntry(
            name=player.name, voice=player.voice, instrument=instrument, digest=digest
        )

    return [Song(song, song, [entry(song, each) for each in _players(song)]) for song in _CHORALES]


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    score = read_score(*_CHORALES[song_id])
    tempo = conduct(score, _random(f"{song_id}/tempo"))
    recordings = []
    for player in _players(song_id):
        source = f"{song_id}/{player.name}"
        random = _random(source)
        played = perform(score.parts[player.voice], score.fermatas, tempo, random)
        audio = synthesise(played, player.instrument, tempo.recording_seconds, sample_rate, random)
        starts, ends, pitches, *_ = zip(*played, strict=True)
        notes = from_notes(starts, ends, pitches, source)
        described = player.name, player.voice, source
        recordings.append(
            Recording(*described, audio, sample_rate, notes, _digest(song_id, player))
        )
    return recordings


def _digest(song_id: str, player: _Player) -> str:
    """Digest the score and the name, from which a track follows."""
    score = corpus_file(_CHORALES[song_id][0]).read_bytes()
    return hashlib.sha256(score + f"{song_id}/{player.name}".encode()).hexdigest()


def _random(name: str) -> np.random.Generator:
    return np.random.default_rng(list(name.encode()))


def _players(song_id: str) -> list[_Player]:
    random = _random(f"{song_id}/players")
    return [
        _Player(voice, instruments[index])
        for voice, (count, instruments) in _SECTIONS.items()
        for index in sorted(random.choice(len(instruments), count, replace=False))
    ]
