"""Print the tables of the shipped models' cards.

python -m tests.prediction.score_shipped [melody] [songs] [ensemble] [counts] [lag] [speed]

It needs BACH10_PATH and MIR1K_PATH; `songs` also needs MIREX05_PATH, and in DCRF_DATA_PATH a
manifest of singers and bands. The shipped models are called as a user calls them, and
mir_eval scores them.
"""

import itertools
import os
import sys
import time
import warnings

import mir_eval
import numpy as np
import pandas as pd
import scipy.signal
import soxr
import torch

from dcrf_bench.audio.effects import room_response
from dcrf_bench.datasets import bach10, mir1k, standard_sets
from dcrf_bench.datasets.custom import loader as custom
from dcrf_bench.prediction import predict, predict_live
from dcrf_bench.settings.run import DatasetSettings
from dcrf_bench.tasks.f0.basic_pitch import BasicPitchTracker
from dcrf_bench.tasks.f0.melody.outside import SwiftTracker
from dcrf_bench.tasks.registry import task_named
from tests.prediction.soloists import RATE, SOLOISTS, solo

LAGS = 0.3, 0.5, 0.75, 1.5  # seconds
SWIFT = SwiftTracker(task_named("melody").defaults)
BASIC_PITCH = BasicPitchTracker(task_named("ensemble").defaults)


def hertz(midi):
    return 440 * 2 ** ((midi - 69) / 12) * (midi > 0)


def take(samples, rate, notes):
    """Its samples, and its labels in hertz every 10 ms."""
    audio = soxr.resample(samples.astype(np.float32), rate, RATE)
    return audio, hertz(notes.exactly_at(np.arange(len(audio) // 160) / 100 + 1e-4))


def songs(loader, variable, names=None, name=None):
    name = name or loader.__name__.rpartition(".")[2]
    dataset = DatasetSettings(name=name, root=os.environ[variable], labels="hertz")
    for name in names or [song.id for song in loader.list_songs(dataset)]:
        yield [
            take(t.samples, t.sample_rate, t.notes) for t in loader.read_song(dataset, name, RATE)
        ]


def over(lead, other, decibels):
    backing = np.resize(other[0], len(lead[0])) / other[0].std()
    return lead[0] / lead[0].std() + backing * np.float32(10 ** (-decibels / 20)), lead[1]


def together(stems):
    audio, truth = zip(*stems, strict=True)
    return sum(each[: min(map(len, audio))] for each in audio), np.array(
        [each[: min(map(len, truth))] for each in truth]
    )


def in_a_room(audio):
    room = room_response(0.6, RATE, np.random.default_rng(0)).astype(np.float32)
    return scipy.signal.oaconvolve(audio, room)[: len(audio)]


def melody_accuracies(hz, truth):
    """Raw pitch and overall accuracy."""
    times = np.arange(len(truth[::2])) / 50
    found = mir_eval.melody.evaluate(times, truth[::2], times, hz[: len(times)])
    return [found["Raw Pitch Accuracy"], found["Overall Accuracy"]]


def multipitch_f(hz, truth):
    """Of (frames, pitches)."""

    def ragged(frames, rate):
        return np.arange(len(frames)) / rate, [each[each > 0] for each in frames]

    found = mir_eval.multipitch.metrics(*ragged(truth.T, 100), *ragged(hz, 50))
    return mir_eval.util.f_measure(*found[:2])


def melody_scores(audio, truth):
    """Raw pitch and overall accuracy: ours, and SwiftF0's at a threshold of 0.5."""
    ours = predict(audio, sample_rate=RATE, guesses=True).hz.fillna(0).to_numpy()
    swift = SWIFT.predict(torch.from_numpy(audio)[None])
    theirs = hertz(swift.midi[0]) * np.where(swift.voicing[0] >= 0.5, 1, -1)
    return melody_accuracies(ours, truth) + melody_accuracies(theirs, truth)


def ensemble_scores(audio, truth):
    """Multi-pitch F: ours, and Basic Pitch's with its own thresholds."""
    ours = predict(audio, sample_rate=RATE, voices=len(truth)).hz.fillna(0).to_numpy()
    theirs = hertz(BASIC_PITCH.predict(torch.from_numpy(audio)[None], len(truth)).midi).T
    return [multipitch_f(hz, truth) for hz in (ours.reshape(-1, len(truth)), theirs)]


def lead_scores(audio, truth):
    """Overall accuracy for any lead, and for a singer."""
    tables = (predict(audio, sample_rate=RATE, lead=lead) for lead in ("any", "voice"))
    return [melody_accuracies(table.hz.fillna(0).to_numpy(), truth)[1] for table in tables]


def count_scores(audio, truth):
    """Whether `--voices auto` finds their number, and the F of `--voices 4`."""
    counted = predict(audio, sample_rate=RATE, voices="auto").attrs["voices"]
    found = predict(audio, sample_rate=RATE, voices=4).hz.fillna(0).to_numpy()
    return [counted == len(truth), multipitch_f(found.reshape(-1, 4), truth)]


def lag_scores(audio, truth):
    """A melody's overall accuracy or an ensemble's F: live at each of LAGS, and then offline."""
    voices = len(np.atleast_2d(truth))
    tables = [pd.concat(predict_live([audio], RATE, voices=voices, lag=lag)) for lag in LAGS]
    tables.append(predict(audio, sample_rate=RATE, voices=voices))
    found = (table.hz.fillna(0).to_numpy() for table in tables)
    if voices == 1:
        return [melody_accuracies(hz, truth)[1] for hz in found]
    return [multipitch_f(hz.reshape(-1, voices), truth) for hz in found]


def melody_tests(chorales, clips):
    yield "MIR-1K's test singers at 0 dB", [over(voice, band, 0) for voice, band in clips]
    yield "The same singers alone", [voice for voice, _ in clips]
    yield "The same singers in a room", [(in_a_room(audio), hz) for (audio, hz), _ in clips[::3]]
    for place, name in enumerate(["violin", "clarinet", "saxophone", "bassoon"]):
        yield f"Bach10's {name} alone", [stems[place] for stems in chorales]
    for decibels in (10, 0):
        leads = [over(stems[n % 3], clips[5 * n][1], decibels) for n, stems in enumerate(chorales)]
        yield f"Its upper three, each over a MIR-1K band at {decibels} dB", leads
    for name in SOLOISTS:
        yield name, [take(*solo(name))]


def ensemble_tests(chorales, clips):
    quartets = [together(stems) for stems in chorales]
    yield "Bach10's ten real quartets, seven of which guided the design", quartets
    yield "The same in a room", [(in_a_room(audio), truth) for audio, truth in quartets]
    voices, random = (
        [(audio / audio.std(), hz) for (audio, hz), _ in clips],
        np.random.default_rng(0),
    )
    for count in (2, 4):
        crowds = [
            together([voices[n] for n in random.choice(len(voices), count, replace=False)])
            for _ in range(12)
        ]
        yield f"{count} unrelated clips of MIR-1K's test singers at once", crowds
    yield "Those 4 in a room", [(in_a_room(audio), truth) for audio, truth in crowds]


def song_tests(chorales, clips):
    yield "MIR-1K's test singers at 0 dB", [over(voice, band, 0) for voice, band in clips]
    yield "MIREX05", [mix for (mix,) in songs(standard_sets, "MIREX05_PATH", name="mirex05")]
    own = list(songs(custom, "DCRF_DATA_PATH", name="custom"))
    yield "Singers 3 dB below their bands", [over(*pair, -3) for pair in own if len(pair) == 2]
    yield "The bands alone", [tracks[-1] for tracks in own]


def count_tests(chorales, clips):
    for count, title in enumerate(["Solos", "Duets", "Trios", "Quartets"], 1):
        choices = [list(itertools.combinations(stems, count)) for stems in chorales]
        yield title, [together(each[n % len(each)]) for n, each in enumerate(choices)]


def lag_tests(chorales, clips):
    print(f"| Lag | {' | '.join(f'{lag} s' for lag in LAGS)} | Offline |")
    yield "Every third of MIR-1K's test clips at 0 dB, overall", [over(*c, 0) for c in clips[::3]]
    yield "Bach10 01–03, multi-pitch F", [together(stems) for stems in chorales[:3]]


def speeds(takes):
    calls = {
        "melody": lambda audio: predict(audio, sample_rate=RATE),
        "SwiftF0": lambda audio: SWIFT.detector.detect(audio, RATE),
        "ensemble": lambda audio: predict(audio, sample_rate=RATE, voices=4),
        "Basic Pitch": BASIC_PITCH.transcribe,
    }
    seconds = {name: [] for name in calls}
    for name in list(calls) * 2:
        start = time.process_time()
        for audio in takes:
            calls[name](audio)
        seconds[name].append(time.process_time() - start)
    return {name: round(sum(map(len, takes)) / RATE / min(each)) for name, each in seconds.items()}


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Estimate times not equal|.* has no voiced frames")
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    chorales, wanted = (
        list(songs(bach10, "BACH10_PATH")),
        sys.argv[1:] or ["melody", "songs", "ensemble", "counts", "lag", "speed"],
    )
    singers = songs(mir1k, "MIR1K_PATH", mir1k.TEST_SINGERS)
    clips = [pair for tracks in singers for pair in zip(tracks[::2], tracks[1::2], strict=True)]
    tables = {
        "melody": (melody_tests, melody_scores),
        "ensemble": (ensemble_tests, ensemble_scores),
        "songs": (song_tests, lead_scores),
        "counts": (count_tests, count_scores),
        "lag": (lag_tests, lag_scores),
    }
    for tests, score in (tables[name] for name in wanted if name in tables):
        for title, takes in tests(chorales, clips):
            means = np.mean([score(*each) for each in takes], axis=0)
            print(f"| {title} | {' | '.join(f'{mean:.3f}' for mean in means)} |", flush=True)
    if "speed" in wanted:
        takes = [together(stems)[0] for stems in chorales]
        print("Times real time on one core, file by file:", speeds(takes))
        print("As one file:", speeds([np.concatenate(takes)]))
