"""A user's model that gives the twelve classes itself, from spectra or from audio."""

import numpy as np
import torch
from torch import Tensor

from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.system import MADE_UP_TUNE
from dcrf_bench.tasks.louder_voice.systems.network import FLOOR, LABELS, StagedSystem
from dcrf_bench.temporal.stage import States, TemporalStage

TUNE_FRAMES, LATEST_SECONDS = 100, 0.05


class WholeModel(StagedSystem):
    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        features = settings.features
        hop = features.hop if settings.system.needs_audio else None
        sizes = (features.sample_rate, hop) if hop else (features.bins,)
        self.temporal = TemporalStage(settings, States(12), LABELS, sizes, hop)
        self.register_buffer("classes", torch.arange(12), persistent=False)

    @property
    def state_classes(self) -> Tensor:
        return self.get_buffer("classes")

    def inputs(self, batch: Batch) -> Tensor:
        """Return spectra, or the most samples that have the batch's frames."""
        if (hop := self.temporal.hop) is None:
            return batch.spectra
        count, frames, _ = batch.spectra.shape
        audio = np.zeros((count, frames * hop - 1), np.float32)
        for row, mixture in zip(audio, batch.mixtures, strict=True):
            wave = mixture.waveform(hop)
            row[: len(wave)] = self.settings.mixing.rms * wave
        return torch.from_numpy(audio).to(batch.spectra.device)

    def log_classes(self, probabilities: Tensor) -> Tensor:
        floored = probabilities + FLOOR
        return (floored / floored.sum(dim=-1, keepdim=True)).log()

    @torch.no_grad()
    def remarks(self) -> list[str]:
        """Play two notes to a frozen tracker, to find a wrong rate or an uncentred window."""
        features, system = self.settings.features, self.settings.system
        if not system.needs_audio or system.seeded:
            return []
        found, half = self.predict(self.made_up_batch(TUNE_FRAMES))[0], TUNE_FRAMES // 2
        first, second = (int(part.mode().values) for part in found.split(half))
        if [first, second] != [pitch % 12 for pitch in MADE_UP_TUNE]:
            return [
                f"it hears A3 and D4, which are classes 9 and 2, as {first} and {second}. "
                f"Does it take the audio at {features.sample_rate} Hz, and put C first?"
            ]
        # The frames before the change that best explain it; a muddle between the notes is halved.
        fit = ((found == first).int() - (found == second).int()).cumsum(dim=0)
        late = (
            float((fit == fit.max()).nonzero().float().mean()) + 0.5 - half
        ) / features.frame_rate
        if abs(late) <= LATEST_SECONDS:
            return []
        when = f"{1000 * abs(late):.0f} ms {'late' if late > 0 else 'early'}"
        return [f"it hears a change of note {when}. Is frame i centred on sample i * hop?"]
