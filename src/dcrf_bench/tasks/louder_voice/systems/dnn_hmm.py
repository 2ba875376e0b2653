"""The DNN-HMM: a time-delay network's posteriors over their priors, and its sequence training."""

import torch
from torch import Tensor, nn

from dcrf_bench.datasets.labels import INACTIVE
from dcrf_bench.tasks.louder_voice.mixing import Batch
from dcrf_bench.tasks.louder_voice.settings import RunSettings
from dcrf_bench.tasks.louder_voice.system import cross_entropy
from dcrf_bench.tasks.louder_voice.systems.hmm import PitchHmm
from dcrf_bench.temporal.chain import ChainBatch
from dcrf_bench.training.fitting import fine_tuning
from dcrf_bench.training.progress import Progress, TrainingRun
from dcrf_bench.training.system import count_parameters

DILATIONS = (1, 2, 4)  # of three layers of three taps, which see 15 frames


class DnnHmm(PitchHmm):
    def __init__(self, settings: RunSettings) -> None:
        own = settings.dnn_hmm
        super().__init__(settings, own.acoustic_scale)
        units = own.units
        inputs = (settings.features.bins, units, units)
        self.delays = nn.ModuleList(
            nn.Conv2d(size, units, (1, 3), padding=(0, dilation), dilation=(1, dilation))
            for size, dilation in zip(inputs, DILATIONS, strict=True)
        )
        self.output = nn.Linear(units, self.states)

    def log_posteriors(self, batch: Batch) -> Tensor:
        hidden = batch.spectra[:, None].permute(0, 3, 1, 2)  # an image with its channels last
        for delay in self.delays:
            if batch.lengths is not None:  # padding must look like the end of the sequence
                inside = torch.arange(hidden.shape[-1]) < batch.lengths[:, None, None, None]
                hidden = hidden * inside.to(hidden.device)
            hidden = delay(hidden).relu()
        return self.output(hidden.squeeze(2).mT).log_softmax(dim=-1)

    def log_likelihoods(self, batch: Batch) -> Tensor:
        return self.log_posteriors(batch) - (self.frames.clamp(min=1) / self.frames.sum()).log()

    def loss(self, batch: Batch) -> Tensor:
        return cross_entropy(self.log_posteriors(batch), self.states_of(batch.pitches))

    def size(self) -> int:
        return count_parameters(self) + self.transition_count()


class SequenceTrained(DnnHmm):
    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        self.acoustic_scale = settings.fine_tuning.acoustic_scale

    def fit(self, run: TrainingRun) -> Progress:
        own = self.settings.fine_tuning
        return super().fit(fine_tuning(run, lr=own.lr, epochs=own.epochs))

    def loss(self, batch: Batch) -> Tensor:
        states = self.states_of(batch.pitches)[..., None]
        return self.sequence_loss(self.chain(batch), states) / (states != INACTIVE).sum().clamp(
            min=1
        )

    def sequence_loss(self, chain: ChainBatch, states: Tensor) -> Tensor:
        raise NotImplementedError


class Mmi(SequenceTrained):
    def sequence_loss(self, chain: ChainBatch, states: Tensor) -> Tensor:
        every_state = torch.arange(self.states, device=states.device)
        return chain.mmi_loss(chain.only((states == INACTIVE) | (states == every_state)))


class Smbr(SequenceTrained):
    def sequence_loss(self, chain: ChainBatch, states: Tensor) -> Tensor:
        """Count a frame as wrong only if its pitch class is."""
        classes = self.state_classes
        return chain.smbr_loss((states != INACTIVE) & (classes[states] != classes))
