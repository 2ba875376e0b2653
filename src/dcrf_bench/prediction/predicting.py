"""From a recording to a table."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from numpy.typing import ArrayLike

from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction.following import follow
from dcrf_bench.prediction.outputs import Outputs
from dcrf_bench.prediction.shipped import MODELS, shipped_model
from dcrf_bench.prediction.sound import Sound
from dcrf_bench.prediction.tables import frame_table, note_table, semitones_sharp, tuning_of

if TYPE_CHECKING:
    from dcrf_bench.prediction.choosing import Chosen

MOST_VOICES = 4
LOWEST_TUNING_HZ, HIGHEST_TUNING_HZ = 380, 500


def predict(
    audio: str | Path | ArrayLike,
    study: str | Path | None = None,
    model: str | None = None,
    picture: str | Path | None = None,
    *,
    sample_rate: float | None = None,
    voices: int | None = None,
    notes: bool = False,
    tuning: float | None = None,
    output: str | Path | None = None,
    listen: str | Path | None = None,
    force: bool = False,
) -> pd.DataFrame:
    """Return a row every 20 ms, with `time`, `pitch_class`, `name`, `confidence`, `hz` and `midi`.

    Args:
        audio: A recording or a video, or an array of samples with or without channels.
        study: Use a model of this study, by name or results folder, and not a shipped one.
        model: A system of that study, such as `dcrf`, or a run. By default the best on validation.
        picture: Also draw the answer over the spectrogram, in this PNG, PDF or SVG file.
        sample_rate: That of an array, in Hz.
        voices: From 2 to 4 gives a row for each time and `voice`, where 1 is the highest.
        notes: Give a row for each note, with its `start`, `end` and MIDI `note`.
        tuning: A4 in Hz, by which notes are named. By default it is found from the recording.
        output: Also write the answer, as CSV, MIDI or text by this file's ending.
        listen: Also write this WAV file, which plays the answer beside the recording.
        force: Replace these files even if they are not unchanged files of ours.

    In a rest, all but the time is missing. `.attrs` has the `run` that was used, and the `tuning`.
    """
    sound = Sound(audio, sample_rate)
    outputs = Outputs(sound, output, picture, listen, force)
    return Predictor(study, model, voices, notes, tuning).predict(sound, outputs)


class Predictor:
    """Holds a model and its options, which are checked once for any number of recordings."""

    def __init__(
        self,
        study: str | Path | None,
        model: str | None,
        voices: int | None,
        notes: bool,
        tuning: float | None,
    ) -> None:
        if tuning is not None and not LOWEST_TUNING_HZ <= tuning <= HIGHEST_TUNING_HZ:
            limits = f"from {LOWEST_TUNING_HZ} to {HIGHEST_TUNING_HZ}"
            raise InputError(f"the tuning is A4 in Hz, {limits} (got {tuning})")
        if voices not in (None, *range(1, MOST_VOICES + 1)):
            raise InputError(f"voices must be from 1 to {MOST_VOICES} (got {voices!r})")
        self.notes, self.tuning, self.voices = notes, tuning, int(voices or 1)
        self.chosen: Chosen | None = None
        self.task = "melody" if self.voices == 1 else "ensemble"
        if study is None and model in MODELS:
            raise InputError("a shipped model is chosen by `voices`; `model` is one of a study's")
        if study is not None or model is not None:
            from dcrf_bench.prediction.choosing import choose

            self.chosen = choose("demo" if study is None else study, model)
            wanted, self.task = self.task, self.chosen.settings.task_name
            if (self.task == "ensemble") != (wanted == "ensemble"):
                follows = "2 to 4 voices; give --voices" if wanted == "melody" else "only one voice"
                raise InputError(f"{self.chosen.run} follows {follows}")

    def check(self, outputs: Outputs) -> None:
        if self.task == "louder_voice" and (self.notes or outputs.needs_octaves):
            raise InputError(
                "a model of the paper's task names only pitch classes, so it gives no notes, MIDI, "
                "hertz or audio. Write CSV, or leave out --study"
            )

    def predict(self, sound: Sound, outputs: Outputs) -> pd.DataFrame:
        self.check(outputs)
        if self.chosen and self.task == "louder_voice":
            from dcrf_bench.prediction.pitch_classes import predict_classes

            return predict_classes(sound, self.chosen, self.tuning, outputs)
        system = self.chosen.system if self.chosen else shipped_model(self.task)
        found = follow(sound, system, self.voices)
        tuning = self.tuning or tuning_of(found.midi)
        table = (note_table if self.notes else frame_table)(found, semitones_sharp(tuning))
        table.attrs = {"run": self.chosen.run if self.chosen else self.task, "tuning": tuning}
        outputs.write(sound, table, found)
        if outputs.picture:
            from dcrf_bench.prediction.pictures import draw_voices

            draw_voices(outputs.picture, sound, found.midi, tuning)
        return table
