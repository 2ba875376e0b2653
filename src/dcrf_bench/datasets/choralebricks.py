"""ChoraleBricks, the paper's data: ten chorales, each part played alone on several instruments."""

import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from dcrf_bench.audio.synthesis.scores import VOICES, Voice
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import Notes, from_f0, from_notes, hz_to_midi
from dcrf_bench.datasets.roots import Archive, root_of
from dcrf_bench.datasets.stems import Stem
from dcrf_bench.datasets.tables import Cells, read_table
from dcrf_bench.datasets.tracks import Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = (
    "ChoraleBricks: S. Balke, A. Berndt and M. Müller, “ChoraleBricks: A Modular Multitrack "
    "Dataset for Wind Music Research”, TISMIR 8(1), 2025, doi:10.5334/tismir.252. CC BY 4.0."
)
TOP_FOLDER = "01_AudioAndAnnotations"
TRACK_LIST = "metadata_tracks.csv"
DOWNLOAD = Archive(  # release 1.1.0
    "https://zenodo.org/records/20849469/files/01_AudioAndAnnotations.zip",
    "297f56cd78be1b3277a437c7206cfb7c",
    TOP_FOLDER,
    TRACK_LIST,
)

_NOTES_1_0 = ("TIME", "DURATION", "VALUE")
_NOTES_1_1 = ("start_sec", "end_sec", "pitch")
_F0_LAYOUTS = (("t", "f0"), ("TIME", "VALUE"))
# The makers interpolate their filled F0, which can leave a tiny value beside a rest's 0.
_LOWEST_F0_HZ = 20
# Release 1.0 has these codes, and 1.1 the names.
_INSTRUMENTS = {
    "as": "alto saxophone",
    "bar": "baritone",
    "bcl": "bass clarinet",
    "bs": "baritone saxophone",
    "cl": "clarinet",
    "eh": "english horn",
    "fh": "flugelhorn",
    "fho": "french horn",
    "fl": "flute",
    "ob": "oboe",
    "tb": "trombone",
    "tba": "tuba",
    "tp": "trumpet",
}
_WRONG_F0_IN_1_0 = ("Vulpius_ChristusDerIstMeinLeben", "04_bar")

_log = logging.getLogger(__name__)


def release(dataset: DatasetSettings) -> str:
    version = _top_folder(dataset) / "VERSION"
    if version.is_file():
        return version.read_text(encoding="utf-8-sig", errors="replace").strip()
    return "1.0.x" if "voice" in _track_table(dataset).columns else "1.1.x"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    ids = dict.fromkeys(song_id for song_id, *_ in _track_table(dataset).rows.values())
    songs = [Song(each, each, [stem.entry() for stem in _stems(dataset, each)]) for each in ids]
    played = {track.instrument for song in songs for track in song.tracks}
    # Only a warning: an instrument's name describes a track, but no result depends on it.
    if unknown := sorted(played - set(_INSTRUMENTS.values())):
        _log.warning("%s has unknown instruments: %s", TRACK_LIST, ", ".join(unknown))
    return songs


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    return [stem.read() for stem in _stems(dataset, song_id)]


def _top_folder(dataset: DatasetSettings) -> Path:
    root = root_of(dataset)
    for folder in (root, root / TOP_FOLDER):
        if (folder / TRACK_LIST).is_file():
            return folder
    raise InputError(
        f"{root} is not ChoraleBricks: it has neither {TRACK_LIST} nor {TOP_FOLDER}/{TRACK_LIST}"
    )


def _track_table(dataset: DatasetSettings, labels: str = "") -> Cells:
    """Read the list of tracks. The folders cannot be trusted for it, as they have stray files."""
    files = "path_audio", "path_notes" if (labels or dataset.labels) == "notes" else "path_f0"
    layouts = [("song_id", voice, "instrument", *files) for voice in ("part", "voice")]
    if not (table := read_table(_top_folder(dataset) / TRACK_LIST, *layouts)).rows:
        raise InputError(f"{table.path} lists no tracks")
    return table


def _voice(cell: str, where: str) -> Voice:
    """Return the voice, which release 1.0 numbers and 1.1 names."""
    for number, voice in enumerate(VOICES, start=1):
        with suppress(ValueError):
            if cell.upper() == voice or float(cell) == number:
                return voice
    raise InputError(f"{where}: the voice is {cell!r}, not S, A, T, B or 1 to 4")


def _stems(dataset: DatasetSettings, song_id: str) -> list[Stem]:
    table, stems = _track_table(dataset), {}
    for line, (song, voice, code, audio, labels) in table.rows.items():
        if song != song_id:
            continue
        where, name = f"{table.path}, line {line}", Path(audio).stem
        if not (folder := table.path.parent / song).is_dir():
            raise InputError(f"{where}: there is no folder for the song {song!r}")
        if name in stems:
            raise InputError(f"{where}: {song}/{audio} is listed twice")
        read = _read_notes if dataset.labels == "notes" else _read_f0
        if read is _read_f0 and (song, name) == _WRONG_F0_IN_1_0 and release(dataset)[:3] == "1.0":
            _log.warning("%s/%s is known to be wrong in release 1.0: using its notes", song, labels)
            read, labels = _read_notes, _track_table(dataset, "notes").rows[line][-1]
        instrument = _INSTRUMENTS.get(code.lower(), code.lower())
        file, notes = folder / "tracks_normalized" / audio, read(folder / "annotations" / labels)
        stems[name] = Stem(name, _voice(voice, where), instrument, file, notes, dataset.labels)
    return [stems[name] for name in sorted(stems)]


def _read_notes(path: Path) -> Notes:
    table = read_table(path, _NOTES_1_1, _NOTES_1_0)
    if table.columns == _NOTES_1_1:
        starts, ends, pitches = np.array(table.numbers())
        return from_notes(starts, ends, pitches, str(path))
    starts, durations, hz = np.array(table.numbers())
    return from_notes(starts, starts + durations, _to_midi(hz), str(path))


def _read_f0(path: Path) -> Notes:
    # In order of time and each row once: the makers' F0 exports can repeat a row.
    seconds, hz = np.unique(read_table(path, *_F0_LAYOUTS).numbers(), axis=1)
    return from_f0(seconds, _to_midi(hz), str(path))


def _to_midi(hz: np.ndarray) -> np.ndarray:
    """Return fractional MIDI pitches, with 0 where there is none."""
    return np.where(hz >= _LOWEST_F0_HZ, hz_to_midi(hz.clip(min=_LOWEST_F0_HZ)), 0)
