"""Four-part chorales from music21's corpus."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from dcrf_bench.common.errors import InputError

Voice = Literal["S", "A", "T", "B"]
VOICES: tuple[Voice, ...] = ("S", "A", "T", "B")


class WrittenNote(NamedTuple):
    start_beats: float
    end_beats: float
    pitch: int


@dataclass(frozen=True)
class Score:
    parts: dict[Voice, list[WrittenNote]]
    fermatas: list[WrittenNote]  # the soprano's note at the end of each phrase


def corpus_file(bwv: str) -> Path:
    """Return the path of a chorale's score, without the slow import of music21."""
    package = importlib.util.find_spec("music21")
    if package is None or package.origin is None:
        raise InputError("the rendered dataset needs the music21 package")
    path = Path(package.origin).parent / "corpus" / "bach" / f"bwv{bwv}.mxl"
    if not path.is_file():
        raise InputError(f"{path} is missing: install music21 with its corpus")
    return path


def read_score(bwv: str, phrases: int) -> Score:
    """Return the first phrases of a chorale, without repeats."""
    from music21 import converter, expressions, note, stream

    # music21's own cache of parsed scores is not safe for parallel jobs.
    parsed = converter.parse(corpus_file(bwv), forceSource=True, storePickle=False)
    parts: dict[Voice, list[WrittenNote]] = {voice: [] for voice in VOICES}
    fermatas = []
    for voice, part in zip(VOICES, parsed.getElementsByClass(stream.Part), strict=True):
        for element in part.stripTies().flatten().getElementsByClass(note.Note):
            start = float(element.offset)
            written = WrittenNote(start, start + float(element.quarterLength), element.pitch.midi)
            parts[voice].append(written)
            if voice == "S" and any(
                isinstance(e, expressions.Fermata) for e in element.expressions
            ):
                fermatas.append(written)
    end = fermatas[phrases - 1].end_beats
    return Score(
        {voice: [n for n in notes if n.start_beats < end] for voice, notes in parts.items()},
        fermatas[:phrases],
    )
