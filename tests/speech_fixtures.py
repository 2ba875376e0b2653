"""A tiny language whose phones are pairs of tones, as a folder of one's own and as AN4."""

import math

import numpy as np
import soundfile
from snakemake.utils import update_config

RATE = 16_000
TONES = {"A": (700, 1200), "I": (300, 2400), "U": (350, 750), "S": (4500, 6200), "M": (200, 1600)}
LEXICON = {"ma": ["M A"], "sue": ["S U"], "is": ["I S"], "ami": ["A M I", "A M U"]}
SPEAKERS = ("ann", "bob", "cat", "dan", "eve")
SPLIT = {"validation": ["cat"], "test": ["dan", "eve"]}


def uniform_arpa(words):
    share = f"{-math.log10(len(words) + 1):.4f}"
    rows = ["-99\t<s>", *(f"{share}\t{word}" for word in ["</s>", *words])]
    return "\n".join(["\\data\\", f"ngram 1={len(rows)}", "", "\\1-grams:", *rows, "", "\\end\\\n"])


def say(words, rng, scale=1.0):
    pieces = [np.zeros(1600)]
    for word in words:
        for phone in rng.choice(LEXICON[word]).split():
            times = np.arange(rng.integers(1100, 1800)) / RATE
            pieces.append(sum(np.sin(2 * np.pi * scale * hz * times) for hz in TONES[phone]) / 4)
        pieces.append(np.zeros(rng.choice([0, 1000])))
    audio = np.concatenate([*pieces, np.zeros(1600)])
    return audio + 0.01 * rng.standard_normal(len(audio))


def utterances(count, scale=0.98):
    rng = np.random.default_rng(0)
    for number, speaker in enumerate(SPEAKERS):
        for take in range(count):
            words = rng.choice(list(LEXICON), 1 + take % 3).tolist()
            yield speaker, f"{speaker}{take}", words, say(words, rng, scale + number / 100)


def write_texts(folder, lexicon, arpa, spelt=str):
    ways = ((word, way) for word in LEXICON for way in LEXICON[word])
    (folder / lexicon).write_text("".join(f"{spelt(word)} {way}\n" for word, way in ways))
    (folder / arpa).write_text(uniform_arpa([spelt(word) for word in LEXICON]))


def write_speech(root, count=9):
    for speaker, name, words, audio in utterances(count):
        (root / speaker).mkdir(parents=True, exist_ok=True)
        soundfile.write(root / speaker / f"{name}.wav", audio, RATE)
        (root / speaker / f"{name}.txt").write_text(" ".join(words))
    write_texts(root, "lexicon.txt", "model.arpa")
    return root


def write_an4(root, count=9, scale=0.98):
    (root / "etc").mkdir(parents=True)
    for speaker, name, words, audio in utterances(count, scale):
        part, text = "test" if speaker in SPLIT["test"] else "train", " ".join(words).upper()
        (root / "wav" / part / speaker).mkdir(parents=True, exist_ok=True)
        soundfile.write(root / f"wav/{part}/{speaker}/{name}.wav", audio, RATE)
        text = f"<s> {text} </s>" if part == "train" else text
        for kind, line in (
            ("fileids", f"{part}/{speaker}/{name}"),
            ("transcription", f"{text} ({name})"),
        ):
            with (root / f"etc/an4_{part}.{kind}").open("a") as file:
                print(line, file=file)
    write_texts(root / "etc", "an4.dic", "an4.lm", str.upper)
    return root


def speech_config(dataset, **changes):
    systems = ["monophone", "triphone", "dnn", "dnn_mmi", "dnn_smbr"]
    config = {
        "task": "speech",
        "study": "spoken",
        "dataset": dataset,
        "split": dict(SPLIT),
        "device": "cpu",
        "seeds": 1,
        "monophone": {"iterations": 5, "components": 2},
        "triphone": {"iterations": 1, "components": 2, "states": 22},
        "network": {"width": 24, "dropout": 0},
        "training": {"epochs": 16, "batch_size": 3, "lr": 0.01, "validate_every": 16},
        "augmentation": {"speeds": [0.97], "masked_bands": 2},
        "sequence": {"epochs": 1},
        "decoding": {"lm_weights": [3, 10], "word_penalties": [0, 5]},
        "enabled": ["systems", "phones"],
        "experiments": {
            "systems": {"grid": {"model.temporal": systems}, "costs": True},
            "phones": {"grid": {"model.temporal": ["dnn", "dnn_softmax", "dnn_dcrf"]}},
        },
    }
    update_config(config, changes)
    return config
