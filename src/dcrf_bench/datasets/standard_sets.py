"""The field's usual test sets: MIREX05, and four whose files mirdata lists."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.custom.annotations import read_annotation
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.stems import Stem
from dcrf_bench.datasets.tracks import MIX, Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = {
    "mirex05": "MIREX05: the training clips of MIREX 2005, labelled by G. Poliner and D. Ellis at "
    "LabROSA. Offered for research; not redistributed here.",
    "medleydb_melody": "MedleyDB: R. Bittner and others, ISMIR 2014. CC BY-NC-SA 4.0.",
    "vocadito": "vocadito: R. Bittner and others, arXiv 2110.05580, 2021. CC BY 4.0.",
    "orchset": "Orchset: J. Bosch, R. Marxer and E. Gómez, JNMR 45(2), 2016. CC BY-NC-SA 4.0.",
    "dagstuhl_choirset": "Dagstuhl ChoirSet: S. Rosenzweig and others, TISMIR 3(1), 2020. "
    "CC BY 4.0.",
}


class _Layout(NamedTuple):
    audio: str  # the attributes of mirdata's track that name its files
    labels: str
    track_id: str  # its groups are the song, the tune that stays in one split, and any voice
    voice: str = MIX


_LAYOUTS = {
    "medleydb_melody": _Layout("audio_path", "melody2_path", "(([^_]+).*)()"),
    "vocadito": _Layout("audio_path", "f0_path", "((.+))()", "lead"),
    "orchset": _Layout("audio_path_mono", "melody_path", r"((.+?)(?:-ex\d+)?)()"),
    # Only two takes have labels that people made. The others have a tracker's.
    "dagstuhl_choirset": _Layout("audio_dyn_path", "f0_manual_lrx_path", "((.+))_(.+)"),
}


class _Track(NamedTuple):
    song: str
    tune: str
    name: str
    voice: str
    audio: Path
    labels: Path

    def stem(self) -> Stem:
        notes = read_annotation(self.labels).notes
        return Stem(self.name, self.voice, self.voice, self.audio, notes, "hertz")


def release(dataset: DatasetSettings) -> str:
    return f"of {len(_tracks(dataset)):,} tracks"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    songs: dict[str, Song] = {}
    for track in _tracks(dataset):
        song = songs.setdefault(track.song, Song(track.song, track.tune, []))
        song.tracks.append(track.stem().entry())
    return list(songs.values())


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    return [track.stem().read() for track in _tracks(dataset) if track.song == song_id]


def _tracks(dataset: DatasetSettings) -> list[_Track]:
    if dataset.labels != "hertz":
        raise InputError(f"the dataset {dataset.name} needs `task: melody` or `task: ensemble`")
    root = root_of(dataset)
    return list(_mirex05(root) if dataset.name == "mirex05" else _of_mirdata(dataset.name, root))


def _mirex05(root: Path) -> Iterator[_Track]:
    """Yield the nine clips that have a singer, on which papers test."""
    if not (clips := sorted({path.name[:7] for path in root.glob("train0[1-9]*")})):
        raise InputError(f"{root} is not MIREX05: it has no file such as train01REF.txt")
    for clip in clips:
        copy = root / f"{clip}.flac"
        audio = copy if copy.exists() else copy.with_suffix(".wav")
        yield _Track(clip, clip, clip, MIX, audio, root / f"{clip}REF.txt")


def _of_mirdata(name: str, root: Path) -> Iterator[_Track]:
    layout = _LAYOUTS[name]
    prefix = "vocadito_" * (name == "vocadito")  # as in its files' names
    for track_id, track in sorted(_mirdata_tracks(name, root).items()):
        audio, labels = getattr(track, layout.audio), getattr(track, layout.labels)
        if labels and (parts := re.fullmatch(layout.track_id, track_id)):
            song, tune, voice = parts.groups()
            song = prefix + song
            yield _Track(
                song, tune, voice or song, voice or layout.voice, Path(audio), Path(labels)
            )


def _mirdata_tracks(name: str, root: Path) -> dict[str, Any]:
    if not find_spec("mirdata"):
        raise InputError(f"the dataset {name} needs mirdata: install dcrf-bench[datasets]")
    import mirdata

    try:
        return mirdata.initialize(name, data_home=str(root)).load_tracks()
    except FileNotFoundError:
        raise InputError(
            f"mirdata has no list of the files of {name} yet. To fetch it, run: python -c "
            f"\"import mirdata; mirdata.initialize('{name}').download(['index'])\""
        ) from None
