"""AN4 and a folder of one's own speech, as people save them, and what `check` says of them."""

import os
import shutil
import unicodedata

import numpy as np
import pytest
import soundfile

from dcrf_bench.common.errors import Findings, InputError
from dcrf_bench.datasets import speech
from dcrf_bench.datasets.language import read_lexicon
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.tasks.speech.settings import SpeechDatasetSettings
from dcrf_bench.workflow.checks import check_needs
from dcrf_bench.workflow.needs import needs_of
from tests.speech_fixtures import LEXICON, say, speech_config, uniform_arpa, write_an4, write_speech
from tests.studies import small_config, write_rows


@pytest.fixture
def root(tmp_path):
    return write_speech(tmp_path / "speech", count=2)


def songs(root, name="speech"):
    found = speech.list_songs(SpeechDatasetSettings(name=name, root=str(root)))
    return {song.id: song.tracks for song in found}


def checked(root, name="speech", **changes):
    findings = Findings()
    study = load_study(speech_config({"name": name, "root": str(root)}, **changes))
    check_needs(needs_of(study), findings)
    return findings


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_an4s_layout_and_a_table_give_what_the_plain_folder_gives(root, tmp_path):
    plain = songs(root)
    assert songs(write_an4(tmp_path / "an4", count=2), "an4") == plain
    rows = [("Text", "Speaker", "Audio")]
    for path in sorted(root.glob("*/*.txt"), reverse=True):
        text = path.read_text().capitalize().replace(" ", ", ") + "."
        rows.append((text, path.parent.name, f"{path.parent.name}\\{path.stem}.wav"))
        path.unlink()
    write_rows(root / "transcripts.csv", rows)
    assert songs(root) == plain


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_texts_as_windows_and_other_toolkits_write_them(root, encoding):
    plain = songs(root)
    (root / "lexicon.txt").write_text(
        ";;; a comment\n!SIL sil\nMA\t1.0\tM A\nma M A\nsue  S U # rare\nis I S\n\nAMI A M I\n"
        "AMI(2) A M U\nunused Z Z"
    )
    edit(root / "model.arpa", "\\data\\", "Prose about \\data\\ and\n\\1-grams:\n\n\\data\\")
    for path in [*root.rglob("*.txt"), root / "model.arpa"]:
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    (root / "ann/._ann0.wav").write_bytes(b"left by a Mac")
    assert songs(root) == plain


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("lexicon.txt", "S U", "S I"), ("model.arpa", "-0.6990", "-0.7"), ("ann/ann0.txt", "", "ma ")],
)
def test_an_edited_text_changes_the_digest(root, file, old, new):
    before = songs(root)["ann"][0]
    edit(root / file, old, new)
    assert songs(root)["ann"][0] != before


def test_check_names_every_missing_word_and_every_recording_that_cannot_be_used(root):
    assert checked(root).problems == []
    assert "your speech: 5 speakers, 10 utterances" in checked(root).notes
    (root / "ann/ann0.txt").write_text("ma Zebra")
    (root / "bob/bob0.txt").write_text("ami " * 20)
    soundfile.write(root / "cat/cat0.wav", np.zeros(16_000), 16_000)
    soundfile.write(root / "cat/cat1.wav", np.random.default_rng(0).random(41 * 8000), 8000)
    shutil.copy(root / "ann/ann1.wav", root / "eve/eve1.wav")
    expected = [
        "lexicon.txt lacks 'zebra', which is said in ann0.wav",
        "bob0.wav is too short for its transcript",
        "cat0.wav is silent",
        "cat1.wav lasts 41.0 s",
        "eve1.wav is the same recording as",
    ]
    for words, problem in zip(expected, checked(root).problems, strict=True):
        assert words in problem


def test_check_remarks_on_words_that_can_never_be_recognised(root):
    (root / "model.arpa").write_text(uniform_arpa(["ma", "sue", "is", "hall", "<UNK>"]))
    found = checked(root)
    assert found.problems == []
    assert [remark.rpartition(": ")[2] for remark in found.remarks] == ["ami", "hall"]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("model.arpa", "\\end\\", "", "not a whole ARPA model"),
        ("model.arpa", "1=6", "1=7", "declares {1: 7}"),
        ("model.arpa", "-0.6990\tma", "-0,6990\tma", "line 7: expected a log10 probability"),
        ("model.arpa", "-0.6990\tma", "0.2\tma", "line 7: expected a log10 probability"),
        ("model.arpa", "-0.6990\tma", "-0.6990", "line 7: expected a log10 probability"),
        ("model.arpa", "\tma", "\tSUE", "line 8: listed twice"),
        ("model.arpa", "</s>", "end", "no 1-gram </s>"),
        ("lexicon.txt", "S U", "", "line 2: 'sue' has no phones"),
        ("lexicon.txt", "S U", " ".join(f"P{n}" for n in range(200)), "the limit is 100"),
    ],
)
def test_a_faulty_text_is_refused_with_its_cause(root, file, old, new, cause):
    edit(root / file, old, new)
    assert cause in checked(root).problems[0]


def test_files_that_are_missing_or_could_be_mistaken_are_named(root):
    shutil.copy(root / "model.arpa", root / "other.lm")
    assert "it has model.arpa, other.lm" in checked(root).problems[0]
    (root / "other.lm").unlink()
    (root / "bob/bob1.txt").unlink()
    assert "bob1.wav has no transcript" in checked(root).problems[0]
    write_rows(root / "transcripts.csv", [("audio", "speaker", "text"), ("../a.wav", "ann", "ma")])
    assert "line 2: ../a.wav lies outside" in checked(root).problems[0]
    rows = [("ann/ann0.wav", "ann", "ma"), ("ann/ann1.wav", "Ann.", "ma")]
    write_rows(root / "transcripts.csv", [("audio", "speaker", "text"), *rows])
    assert "'Ann.' and 'ann' are one speaker" in checked(root).problems[0]


def test_no_recording_is_left_out_in_silence(root):
    (root / "ann/ann0.wav").unlink()
    assert checked(root).remarks[0].endswith("left out: ann/ann0.txt")
    (root / "bob/monday").mkdir()
    (root / "bob/bob0.wav").rename(root / "bob/monday/bob1.wav")
    (root / "cat/cat0.wav").rename(root / "cat0.wav")
    assert "who speaks in bob/monday/bob1.wav, cat0.wav" in checked(root).problems[0]


def test_a_table_takes_sittings_that_number_their_files_alike(root):
    (root / "bob/monday").mkdir()
    (root / "bob/bob0.wav").rename(root / "bob/monday/bob1.wav")
    rows = [("audio", "speaker", "text")]
    rows += [(name, "bob", "ma") for name in ("bob/bob1.wav", "bob/monday/bob1.wav")]
    write_rows(root / "transcripts.csv", rows)
    assert len(songs(root)["bob"]) == 2
    assert "The songs are bob" in checked(root).problems[0]
    write_rows(root / "transcripts.csv", [*rows, ("bob/none.wav", "bob", "ma")])
    (problem,) = checked(root).problems
    assert "line 4: there is no file" in problem


def test_a_speakers_folder_may_be_a_link(root, tmp_path):
    plain = songs(root)
    (root / "ann").rename(tmp_path / "elsewhere")
    (root / "ann").symlink_to(tmp_path / "elsewhere")
    assert songs(root) == plain


@pytest.mark.parametrize("weight", ["1", "2.5e-05", "0,5", "-0.69", "1 0.2 1.17 2"])
def test_a_number_before_the_phones_is_a_probability(tmp_path, weight):
    (tmp_path / "a.dic").write_text(f"go {weight} G OW\nno N OW\n")
    assert read_lexicon(tmp_path / "a.dic") == {"go": [("G", "OW")], "no": [("N", "OW")]}


@pytest.mark.parametrize("weight", ["", "1"])
def test_digits_may_be_phones(tmp_path, weight):
    (tmp_path / "a.dic").write_text(f"eux {weight} 2\nty {weight} t 1\nunits {weight} 7 8 2\n")
    expected = {"eux": [("2",)], "ty": [("t", "1")], "units": [("7", "8", "2")]}
    assert read_lexicon(tmp_path / "a.dic") == expected


def test_punctuation_goes_unless_it_is_part_of_the_word(root):
    texts = {
        "Come in.": "come in",
        "“Come in.” Get 'em.": "come in get 'em",
        "Get B.": "get b",
        "B. B.": "b. b.",
        "ka:, ka.": "ka: ka",
        "राम। 好。 — „come“": "राम 好 come",
        "Get Mr. [come]": "get mr. [come]",
    }
    words = ["come", "get", "in", "in.", "b", "b.", "em", "'em", "ka", "ka:", "राम", "好", "mr."]
    (root / "model.arpa").write_text(uniform_arpa(words), "utf-8")
    (root / "lexicon.txt").write_text("".join(f"{word} A\n" for word in [*words, "mr"]), "utf-8")
    for path, text in zip(sorted(root.glob("*/*.txt")), texts, strict=False):
        path.write_text(text, "utf-8")
    corpus = speech.Corpus(SpeechDatasetSettings(name="speech", root=str(root)))
    assert [" ".join(each.words) for each in corpus.transcripts[:7]] == list(texts.values())


def test_a_speaker_is_the_same_in_either_form_of_unicode(root):
    on_disk = unicodedata.normalize("NFD", "zoé")
    for old, new in (("eve", on_disk), ("ann", "राम"), ("bob", "रमा")):
        (root / old).rename(root / new)
    assert checked(root, split={"test": ["dan", "zoé"]}).problems == []
    rows = [("zoé/eve0.wav", "zoé", "ma"), (f"{on_disk}/eve1.wav", on_disk, "ma")]
    write_rows(root / "transcripts.csv", [("audio", "speaker", "text"), *rows])
    assert [len(tracks) for tracks in songs(root).values()] == [2]


def test_long_speech_with_a_short_transcript_is_named(root):
    random = np.random.default_rng(0)
    soundfile.write(root / "ann/ann0.wav", say(["ami", "sue"] * 30, random), 16_000)
    soundfile.write(root / "bob/bob0.wav", np.pad(say(["ma"], random), 80_000), 16_000)
    (remark,) = checked(root).remarks
    assert "ann0.wav has 1" in remark
    assert "Is the transcript cut short" in remark


@pytest.mark.parametrize("name", ["speech", "an4"])
def test_a_test_speakers_recording_under_another_speaker_is_refused(tmp_path, name):
    root = (write_an4 if name == "an4" else write_speech)(tmp_path / name, count=3)
    (source,), (copy,) = root.rglob("eve2.wav"), root.rglob("ann2.wav")
    copy.unlink()
    soundfile.write(copy.with_suffix(".mp3"), soundfile.read(source)[0] / 2, 16_000)
    (problem,) = checked(root, name).problems
    assert f"{source} is the same recording as {copy.with_suffix('.mp3')}" in problem
    assert "one is for test and the other for train" in problem


def test_a_large_vocabulary_is_refused(root):
    words = [*LEXICON, *(f"w{number}" for number in range(600))]
    (root / "model.arpa").write_text(uniform_arpa(words))
    (root / "lexicon.txt").write_text("".join(f"{word} A\n" for word in words))
    assert "604 words" in checked(root).problems[0]


def test_speech_and_pitch_do_not_take_each_others_data(root):
    findings, config = Findings(), small_config(dataset={"name": "speech", "root": str(root)})
    check_needs(needs_of(load_study(config)), findings)
    assert "needs `task: speech`" in findings.problems[0]
    with pytest.raises(InputError, match=r"dataset\.name"):
        load_study(speech_config({"name": "bach10"}))


@pytest.mark.skipif("AN4_PATH" not in os.environ, reason="AN4_PATH is not set")
def test_an4_has_its_published_size():
    corpus = speech.Corpus(SpeechDatasetSettings(root=os.environ["AN4_PATH"]))
    test = [each for each in corpus.transcripts if "an4test_clstk" in each.audio.parts]
    assert (len(corpus.transcripts), len(test)) == (948 + 130, 130)
    assert sum(len(each.words) for each in test) == 773
