"""Tiny stand-ins for MIR-1K and for a SoundFont, and small studies on them."""

import os
import struct
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import soundfile
from snakemake.utils import update_config

from dcrf_bench.datasets import songs
from tests.fixtures import harmonic_tones

SINGERS = ("amy", "ariel", "stool")  # for training, validation and test


def write_mir1k(root, singers=SINGERS, seconds=1.5):
    """Each clip has two notes and a rest, over a steady chord."""
    for folder in ("Wavfile", "PitchLabel"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    times = 0.02 * np.arange(1, round(seconds / 0.02))
    for number, singer in enumerate(singers):
        notes = [(0.1, 0.6, 57.2 + number), (0.6, seconds - 0.3, 62 + 2 * number)]
        backing = harmonic_tones([(0, seconds, 40 + number), (0, seconds, 47)], seconds, 16_000)
        audio = np.c_[backing / 2, harmonic_tones(notes, seconds, 16_000)]
        soundfile.write(root / f"Wavfile/{singer}_1_01.wav", audio, 16_000)
        midi = sum(pitch * ((start <= times) & (times < end)) for start, end, pitch in notes)
        np.savetxt(root / f"PitchLabel/{singer}_1_01.pv", midi, "%.3f")
    return root


def write_mirex05(root, clips=3, seconds=1.5):
    """Each clip is two notes over a low one, with a row of hertz every 10 ms."""
    root.mkdir(parents=True, exist_ok=True)
    for number in range(1, clips + 1):
        write_clip(root / f"train0{number}.wav", root / f"train0{number}REF.txt", number, seconds)
    return root


def write_clip(audio, labels, number, seconds=1.5, separator="\t", band=0.2):
    notes = [(0.1, 0.7, 64.5 + number), (0.7, seconds - 0.1, 71.3 - 3 * number)]
    times = np.arange(round(seconds * 100)) / 100
    hz = sum(440 * 2 ** ((n - 69) / 12) * ((a <= times) & (times < b)) for a, b, n in notes)
    low = harmonic_tones([(0, seconds, 43.4 + number)], seconds, 16_000)
    for path in (audio, labels):
        path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(audio, harmonic_tones(notes, seconds, 16_000) + band * low, 16_000)
    np.savetxt(labels, np.c_[times, hz], "%.6g", separator)


def write_soundfont(path, program=40):
    """One program, which loops a period of 441 Hz and is tuned down to 440."""
    pytest.importorskip("tinysoundfont")

    def chunk(name, *contents):
        body = b"".join(contents)
        return name + struct.pack("<I", len(body)) + body

    def rows(name, layout, *values):
        return chunk(name, *(struct.pack(layout, *row) for row in values))

    phase = 2 * np.pi * np.arange(400) / 100
    samples = (9000 * (np.sin(phase) + np.sin(2 * phase) / 2)).astype("<i2")
    preset, none = "<20s3H3I", (b"", 0, 0, 0, 0, 0, 0, 0, 0, 0)
    tables = (
        rows(b"phdr", preset, (b"Tone", program, 0, 0, 0, 0, 0), (b"EOP", 0, 0, 1, 0, 0, 0)),
        rows(b"pbag", "<2H", (0, 0), (1, 0)),
        chunk(b"pmod", bytes(10)),
        rows(b"pgen", "<2H", (41, 0), (0, 0)),
        rows(b"inst", "<20sH", (b"Tone", 0), (b"EOI", 1)),
        rows(b"ibag", "<2H", (0, 0), (2, 0)),
        chunk(b"imod", bytes(10)),
        rows(b"igen", "<2H", (54, 1), (53, 0), (0, 0)),
        rows(b"shdr", "<20s5IBb2H", (b"Tone", 0, 400, 100, 300, 44_100, 69, -4, 0, 1), none),
    )
    sound = chunk(b"LIST", b"sdta", chunk(b"smpl", samples.tobytes(), bytes(92)))
    path.write_bytes(chunk(b"RIFF", b"sfbk", sound, chunk(b"LIST", b"pdta", *tables)))
    return path


@contextmanager
def few_songs(folder, *kinds):
    """The dataset `songs` with two tracks of each of these kinds, from the stand-ins."""
    paths = {"SOUNDFONT_PATH": str(write_soundfont(folder / "a.sf2"))}
    paths |= {"MUSIC_PATH": str(folder / "mir1k/Wavfile")}
    few = {kind: (songs._KINDS[kind][0], 2, songs._KINDS[kind][2]) for kind in kinds}
    with mock.patch.dict(os.environ, paths), mock.patch.dict(songs._KINDS, few, clear=True):
        yield


def f0_config(task, dataset, **changes):
    config = {
        "task": task,
        "study": task,
        "dataset": dataset,
        "device": "cpu",
        "seeds": 1,
        "model": {"units": 4, "phrase_units": 4, "lstm_units": 2},
        "training": {
            "epochs": 2,
            "validate_every": 1,
            "segments_per_epoch": 8,
            "segment_seconds": 0.5,
        },
        "enabled": ["modules"],
        "experiments": {"modules": {"grid": {"model.temporal": ["dcrf", "none"]}}},
    }
    update_config(config, changes)
    return config
