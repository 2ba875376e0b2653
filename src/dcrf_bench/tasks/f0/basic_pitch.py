"""Basic Pitch, through its own package."""

import io
import logging
import tempfile
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io.wavfile
from torch import Tensor

from dcrf_bench.tasks.f0.grid import FRAME_RATE, HOP, RATE
from dcrf_bench.tasks.f0.settings import F0Settings
from dcrf_bench.tasks.f0.tracker import OutsideTracker, PitchTracks


class BasicPitchTracker(OutsideTracker):
    settings: F0Settings
    tunes_threshold, names_voices = False, False

    @cached_property
    def package(self) -> tuple[Any, Any]:
        """Return its `predict`, and its model on one thread, as every row has."""
        import onnxruntime

        from dcrf_bench.patches import safe_librosa  # noqa: F401  (it imports librosa itself)

        logging.disable()  # of its advice to install TensorFlow
        from basic_pitch import FilenameSuffix, build_icassp_2022_model_path, inference

        logging.disable(logging.NOTSET)
        path = str(build_icassp_2022_model_path(FilenameSuffix.onnx))
        model, options = inference.Model(path), onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        model.model = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return inference.predict, model

    def size(self) -> int:
        return 16_782  # as its paper states it

    def predict(self, audio: Tensor, voices: int = 1) -> PitchTracks:
        """Give all its notes. Of a melody's frames, each has the loudest note that sounds in it."""
        samples = self.mono(audio)
        notes, times = self.transcribe(samples), np.arange(1 + len(samples) // HOP) / FRAME_RATE
        roll = np.zeros((128, len(times)), np.float32)
        for start, end, pitch, _ in notes[np.argsort(notes[:, 3])]:
            roll[int(pitch) * (voices > 1), (start <= times) & (times < end)] = pitch
        midi = -np.sort(-roll, axis=0)[: max(1, np.count_nonzero(roll, axis=0).max())]
        return PitchTracks(midi, (midi > 0).astype(np.float32), notes=notes[:, :3])

    def transcribe(self, samples: np.ndarray) -> np.ndarray:
        """Return a row for each note: its start, end, pitch and loudness."""
        (predict, model), thresholds = self.package, self.settings.thresholds
        with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
            scipy.io.wavfile.write(path := Path(folder, "clip.wav"), RATE, samples)
            notes = predict(path, model, thresholds.onset, thresholds.frame)[2]
        return np.array([note[:4] for note in notes], float).reshape(-1, 4)
