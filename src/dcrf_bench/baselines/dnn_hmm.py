"""A hybrid: a time-delay network's posteriors, divided by the priors, under counted transitions."""

import torch
from torch import Tensor, nn

from dcrf_bench.baselines.hmm import PitchHmm
from dcrf_bench.crf import soft_score, soft_viterbi
from dcrf_bench.data.cache import INACTIVE
from dcrf_bench.data.mixing import Batch
from dcrf_bench.models.system import Chain, count_parameters, cross_entropy
from dcrf_bench.settings.run import RunSettings

DILATIONS = (1, 2, 4)  # of three layers of three taps, which see 15 frames


class DnnHmm(PitchHmm):
    def __init__(self, settings: RunSettings) -> None:
        temporal, units = settings.model.temporal, settings.dnn_hmm.units
        scaled = settings.dnn_hmm if temporal == "dnn_hmm" else settings.fine_tuning
        super().__init__(settings.features, scaled.acoustic_scale)
        self.criterion = {"dnn_hmm_mmi": mmi_loss, "dnn_hmm_smbr": smbr_loss}.get(temporal)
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
        states = self.states_of(batch.pitches)
        if self.criterion is None:
            return cross_entropy(self.log_posteriors(batch), states)
        return self.criterion(self.chain(batch), states, batch.lengths)

    def size(self) -> int:
        return count_parameters(self) + self.transition_count()


def mmi_loss(chain: Chain, states: Tensor, lengths: Tensor | None) -> Tensor:
    """Less the log-probability of the paths that agree with the labels, per labelled frame."""
    active = states != INACTIVE
    every_state = torch.arange(len(chain.classes), device=states.device)
    excluded = active[..., None] & (states[..., None] != every_state)
    agreeing, every = (
        soft_score(scores, chain.transitions, lengths=lengths)
        for scores in (chain.scores.masked_fill(excluded, -torch.inf), chain.scores)
    )
    return (every - agreeing).sum() / active.sum().clamp(min=1)


def smbr_loss(chain: Chain, states: Tensor, lengths: Tensor | None) -> Tensor:
    """The expected share of labelled frames in which a path has the wrong pitch class."""
    active = states != INACTIVE
    wrong = active[..., None] & (chain.classes[states][..., None] != chain.classes)
    theta = soft_viterbi(chain.scores, chain.transitions, lengths=lengths)
    return (theta * wrong).sum() / active.sum().clamp(min=1)


build = DnnHmm
