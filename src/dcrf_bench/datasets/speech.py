"""Loads transcribed speech with its lexicon and n-gram model: AN4, or a folder of your own.

A speaker takes the place of a song, so that no split shares a speaker with another.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.common.digests import digest
from dcrf_bench.common.errors import InputError, listed, refuse_rows
from dcrf_bench.datasets import language
from dcrf_bench.datasets.labels import NO_NOTES
from dcrf_bench.datasets.language import Lexicon, Ngram, Words, word_rows, words_of
from dcrf_bench.datasets.manifest import TrackEntry
from dcrf_bench.datasets.roots import root_of
from dcrf_bench.datasets.stems import Stem
from dcrf_bench.datasets.tables import listed_path, read_table
from dcrf_bench.datasets.tracks import Recording, Song
from dcrf_bench.settings.run import DatasetSettings

CREDIT = {
    "an4": "AN4: A. Acero, Carnegie Mellon University, 1991. Free for any use with its copyright "
    "notice; not redistributed here.",
    "speech": "Recordings and transcripts supplied by the author of this study.",
}
AUDIO = ".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aif", ".aiff", ".sph", ".mp4", ".webm"
TEXT = ".txt", ".lab"
_IN_NAMES = "Ll", "Lm", "Lo", "Lu", "Mc", "Mn", "Nd", "Pc"  # letters, vowel signs, digits and "_"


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
        return Stem(self.name, "speech", "voice", self.audio, NO_NOTES, "notes")


class Corpus:
    """A folder's text. Its lexicon keeps only the words of the transcripts and of the model."""

    def __init__(self, dataset: DatasetSettings) -> None:
        if dataset.labels != "words":
            raise InputError(f"the dataset {dataset.name} has no pitches: it needs `task: speech`")
        root, an4 = root_of(dataset), dataset.name == "an4"
        found, self.without_audio = (list(_read_an4(root)), []) if an4 else _read_own_folder(root)
        texts = root / "etc" if an4 else root
        self.lexicon_file = _only_file(texts, "lexicon", "lexicon*.txt", "*.dic", "*.dict")
        self.arpa_file = _only_file(texts, "ARPA model", "*.arpa", "*.lm")
        lexicon = language.read_lexicon(self.lexicon_file)
        ngrams = language.read_arpa(self.arpa_file)
        self.modelled = {words[0] for words, *_ in ngrams if len(words) == 1} - {*language.NO_WORDS}
        self.transcripts = [
            each._replace(words=language.without_punctuation(each.words, lexicon, self.modelled))
            for each in found
        ]
        self.spoken = {word for each in self.transcripts for word in each.words}
        used = sorted((self.modelled | self.spoken) & lexicon.keys())
        self.lexicon, known = {word: lexicon[word] for word in used}, {*used, *language.ENDS}
        self.ngrams = [each for each in ngrams if known.issuperset(each[0])]
        self._language = digest(self.lexicon, self.ngrams)

    def speakers(self) -> list[Song]:
        """Return each speaker with the entries of their utterances."""
        entries: dict[str, list[TrackEntry]] = {}
        for each in self.transcripts:
            entry = each.stem.entry()
            entry.digest = digest(entry.digest, each.words, self._language)
            entries.setdefault(each.speaker, []).append(entry)
        return [Song(speaker, speaker, tracks) for speaker, tracks in entries.items()]

    def read(self, transcript: Transcript) -> SpokenRecording:
        found, words = transcript.stem.read(), transcript.words
        found = replace(found, digest=digest(found.digest, words, self._language))
        return SpokenRecording(**vars(found), words=words, lexicon=self.lexicon, ngrams=self.ngrams)


def release(dataset: DatasetSettings) -> str:
    return f"of {len(Corpus(dataset).transcripts):,} utterances"


def list_songs(dataset: DatasetSettings) -> list[Song]:
    return Corpus(dataset).speakers()


def read_song(dataset: DatasetSettings, speaker: str, sample_rate: int) -> list[Recording]:
    corpus = Corpus(dataset)
    return [corpus.read(each) for each in corpus.transcripts if each.speaker == speaker]


def _read_an4(root: Path) -> Iterator[Transcript]:
    for part in ("train", "test"):
        names, texts = (root / f"etc/an4_{part}.{kind}" for kind in ("fileids", "transcription"))
        said = {row[-1].strip("()"): row[:-1] for row in word_rows(texts).values()}
        for path in (root / "wav" / row[0] for row in word_rows(names).values()):
            audio = next(filter(Path.exists, map(path.with_suffix, AUDIO)), None)
            if audio is None or path.name not in said:
                raise InputError(f"{names} lists {path.name}, which has no audio or no transcript")
            yield Transcript(path.parent.name, path.name, audio, words_of(*said[path.name]))


def _read_own_folder(root: Path) -> tuple[list[Transcript], list[Path]]:
    """Return the transcripts, and the paths inside the folder of the texts that have no audio."""
    has_table = any(root.glob("transcripts.*"))
    found, without_audio = (_read_table(root), []) if has_table else _read_speaker_folders(root)
    if not found:
        raise InputError(f"{root} has no rows in a transcripts.csv, nor audio in speakers' folders")
    spellings: dict[str, str] = {}
    for place, each in enumerate(found):
        folded = unicodedata.normalize("NFKC", each.speaker).casefold()
        letters = "".join(sign for sign in folded if unicodedata.category(sign) in _IN_NAMES)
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
    return sorted(found), without_audio


def _read_table(root: Path) -> list[Transcript]:
    table = read_table(_only_file(root, "table", "transcripts.*"), ("audio", "speaker", "text"))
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
        found.append(Transcript(speaker, utterance, audio, words_of(*text.split())))
    refuse_rows(table.path, problems)
    return found


def _read_speaker_folders(root: Path) -> tuple[list[Transcript], list[Path]]:
    every = {*root.glob("*"), *root.glob("*/**/*")}  # unlike rglob, this enters a linked speaker
    inside = (path.relative_to(root) for path in sorted(every))
    files = [path for path in inside if not any(part[0] == "." for part in path.parts)]
    audio = [path for path in files if path.suffix.lower() in AUDIO]
    if astray := [str(path) for path in audio if len(path.parts) != 2]:
        raise InputError(
            f"{root}: it is not clear who speaks in {listed(astray)}. Move each recording to "
            "SPEAKER/NAME.wav, or list all with their speakers in a transcripts.csv"
        )
    recorded = {path.with_suffix("") for path in audio}
    texts = (path for path in files if len(path.parts) > 1 and path.suffix in TEXT)
    found = []
    for path in (root / each for each in audio):
        text = next(filter(Path.exists, map(path.with_suffix, TEXT)), None)
        rows = word_rows(text).values() if text else ()  # the checks name audio with no words
        found.append(Transcript(path.parent.name, path.stem, path, words_of(*chain(*rows))))
    return found, [path for path in texts if path.with_suffix("") not in recorded]


def _only_file(folder: Path, what: str, *patterns: str) -> Path:
    found = sorted(path for each in patterns for path in folder.glob(each) if path.name[0] != ".")
    if len(found) != 1:
        has = listed(path.name for path in found) or "none"
        named = " or ".join(patterns)
        raise InputError(f"{folder} needs one {what}, not compressed, named {named}; it has {has}")
    return found[0]
