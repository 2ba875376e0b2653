"""Reads the texts that go with speech: its words, its lexicon and its ARPA model."""

import math
import re
import unicodedata
from collections import Counter
from itertools import dropwhile, takewhile
from pathlib import Path

from dcrf_bench.common.errors import InputError, refuse_rows
from dcrf_bench.datasets.tables import is_number, read_sheets

ENDS = "<s>", "</s>"
NO_WORDS = *ENDS, "<sil>", "!sil", "<eps>"
_NO_PUNCTUATION = "[]{}%#@&*_/\\"  # transcripts mark noises and fillers with these

Words = tuple[str, ...]
Lexicon = dict[str, list[Words]]  # each word's pronunciations
Ngram = tuple[Words, float, float]  # with its log10 probability and back-off weight


def read_lexicon(path: Path) -> Lexicon:
    """Read lines of a word and its phones, as Sphinx, Kaldi and Montreal's aligner write them."""
    entries = {
        line: (spelling, rest[: rest.index("#")] if "#" in rest else rest)
        for line, (spelling, *rest) in word_rows(path).items()
        if not spelling.startswith((";;", "#"))
    }
    # X-SAMPA has phones such as "1", which show by standing where no probability can.
    rests = [rest for _, rest in entries.values() if len(rest) > 1]
    symbols = {each for rest in rests for each in list(dropwhile(is_number, rest)) or rest}
    weighted = all(rest[1:] and _is_probability(rest[0]) for _, rest in entries.values())
    lexicon: Lexicon = {}
    problems = []
    for line, (spelling, rest) in entries.items():
        phones = tuple(
            each
            for each in rest[weighted:]
            if not is_number(each) or (each.isdecimal() and each in symbols)
        )
        if (word := _folded(re.sub(r"\(\d+\)$", "", spelling))) in NO_WORDS:
            continue
        if not phones:
            problems.append(f"line {line}: {spelling!r} has no phones after it")
        elif phones not in lexicon.setdefault(word, []):
            lexicon[word].append(phones)
    refuse_rows(path, problems)
    return lexicon


def _is_probability(text: str) -> bool:
    return is_number(text) and float(text.replace(",", ".")) <= 1


def read_arpa(path: Path) -> list[Ngram]:
    """Read and check an n-gram model, since its compiler ends the whole process at a fault."""
    rows = word_rows(path)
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
    if missing := [end for end in ENDS if (end,) not in ngrams]:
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


def word_rows(path: Path) -> dict[int, list[str]]:
    """Return the words of each line that has any, by its number."""
    lines = enumerate(read_sheets(path)[0].lines, start=1)
    return {number: line.split() for number, line in lines if line.strip()}


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word).lower().replace("’", "'")


def words_of(*written: str) -> Words:
    """Return the words in lower case, without the marks for silence and a sentence's ends."""
    return tuple(word for word in map(_folded, written) if word not in NO_WORDS)


def without_punctuation(words: Words, lexicon: Lexicon, modelled: set[str]) -> Words:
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
