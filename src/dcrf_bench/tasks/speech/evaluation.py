"""A trained recogniser's errors on the validation speakers, and on the test speakers."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.tasks.speech.compiling import SILENCE
from dcrf_bench.tasks.speech.decoding import EDITS, Decoder, Weights, count_errors
from dcrf_bench.tasks.speech.front_end import RATE
from dcrf_bench.tasks.speech.graph import NO_WORD, StateGraph
from dcrf_bench.tasks.speech.settings import SpeechSettings
from dcrf_bench.tasks.speech.speakers import Speaker, utterances_of
from dcrf_bench.tasks.speech.systems.recogniser import Recogniser
from dcrf_bench.tasks.task import Evaluation, TimedSteps

Frames = dict[str, np.ndarray]


def evaluate(
    system: Recogniser,
    settings: SpeechSettings,
    validation: list[Path],
    tests: Mapping[str, list[Path]],
    device: torch.device,
) -> Evaluation:
    """Choose the language model's weight and the word penalty on validation, for each test."""

    @cache
    def decoder_of(phone_decoder: str, *paths: Path) -> Decoder:
        system.decoder = phone_decoder
        return Decoder(system, utterances_of(list(paths)))

    held_out, grid = decoder_of("own", *validation), settings.decoding
    usual, _ = held_out.validate(grid)
    found = [_score("validation", "validation", held_out, system.decoding_graph("arpa"), usual)]
    for name, paths in tests.items():
        condition = settings.evaluation.conditions[name]
        graph = system.decoding_graph(condition.language_model)
        held_out = decoder_of(condition.decoder, *validation)
        weights, _ = held_out.best_weights(graph, grid.lm_weights, grid.word_penalties)
        found.append(_score("test", name, decoder_of(condition.decoder, *paths), graph, weights))
    frames = [each for _, own in found for each in own]
    joined = {key: np.concatenate([each[key] for each in frames]) for key in frames[0]}
    return Evaluation([score for score, _ in found], joined)


def _score(
    split: str, condition: str, decoder: Decoder, graph: StateGraph, weights: Weights
) -> tuple[dict[str, Any], list[Frames]]:
    paths = list(decoder.paths(graph, weights))
    rows: list[dict[str, Any]] = [
        {
            "song": each.speaker,
            "utterance": each.name,
            "frames": len(each),
            "words": len(each.words),
        }
        | count_errors(each.words, decoder.words(graph, path))
        for each, path in zip(decoder.utterances, paths, strict=True)
    ]
    counts = {key: sum(row[key] for row in rows) for key in ("words", *EDITS.values())}
    score = {
        "split": split,
        "condition": condition,
        "wer": sum(counts[key] for key in EDITS.values()) / counts["words"],
        "counts": counts | weights._asdict() | {"states": len(graph), "arcs": len(graph.costs)},
        "utterances": rows,
    }
    return score, [_frames(decoder, graph, path) for path in paths]


def _frames(decoder: Decoder, graph: StateGraph, path: Tensor) -> Frames:
    """Return each frame's word, that word's place counted from 1, and its phone."""
    left = (graph.words[path[:-1]] != NO_WORD) & (path[1:] != path[:-1])
    places = (1 + np.append(0, left.cumsum(0))) * (graph.phones[path] != SILENCE).numpy()
    return {
        "place": np.where(places, places, -1),
        "word": np.array(["", *decoder.words(graph, path)])[places],
        "phone": np.array(["", *decoder.system.compiler.phones[1:]])[graph.phones[path]],
    }


def timed_steps(system: Recogniser, settings: SpeechSettings, file: Path) -> TimedSteps:
    """Decode one speaker. The search is exact, so any weights take as long."""
    speaker, graph = Speaker(file), system.decoding_graph("arpa")
    utterances = speaker.utterances()

    def decode() -> list[list[str]]:
        decoders = (Decoder(system, [each]) for each in utterances)
        return [one.words(graph, *one.paths(graph, Weights(1, 0))) for one in decoders]

    return TimedSteps(sum(map(len, speaker.waves)) / RATE, speaker.utterances, decode)
