"""MIR-1K: amateur singers on the right channel, and their karaoke backing on the left.

Each singer is one "song", so that no split shares a singer with another.
"""

from pathlib import Path

import numpy as np

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import NO_NOTES, Notes, from_f0
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.stems import Stem
from dcrf_bench.datasets.tracks import BACKING, Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = (
    "MIR-1K: C.-L. Hsu and J.-S. R. Jang, “On the Improvement of Singing Voice Separation for "
    "Monaural Recordings Using the MIR-1K Dataset”, IEEE TASLP 18(2), 2010. "
    "Offered by its makers for research, with no stated licence; not redistributed here."
)
TEST_SINGERS, VALIDATION_SINGERS = ("stool", "titon", "yifen"), ("ariel", "fdps")
_HOP_SECONDS = 0.02


def release(dataset: DatasetSettings) -> str:
    """Count the clips, of which the whole dataset has 1,000."""
    return f"of {sum(map(len, _clips(dataset).values())):,} clips"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    return [
        Song(singer, singer, [stem.entry() for clip in clips for stem in stems(clip)])
        for singer, clips in _clips(dataset).items()
    ]


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    return [stem.read() for clip in _clips(dataset).get(song_id, []) for stem in stems(clip)]


def _clips(dataset: DatasetSettings) -> dict[str, list[Path]]:
    if dataset.labels != "hertz":
        raise InputError("MIR-1K has only one labelled voice, so it needs `task: melody`")
    return clips_in(root_of(dataset))


def clips_in(root: Path) -> dict[str, list[Path]]:
    """Return each singer's audio files."""
    singers = dict[str, list[Path]]()
    for path in sorted(root.glob("Wavfile/[!.]*_*_*")):
        if path.suffix.lower() in (".wav", ".flac"):
            clips = singers.setdefault(path.name.partition("_")[0], [])
            if clips and clips[-1].stem == path.stem:
                raise InputError(f"{clips[-1]} and {path.name} are one clip; keep one of them")
            clips.append(path)
    if not singers:
        raise InputError(f"{root} is not MIR-1K: it has no file such as Wavfile/amy_1_01.wav")
    return singers


def stems(clip: Path) -> list[Stem]:
    notes = _read_pitches(clip.parents[1] / "PitchLabel" / f"{clip.stem}.pv")
    return [
        Stem(clip.stem, "lead", "voice", clip, notes, "hertz", channel=1),
        Stem(f"{clip.stem} {BACKING}", BACKING, BACKING, clip, NO_NOTES, "hertz", channel=0),
    ]


def _read_pitches(path: Path) -> Notes:
    try:
        midi = np.array(path.read_text("utf-8-sig").split(), float)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as one MIDI pitch a line: {error}") from error
    if not len(midi):
        raise InputError(f"{path} is empty")
    return from_f0(_HOP_SECONDS * np.arange(1, len(midi) + 1), midi, str(path))
