"""The way from audio to words, to be timed."""

from collections.abc import Callable
from pathlib import Path

from dcrf_bench.tasks.speech.decoding import Decoder, Weights
from dcrf_bench.tasks.speech.front_end import RATE
from dcrf_bench.tasks.speech.settings import SpeechSettings
from dcrf_bench.tasks.speech.speakers import Speaker
from dcrf_bench.tasks.speech.systems.recogniser import Recogniser


def steps(
    system: Recogniser, settings: SpeechSettings, song: Path
) -> tuple[float, Callable[[], object], Callable[[], object]]:
    """One speaker, with the dataset's model. The search is exact, so any weights take as long."""
    speaker, graph = Speaker(song), system.decoding_graph("arpa")
    utterances = speaker.utterances()

    def decode() -> list[list[str]]:
        decoders = (Decoder(system, [each]) for each in utterances)
        return [one.words(graph, *one.paths(graph, Weights(1, 0))) for one in decoders]

    return sum(map(len, speaker.waves)) / RATE, speaker.utterances, decode
