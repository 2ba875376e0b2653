"""From a recording to a table."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
from numpy.typing import ArrayLike

from dcrf_bench.audio.decoding import Block
from dcrf_bench.audio.reading import resampled
from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.labels import midi_to_hz
from dcrf_bench.prediction.choosing import Chosen, choose
from dcrf_bench.prediction.following import Pitches, follow
from dcrf_bench.prediction.live import USUAL_LAG, Schedule, follow_live
from dcrf_bench.prediction.outputs import Outputs
from dcrf_bench.prediction.sound import Sound, arriving_blocks, checked_rate
from dcrf_bench.prediction.tables import frame_table, note_table
from dcrf_bench.tasks.f0.ensemble.settings import MOST_VOICES
from dcrf_bench.tasks.f0.grid import FRAME_RATE, RATE
from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.f0.notes import USUAL_HZ, cut, semitones_sharp, tuning_of

LOWEST_TUNING_HZ, HIGHEST_TUNING_HZ = 380, 500


def predict(
    audio: str | Path | ArrayLike,
    study: str | Path | None = None,
    model: str | Path | None = None,
    picture: str | Path | None = None,
    *,
    sample_rate: float | None = None,
    voices: int | Literal["auto"] | None = None,
    lead: str = "any",
    notes: bool = False,
    guesses: bool = False,
    tuning: float | None = None,
    source: str | Sequence[str] = (),
    output: str | Path | None = None,
    listen: str | Path | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Return a row every 20 ms, with `time`, `pitch_class`, `name`, `confidence`, `hz` and `midi`.

    Args:
        audio: A recording or a video, or an array of samples with or without channels.
        study: Use a model of this study, by name or results folder, and not a shipped one.
        model: A model's file. Or a system or a run of that study; by default its best.
        picture: Also draw the answer over the spectrogram, in this PNG, PDF or SVG file.
        sample_rate: That of an array, in Hz.
        voices: From 2 to 4 follows at most so many, and `"auto"` finds their number. There is
            then a row for each time and `voice`, where 1 is the highest.
        lead: `"voice"` follows only a singer, and `"any"` an instrument too.
        notes: Give a row for each note, with its `start`, `end`, MIDI `note` and `velocity`.
        guesses: In a melody's rests, give the best guess as negative `hz`, as mir_eval reads it.
        tuning: A4 in Hz, by which notes are named. By default it is found from the recording.
        source: For a file of a user's own model, its class, as in `my_model.py:Gru`.
        output: Also write the answer, as CSV, MIDI or text by this file's ending.
        listen: Also write this WAV file, which plays the answer beside the recording.
        force: Replace these files even if they are not unchanged files of ours.

    In a rest, all but the time is missing. `.attrs` has the `run`, `tuning` and `voices`.
    """
    sound = Sound(audio, sample_rate)
    outputs = Outputs(sound, output, picture, listen, force)
    return Predictor(study, model, source, voices, lead, notes, guesses, tuning).predict(
        sound, outputs
    )


def predict_live(
    blocks: Iterable[ArrayLike],
    sample_rate: float,
    *,
    lag: float = USUAL_LAG,
    voices: int | None = None,
    lead: str = "any",
    guesses: bool = False,
    tuning: float | None = None,
    study: str | Path | None = None,
    model: str | Path | None = None,
    source: str | Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `predict` a few at a time, while the audio arrives, in constant memory.

    Args:
        blocks: Arrays of (samples,) or (samples, channels). Their lengths change no answer.
        sample_rate: Theirs, in Hz.
        lag: The most seconds of audio that follow a row's time before the row is given, with
            blocks of up to 30 ms. A longer lag is more accurate, and takes less computing.
        tuning: A4 in Hz, by which notes are named. By default it is 440.

    The other arguments are those of `predict`.
    """
    audio = resampled(arriving_blocks(blocks, checked_rate(sample_rate)), RATE)
    return Predictor(study, model, source, voices, lead, False, guesses, tuning).live(audio, lag)


class Predictor:
    """Holds a model and its options, which are checked once for any number of recordings."""

    def __init__(
        self,
        study: str | Path | None,
        model: str | Path | None,
        sources: str | Sequence[str],
        voices: int | str | None,
        lead: str,
        notes: bool,
        guesses: bool,
        tuning: float | None,
    ) -> None:
        if tuning is not None and not LOWEST_TUNING_HZ <= tuning <= HIGHEST_TUNING_HZ:
            limits = f"from {LOWEST_TUNING_HZ} to {HIGHEST_TUNING_HZ}"
            raise InputError(f"the tuning is A4 in Hz, {limits} (got {tuning})")
        self.counts_voices = voices == "auto"
        if isinstance(voices := MOST_VOICES if self.counts_voices else voices, str):
            raise InputError(f"voices must be from 1 to {MOST_VOICES}, or auto (got {voices!r})")
        voices = 1 if voices is None else voices
        chosen = choose(study, model, voices, [sources] if isinstance(sources, str) else sources)
        chosen.check_voices(voices)
        self.chosen, self.is_shipped = chosen.for_lead(lead), study is None and model is None
        self.voices, self.notes, self.guesses, self.tuning = int(voices), notes, guesses, tuning

    def check(self, outputs: Outputs) -> None:
        gives = self.chosen.system.gives
        if gives != "hertz" and (self.notes or self.guesses or outputs.needs_octaves):
            raise InputError(
                f"{self.chosen.name} names only {gives}, so it gives no notes, MIDI, hertz or "
                "audio. Write CSV, or use a shipped model"
            )
        self._check_guesses(outputs.is_midi)

    def _check_guesses(self, is_midi: bool) -> None:
        if self.guesses and (self.notes or self.voices > 1 or is_midi):
            raise InputError("--guesses is for a melody's frames, not for notes, MIDI or --voices")

    def predict(self, sound: Sound, outputs: Outputs) -> pd.DataFrame:
        self.check(outputs)
        if self.chosen.system.gives == "pitch classes":
            from dcrf_bench.prediction.pitch_classes import predict_classes

            return predict_classes(sound, self.chosen, self.tuning, outputs)
        chosen, as_notes = self.chosen, self.notes or outputs.is_midi
        found = follow(sound, chosen.system, self.voices, as_notes)
        if self.counts_voices and (voices := found.count_voices()) < self.voices:
            chosen = choose(None, None, voices) if self.is_shipped else chosen
            found = follow(sound, chosen.system, max(voices, chosen.system.voices[0]), as_notes)
        tuning = self.tuning or tuning_of(found.midi)
        table = self._table(found, tuning, chosen)
        outputs.write(sound, table, found)
        if outputs.picture:
            from dcrf_bench.prediction.pictures import draw_voices

            notes = cut(found.midi, found.onsets, semitones_sharp(tuning)) if as_notes else []
            draw_voices(outputs.picture, sound, found.midi, tuning, notes)
        return table

    def live(self, blocks: Iterator[Block], lag: float) -> Iterator[pd.DataFrame]:
        """Refuse at once what cannot be done live, and then yield tables. Blocks are at RATE."""
        if not isinstance(system := self.chosen.system, NetworkTracker):
            name = self.chosen.name
            raise InputError(f"live rows need a melody or ensemble network, and {name} is none")
        if self.counts_voices:
            raise InputError("live rows cannot wait for the voices to be counted. Give a number")
        self._check_guesses(is_midi=False)
        schedule = Schedule.within(lag, system)

        def rows(first: int, found: Pitches) -> pd.DataFrame:
            table = self._table(found, self.tuning or USUAL_HZ, self.chosen)
            table.index += first * self.voices
            table["time"] = table.index // self.voices / FRAME_RATE
            return table

        return (rows(*each) for each in follow_live(blocks, system, self.voices, schedule))

    def _table(self, found: Pitches, tuning: float, chosen: Chosen) -> pd.DataFrame:
        table = (note_table if self.notes else frame_table)(found, semitones_sharp(tuning))
        if self.guesses:
            table["hz"] = table.hz.fillna(pd.Series(-midi_to_hz(found.guesses[0]).round(2)))
        if self.counts_voices and "voice" not in table:  # the same columns, whatever is found
            table.insert(2 if self.notes else 1, "voice", 1)
        table.attrs = {"run": chosen.name, "tuning": tuning, "voices": len(found.midi)}
        return table
