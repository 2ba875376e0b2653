"""Transcribed speech with a lexicon and an n-gram model: AN4, or a folder of your own.

Each speaker is one "song", so that no split shares a speaker with another.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.common.digests import digest
from dcrf_bench.common.errors import InputError, listed, refuse_rows
from dcrf_bench.datasets.labels import from_notes
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.datasets.stems import Stem, root_of
from dcrf_bench.datasets.tables import listed_path, read_sheets, read_table
from dcrf_bench.datasets.tracks import Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = {
    "an4": "AN4: A. Acero, Carnegie Mellon University, 1991. Free for any use with its copyright "
    "notice; not redistributed here.",
    "speech": "Recordings and transcripts supplied by the author of this study.",
}
AUDIO = ".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aif", ".aiff", ".sph", ".mp4", ".webm"
TEXT = ".txt", ".lab"
_ENDS = "<s>", "</s>"
_NO_WORDS = *_ENDS, "<sil>", "!sil", "<eps>"
_NO_PUNCTUATION = "[]{}%#@&*_/\\"  # transcripts mark noises and fillers with these
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")

Words = tuple[str, ...]
Lexicon = dict[str, list[Words]]  # each word's pronunciations
Ngram = tuple[Words, float, float]  # with its log10 probability and back-off weight


@dataclass(frozen=True, kw_only=True)
class SpokenRecording(Recording):
    words: Words
    lexicon: Lexicon
    ngrams: list[Ngram]


class Transcript(NamedTuple):
    speaker: str
    name: str
    audio: Path
    words: Words

    @property
    def stem(self) -> Stem:
        return Stem(self.name, "speech", "voice", self.audio, from_notes([], [], [], ""), "notes")


class Corpus:
    """A folder's text. Its lexicon keeps only the words of the transcripts and of the model."""

    def __init__(self, dataset: DatasetSettings) -> None:
        if dataset.labels != "words":
            raise InputError(
                f"the dataset {dataset.name!r} has no pitches: it needs `task: speech`"
            )
        root, an4 = root_of(dataset), dataset.name == "an4"
        found, self.unheard = (list(_of_an4(root)), []) if an4 else _of_own_folder(root)
        texts = root / "etc" if an4 else root
        self.lexicon_file = _only(texts, "lexicon", "lexicon*.txt", "*.dic", "*.dict")
        self.arpa_file = _only(texts, "ARPA model", "*.arpa", "*.lm")
        lexicon, ngrams = read_lexicon(self.lexicon_file), read_arpa(self.arpa_file)
        self.modelled = {words[0] for words, *_ in ngrams if len(words) == 1} - {*_NO_WORDS}
        self.transcripts = [
            each._replace(words=_without_punctuation(each.words, lexicon, self.modelled))
            for each in found
        ]
        self.spoken = {word for each in self.transcripts for word in each.words}
        used = sorted((self.modelled | self.spoken) & lexicon.keys())
        self.lexicon, known = {word: lexicon[word] for word in used}, {*used, *_ENDS}
        self.ngrams = [each for each in ngrams if known.issuperset(each[0])]
        self._language = digest(self.lexicon, self.ngrams)

    def entry(self, transcript: Transcript) -> TrackEntry:
        entry = transcript.stem.entry()
        return entry.model_copy(update={"digest": self._digest(entry.digest, transcript)})

    def read(self, transcript: Transcript) -> SpokenRecording:
        found = transcript.stem.read()
        found = replace(found, digest=self._digest(found.digest, transcript))
        return SpokenRecording(
            **vars(found), words=transcript.words, lexicon=self.lexicon, ngrams=self.ngrams
        )

    def _digest(self, audio: str, transcript: Transcript) -> str:
        return digest(audio, transcript.words, self._language)


def release(dataset: DatasetSettings) -> str:
    return f"of {len(Corpus(dataset).transcripts):,} utterances"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    corpus, speakers = Corpus(dataset), dict[str, list[TrackEntry]]()
    for transcript in corpus.transcripts:
        speakers.setdefault(transcript.speaker, []).append(corpus.entry(transcript))
    return [Song(speaker, speaker, entries) for speaker, entries in speakers.items()]


def read_song(dataset: DatasetSettings, song_id: str, sample_rate: int) -> list[Recording]:
    corpus = Corpus(dataset)
    return [corpus.read(each) for each in corpus.transcripts if each.speaker == song_id]


def _of_an4(root: Path) -> Iterator[Transcript]:
    for part in ("train", "test"):
        names, texts = (root / f"etc/an4_{part}.{kind}" for kind in ("fileids", "transcription"))
        said = {row[-1].strip("()"): row[:-1] for row in _rows(texts).values()}
        for path in (root / "wav" / row[0] for row in _rows(names).values()):
            audio = next(filter(Path.exists, map(path.with_suffix, AUDIO)), None)
            if audio is None or path.name not in said:
                raise InputError(f"{names} lists {path.name}, which has no audio or no transcript")
            yield Transcript(path.parent.name, path.name, audio, _words(*said[path.name]))


def _of_own_folder(root: Path) -> tuple[list[Transcript], list[Path]]:
    """With the texts that have no audio, as paths inside the folder."""
    found, unheard = (_of_table(root), []) if any(root.glob("transcripts.*")) else _of_files(root)
    if not found:
        raise InputError(
            f"{root} has no rows in a transcripts.csv, and no audio in speakers' folders"
        )
    spellings: dict[str, str] = {}
    for place, each in enumerate(found):
        folded = unicodedata.normalize("NFKC", each.speaker).casefold()
        letters = "".join(
            sign for sign in folded if unicodedata.category(sign)[0] in "LMN" or sign == "_"
        )
        name, other = each.speaker, spellings.setdefault(letters, each.speaker)
        if unicodedata.normalize("NFC", name) != unicodedata.normalize("NFC", other):
            raise InputError(
                f"{root}: if {min(name, other)!r} and {max(name, other)!r} are one speaker, "
                "spell them alike. If not, rename one"
            )
        found[place] = each._replace(speaker=other)
    for (speaker, name), count in Counter(each[:2] for each in found).items():
        if count > 1:
            raise InputError(f"{root}: the speaker {speaker} has {count} recordings named {name}")
    return sorted(found), unheard


def _of_table(root: Path) -> list[Transcript]:
    table = read_table(_only(root, "table", "transcripts.*"), ("audio", "speaker", "text"))
    found, problems = [], []
    for line, (name, speaker, text) in table.rows.items():
        audio = listed_path(root, name)
        inside = audio.parts[len(root.parts) :]
        if ".." in inside or not audio.is_relative_to(root):
            problems.append(f"line {line}: {name} lies outside {root}")
        elif not audio.is_file():
            problems.append(f"line {line}: there is no file {audio}")
        # Sittings often number their files alike.
        folders = [folder for folder in inside[:-1] if folder != speaker]
        utterance = "-".join([*folders, audio.stem])
        found.append(Transcript(speaker, utterance, audio, _words(*text.split())))
    refuse_rows(table.path, problems)
    return found


def _of_files(root: Path) -> tuple[list[Transcript], list[Path]]:
    every = {*root.glob("*"), *root.glob("*/**/*")}  # unlike rglob, this enters a linked speaker
    inside = (path.relative_to(root) for path in sorted(every))
    files = [path for path in inside if not any(part[0] == "." for part in path.parts)]
    audio = [path for path in files if path.suffix.lower() in AUDIO]
    if astray := [str(path) for path in audio if len(path.parts) != 2]:
        raise InputError(
            f"{root}: it is not clear who speaks in {listed(astray)}. Move each recording to "
            "SPEAKER/NAME.wav, or list all with their speakers in a transcripts.csv"
        )
    heard = {path.with_suffix("") for path in audio}
    texts = (path for path in files if len(path.parts) > 1 and path.suffix in TEXT)
    return (
        [Transcript(path.parts[0], path.stem, root / path, _beside(root / path)) for path in audio],
        [path for path in texts if path.with_suffix("") not in heard],
    )


def _beside(audio: Path) -> Words:
    text = next(filter(Path.exists, map(audio.with_suffix, TEXT)), None)
    if text is None:
        return ()  # `survey` names all such
    return _words(*(word for row in _rows(text).values() for word in row))


def read_lexicon(path: Path) -> Lexicon:
    """A word and its phones on each line, as Sphinx, Kaldi and the Montreal aligner write them."""
    entries = {
        line: (spelling, rest[: rest.index("#")] if "#" in rest else rest)
        for line, (spelling, *rest) in _rows(path).items()
        if not spelling.startswith((";;", "#"))
    }
    # X-SAMPA has phones such as "1", which show by standing where no probability can.
    rests = [rest for _, rest in entries.values() if len(rest) > 1]
    symbols = {each for rest in rests for each in (*dropwhile(_NUMBER.fullmatch, rest), rest[-1])}
    weighted = all(rest[1:] and _is_probability(rest[0]) for _, rest in entries.values())
    lexicon: Lexicon = {}
    problems = []
    for line, (spelling, rest) in entries.items():
        phones = tuple(
            each
            for each in rest[weighted:]
            if not _NUMBER.fullmatch(each) or (each.isdecimal() and each in symbols)
        )
        if (word := _folded(re.sub(r"\(\d+\)$", "", spelling))) in _NO_WORDS:
            continue
        if not phones:
            problems.append(f"line {line}: {spelling!r} has no phones after it")
        elif phones not in lexicon.setdefault(word, []):
            lexicon[word].append(phones)
    refuse_rows(path, problems)
    return lexicon


def _is_probability(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text)) and float(text.replace(",", ".")) <= 1


def read_arpa(path: Path) -> list[Ngram]:
    """Checked here, since the compiler ends the whole process at a fault."""
    rows = _rows(path)
    starts = [line for line, row in rows.items() if row == ["\\data\\"]]
    if not starts or ["\\end\\"] not in rows.values():
        raise InputError(
            f"{path} is not a whole ARPA model, from a line \\data\\ to a line \\end\\"
        )
    order, declared, ngrams = 0, Counter[int](), dict[Words, Ngram]()
    for line, row in ((line, row) for line, row in rows.items() if line > starts[0]):
        if row == ["\\end\\"]:
            break
        if count := re.fullmatch(r"ngram(\d+)=(\d+)", "".join(row)):
            declared[int(count[1])] = int(count[2])
        elif heading := re.fullmatch(r"\\(\d+)-grams:", row[0]):
            order = int(heading[1])
        else:
            words, *_ = ngram = _ngram(row, order, f"{path}, line {line}")
            if words in ngrams:
                raise InputError(f"{path}, line {line}: listed twice, in upper or lower case")
            ngrams[words] = ngram
    if (found := Counter(map(len, ngrams))) != declared:
        raise InputError(
            f"{path} declares {dict(declared)} n-grams by order, but has {dict(found)}"
        )
    if missing := [end for end in _ENDS if (end,) not in ngrams]:
        raise InputError(f"{path} has no 1-gram {missing[0]}")
    return list(ngrams.values())


def _ngram(row: list[str], order: int, where: str) -> Ngram:
    try:
        probability, back_off = map(float, [row[0], *(row[order + 1 :] or ["0"])])
    except ValueError:
        probability = back_off = math.nan
    if not (0 < order < len(row) and probability <= 0 and back_off < math.inf):
        raise InputError(f"{where}: expected a log10 probability, {order} words and any back-off")
    return tuple(map(_folded, row[1 : order + 1])), max(probability, -99), max(back_off, -99)


def _only(folder: Path, what: str, *patterns: str) -> Path:
    found = sorted(path for each in patterns for path in folder.glob(each) if path.name[0] != ".")
    if len(found) != 1:
        has = listed(path.name for path in found) or "none"
        named = " or ".join(patterns)
        raise InputError(f"{folder} needs one {what}, not compressed, named {named}; it has {has}")
    return found[0]


def _rows(path: Path) -> dict[int, list[str]]:
    """The words of each line that has any."""
    lines = enumerate(read_sheets(path)[0].lines, start=1)
    return {number: line.split() for number, line in lines if line.strip()}


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).lower().replace("’", "'")


def _words(*written: str) -> Words:
    return tuple(word for word in map(_folded, written) if word not in _NO_WORDS)


def _without_punctuation(words: Words, lexicon: Lexicon, modelled: set[str]) -> Words:
    """Strip the punctuation around each word, but for what the lexicon spells it with.

    A final full stop is the sentence's, even if the lexicon has both `in` and `in.`. It stays in a
    text that spells, such as `u. s. a.`, and where the ARPA model has only the form with it.
    """
    spells = sum(bool(re.fullmatch(r"\w\.\W*", word)) for word in words) > 1

    def bare(word: str) -> str:
        before, after = (len(list(takewhile(_is_punctuation, way))) for way in (word, word[::-1]))
        cuts = (word[n : len(word) - m] for n in range(before + 1) for m in range(after + 1))
        known = [cut for cut in cuts if cut in lexicon and (cut == word or before < len(word))]
        longest = max(known, key=len, default=word[before : len(word) - after])
        plain = longest.removesuffix(".")
        stop_stays = (spells and len(plain) == 1) or (longest in modelled and plain not in modelled)
        return plain if plain in lexicon and not stop_stays else longest

    return tuple(filter(None, map(bare, words)))


def _is_punctuation(sign: str) -> bool:
    return unicodedata.category(sign)[0] == "P" and sign not in _NO_PUNCTUATION
