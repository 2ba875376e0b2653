"""N-gram models that are counted from the training transcripts."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

START, END = "<s>", "</s>"
Ngram = tuple[Sequence[str], float, float]  # words, log10 probability, log10 back-off weight


def unigram(sentences: Iterable[Sequence[str]], vocabulary: Iterable[str] = ()) -> list[Ngram]:
    """Estimate a unigram, in which each word is counted once more than it is said."""
    counts = Counter(word for sentence in sentences for word in (*sentence, END))
    counts.update({*counts, *vocabulary} - {START})
    shares = ((word, counts[word] / counts.total()) for word in sorted(counts))
    return [((START,), -99, 0), *(((word,), math.log10(share), 0) for word, share in shares)]


def bigram(sentences: Sequence[Sequence[str]], vocabulary: Iterable[str] = ()) -> list[Ngram]:
    """Estimate a bigram, interpolated as by Witten and Bell, which has nothing to tune."""
    alone = {words[0]: logarithm for words, logarithm, _ in unigram(sentences, vocabulary)}
    pairs = Counter(pair for sentence in sentences for pair in pairwise((START, *sentence, END)))
    seen, kinds = Counter(first for first, _ in pairs.elements()), Counter(a for a, _ in pairs)
    spared = {word: kinds[word] / (seen[word] + kinds[word]) for word in seen}
    ngrams: list[Ngram] = [((w,), alone[w], math.log10(spared.get(w, 1))) for w in alone]
    for (first, second), count in sorted(pairs.items()):
        share = (1 - spared[first]) * count / seen[first] + spared[first] * 10 ** alone[second]
        ngrams.append(((first, second), math.log10(share), 0))
    return ngrams
