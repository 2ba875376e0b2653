"""Compiled graphs against enumeration of sentences, and counted n-grams against their sums."""

import itertools
import math

import numpy as np
import pytest
import torch

from dcrf_bench.crf import soft_score, viterbi
from dcrf_bench.tasks.speech.compiling import Compiler
from dcrf_bench.tasks.speech.graph import NO_WORD
from dcrf_bench.tasks.speech.ngrams import bigram

# With a homophone, a word that begins another, a word of one phone, and two pronunciations.
LEXICON = {"a": [["X"]], "ab": [["X", "Y"]], "b": [["Y", "Y"], ["Y"]], "eh": [["X"]]}
SENTENCES = [["a", "b"], ["ab"], ["b", "eh", "b"], ["a", "b"]]
PHONES = {"X": 1, "Y": 2}
TYING = np.arange(81).reshape(3, 3, 3, 3)  # no two triphones share a state
TRIGRAM = [
    *((words, p, -0.2 * (words == ("a", "b")) + back) for words, p, back in bigram(SENTENCES)),
    (("a", "b", "ab"), -0.05, 0),
]


def log10_probability(ngrams, history, word):
    """The best of the n-gram itself and of backing off, as in any graph of this kind."""
    table = {tuple(words): numbers for words, *numbers in ngrams}
    own = table.get((*history, word), [-math.inf])[0]
    if not history:
        return own
    return max(own, table.get(history, (0, 0))[1] + log10_probability(ngrams, history[1:], word))


def ways_to_say(words, most_phones):
    """Each as the tied states of its triphones."""
    for ways in itertools.product(*(LEXICON[word] for word in words)):
        for pauses in itertools.product(range(most_phones + 1), repeat=len(words) + 1):
            phones = [0] * pauses[0]
            for way, pause in zip(ways, pauses[1:], strict=True):
                phones += [PHONES[phone] for phone in way] + [0] * pause
            if 0 < len(phones) <= most_phones:
                around = [0, *phones, 0]
                yield TYING[around[:-2], phones, around[2:]].ravel()


def path_scores(scores, states, stay):
    for cuts in itertools.combinations(range(1, len(scores)), len(states) - 1):
        lengths = np.diff([0, *cuts, len(scores)])
        heard = scores[np.arange(len(scores)), states.repeat(lengths)].sum()
        yield heard + ((lengths - 1) * np.log(stay[states]) + np.log1p(-stay[states])).sum()


@pytest.mark.parametrize("ngrams", [bigram(SENTENCES), TRIGRAM], ids=["bigram", "trigram"])
def test_decoding_finds_the_best_of_all_sentences(ngrams):
    compiler, rng, found = Compiler(LEXICON), np.random.default_rng(0), set()
    graph = compiler.of_ngrams(ngrams, TYING)
    sentences = [words for n in range(4) for words in itertools.product(LEXICON, repeat=n)]
    ways = {words: list(ways_to_say(words, 3)) for words in sentences}
    for _ in range(12):
        scores, stay = 6 * rng.standard_normal((10, 81)), rng.uniform(0.2, 0.8, 81)
        totals = {}
        for words in sentences:
            whole = ("<s>", *words, "</s>")
            steps = ((whole[max(0, n - 2) : n], whole[n]) for n in range(1, len(whole)))
            grammar = math.log(10) * sum(log10_probability(ngrams, *step) for step in steps)
            heard = (total for way in ways[words] for total in path_scores(scores, way, stay))
            grammar -= 0.01 * words.count("eh")
            totals[words] = max(heard, default=-math.inf) + 2 * grammar + 3 * len(words)
        chain = graph.chain(torch.tensor(stay), lm_weight=2, penalty=-3)
        of_states = torch.tensor(scores)[None, :, graph.tied_states]
        ended = graph.words[viterbi(of_states, **chain)[0].unique_consecutive()]
        words = tuple(compiler.words[word] for word in ended[ended != NO_WORD])
        best = soft_score(of_states, gamma=1e-4, **chain).item()
        assert totals[words] == pytest.approx(max(totals.values())) == pytest.approx(best, abs=2e-3)
        found.add(words)
    assert len(found) > 5


@pytest.mark.parametrize("words", [(), ("b",), ("a", "b")])
def test_a_transcripts_graph_sums_over_every_way_to_say_it(words):
    rng = np.random.default_rng(1)
    scores, stay = rng.standard_normal((11, 81)), rng.uniform(0.2, 0.8, 81)
    graph = Compiler(LEXICON).of_transcript(words, TYING)
    every = [total for way in ways_to_say(words, 3) for total in path_scores(scores, way, stay)]
    of_states = torch.tensor(scores)[None, :, graph.tied_states]
    found = soft_score(of_states, **graph.chain(torch.tensor(stay))).item()
    assert found == pytest.approx(np.logaddexp.reduce(every))


def test_the_bigram_is_witten_and_bells_and_sums_to_one():
    ngrams = bigram(SENTENCES, ["unheard", "<s>"])
    words = [*LEXICON, "unheard", "</s>"]
    for history in ["<s>", *words[:-1]]:
        assert sum(10 ** log10_probability(ngrams, (history,), w) for w in words) == pytest.approx(
            1
        )
    # "a" is followed twice by one kind of word. "b" is said 4 times in 12, or smoothed 5 in 18.
    assert 10 ** log10_probability(ngrams, ("a",), "b") == pytest.approx(2 / 3 + 5 / 18 / 3)


def test_the_compiler_says_nothing_but_its_warnings(capfd):
    Compiler(LEXICON).of_ngrams(TRIGRAM, TYING)
    assert capfd.readouterr().err == ""
    Compiler(LEXICON).of_ngrams([*TRIGRAM, (("ab", "ab", "b"), -1, 0)], TYING)
    assert "no parent" in capfd.readouterr().err
