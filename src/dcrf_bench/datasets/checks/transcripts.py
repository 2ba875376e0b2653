"""Checks that speech fits its transcripts, its lexicon and its language model."""

import numpy as np

from dcrf_bench.common.errors import Findings, InputError, listed
from dcrf_bench.datasets.speech import Corpus, SpokenRecording
from dcrf_bench.datasets.tracks import check_recordings

SECONDS_A_PHONE = 0.03  # at the least: three states of one frame each
MOST_SECONDS_A_PHONE, SPARE_SECONDS = 0.3, 2  # slow speech takes about half as long
# Every path is searched, and any word can follow any history, so these bound time and memory.
MOST_SECONDS, MOST_PHONES, MOST_WORDS, MOST_HISTORIES = 40, 100, 500, 1000


def check_texts(corpus: Corpus, findings: Findings) -> None:
    """Name the words that the lexicon or the model lacks, and the texts that have no audio."""
    _check_size(corpus)
    for word in sorted(corpus.spoken - corpus.lexicon.keys()):
        names = listed(each.audio.name for each in corpus.transcripts if word in each.words)
        findings.problems.append(f"{corpus.lexicon_file} lacks {word!r}, which is said in {names}")
    for words, lack in (
        (corpus.spoken - corpus.modelled, f"{corpus.arpa_file.name} lacks these spoken words"),
        (corpus.modelled - set(corpus.lexicon), "The lexicon lacks these words of the ARPA model"),
    ):
        if words := words - {"<unk>"}:
            findings.remark(f"{lack}, so that model never gives them: {listed(sorted(words))}")
    if corpus.without_audio:
        names = listed(map(str, corpus.without_audio))
        findings.remark(f"These texts have no audio beside them, so they are left out: {names}")


def _check_size(corpus: Corpus) -> None:
    phones = {phone for ways in corpus.lexicon.values() for way in ways for phone in way}
    histories = {words[:-1] for words, *_ in corpus.ngrams}
    if not corpus.modelled & corpus.lexicon.keys():
        raise InputError(f"{corpus.lexicon_file} has no word of {corpus.arpa_file}")
    for count, most, what in (
        (len(corpus.lexicon), MOST_WORDS, "words in the transcripts and the ARPA model"),
        (len(histories), MOST_HISTORIES, f"histories in {corpus.arpa_file}"),
        (len(phones), MOST_PHONES, f"phones in {corpus.lexicon_file}"),
    ):
        if count > most:
            raise InputError(f"there are {count:,} {what}, and the limit is {most:,}")


def check_utterance(recording: SpokenRecording, findings: Findings) -> None:
    """Refuse an utterance that cannot be trained on, and remark on a transcript that is short."""
    seconds = recording.seconds
    phones = sum(min(map(len, recording.lexicon.get(word, [()]))) for word in recording.words)
    if not recording.words:
        raise InputError(
            f"{recording.source} has no transcript, or an empty one. Write its words in a .txt "
            "file beside it, or in its row of the table"
        )
    if seconds < (least := phones * SECONDS_A_PHONE):
        raise InputError(
            f"{recording.source} is too short for its transcript: it lasts {seconds:.2f} s, "
            f"and {phones} phones take at least {least:.2f} s"
        )
    if seconds > MOST_SECONDS:
        raise InputError(
            f"{recording.source} lasts {seconds:.1f} s; cut it into utterances of at most "
            f"{MOST_SECONDS} s"
        )
    check_recordings([recording])
    spoken, known = _sounding_seconds(recording), recording.lexicon.keys() >= set(recording.words)
    if known and spoken > SPARE_SECONDS + phones * MOST_SECONDS_A_PHONE:
        findings.remark(
            f"{recording.source} has {spoken:.1f} s of sound, but its transcript has only "
            f"{phones} phones. Is the transcript cut short, or another recording's?"
        )


def _sounding_seconds(recording: SpokenRecording) -> float:
    """Return the time in which the level is within 16 dB of the loud frames' level."""
    size = -(-recording.sample_rate // 100)
    levels = np.resize(recording.samples, (len(recording.samples) // size + 1, size)).std(axis=1)
    return recording.seconds * np.mean(levels > 0.15 * np.quantile(levels, 0.99))
