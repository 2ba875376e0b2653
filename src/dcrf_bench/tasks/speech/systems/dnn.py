"""The DNN-HMM: a time-delay network that learns the tied states of the triphones' alignments."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from dcrf_bench.tasks.speech.batches import SpeechData
from dcrf_bench.tasks.speech.front_end import BANDS
from dcrf_bench.tasks.speech.settings import NetworkSettings
from dcrf_bench.tasks.speech.speakers import Utterance
from dcrf_bench.tasks.speech.systems.gmm import Triphone
from dcrf_bench.tasks.speech.systems.recogniser import Recogniser
from dcrf_bench.temporal.checked import own_front_end
from dcrf_bench.temporal.stage import NO_LABEL
from dcrf_bench.training.progress import Progress, TrainingRun

STRIDE = 2  # the hidden layers take a step every two frames
LOWER_DELAYS, UPPER_DELAYS = (1, 1, 2), (3, 3)


class DelayLayer(nn.Module):
    """This layer mixes in the steps `delay` before and after its own."""

    def __init__(self, own: NetworkSettings, delay: int) -> None:
        super().__init__()
        self.delay, width = delay, own.width
        self.mix = nn.Sequential(
            nn.Linear(3 * width, width), nn.ReLU(), nn.LayerNorm(width), nn.Dropout(own.dropout)
        )

    def forward(self, hidden: Tensor, inside: Tensor) -> Tensor:
        hidden = hidden * inside  # so that an utterance gives the same in any batch
        wide = functional.pad(hidden, (0, 0, self.delay, self.delay))
        around = wide[:, : -2 * self.delay], hidden, wide[:, 2 * self.delay :]
        return 0.66 * hidden + self.mix(torch.cat(around, dim=-1))


class FrontEnd(nn.Module):
    """The lower layers, from filter banks to (batch, steps, width)."""

    def __init__(self, own: NetworkSettings) -> None:
        super().__init__()
        self.first = nn.Conv1d(BANDS, own.width, 2 + STRIDE + 2, STRIDE, padding=2)
        self.lower = nn.ModuleList(DelayLayer(own, delay) for delay in LOWER_DELAYS)

    def forward(self, banks: Tensor, inside: Tensor) -> Tensor:
        hidden = self.first(functional.pad(banks, (0, 0, 0, -banks.shape[1] % STRIDE)).mT).mT.relu()
        for layer in self.lower:
            hidden = layer(hidden, inside)
        return hidden


class Dnn(Recogniser):
    log_priors: Tensor

    def build(self, text: Tensor, tying: Tensor, stay: Tensor) -> None:
        super().build(text, tying, stay)
        own = self.settings.network
        self.front_end = own_front_end(self.settings, BANDS, own.width) or FrontEnd(own)
        self.upper = nn.ModuleList(DelayLayer(own, delay) for delay in UPPER_DELAYS)
        self.last = nn.Linear(own.width, STRIDE * len(stay))
        self.register_buffer("log_priors", torch.zeros(len(stay)))

    def start_from(self, weights: dict[str, Tensor]) -> None:
        teacher = Triphone(self.settings)
        teacher.load_state_dict(weights)
        self.build(teacher.text, teacher.tying, teacher.stay)
        self._align = teacher.align

    def fit(self, run: TrainingRun) -> Progress:
        began, data = run.clock(), cast(SpeechData, run.data)
        self.alignments = self._align([each for own in data.versions for each in own])
        self.count_priors()
        aligned, progress = run.clock() - began, super().fit(run)
        progress.seconds += aligned
        return progress

    def count_priors(self) -> None:
        states = torch.cat([states for states, _ in self.alignments.values()])
        counts = states.bincount(minlength=len(self.stay)) + 1
        self.log_priors.copy_((counts / counts.sum()).log())

    def forward(self, batch: list[Utterance]) -> Tensor:
        """Return the log posteriors of the tied states, as (batch, frames, states)."""
        return self.above(self.below(batch), batch)

    def below(self, batch: list[Utterance]) -> Tensor:
        """Return the front end's output, as (batch, steps, width)."""
        banks = pad_sequence([each.filter_banks for each in batch], batch_first=True)
        banks = self._masked(banks).to(self.stay.device)
        if isinstance(self.front_end, FrontEnd):
            with self._precision():
                return self.front_end(banks, self._inside(batch)).to(banks.dtype)
        return self.front_end(banks, torch.tensor([*map(len, batch)]))[:, ::STRIDE]

    def above(self, hidden: Tensor, batch: list[Utterance]) -> Tensor:
        inside = self._inside(batch)
        with self._precision():
            for layer in self.upper:
                hidden = layer(hidden, inside)
            logits = self.last(hidden).view(len(batch), -1, len(self.stay))
        return logits[:, : max(map(len, batch))].log_softmax(-1, self.log_priors.dtype)

    def _precision(self) -> torch.autocast:
        quick = self.training and self.settings.training.bfloat16
        return torch.autocast(self.stay.device.type, torch.bfloat16, enabled=quick)

    def steps(self, batch: list[Utterance]) -> Tensor:
        return torch.tensor([-(-len(each) // STRIDE) for each in batch], device=self.stay.device)

    def _inside(self, batch: list[Utterance]) -> Tensor:
        """Tell which steps are no padding, as (batch, steps, 1)."""
        steps = self.steps(batch)
        return (torch.arange(int(steps.max()), device=steps.device) < steps[:, None])[..., None]

    def scores(self, utterance: Utterance) -> Tensor:
        """Divide each posterior by its prior, which by Bayes' rule gives a scaled likelihood."""
        return (self([utterance])[0] - self.log_priors).cpu()

    def loss(self, batch: list[Utterance]) -> Tensor:
        return cross_entropy(self(batch), self.labels(batch)[0])

    def labels(self, batch: list[Utterance]) -> list[Tensor]:
        """Return the aligned tied states, and the phones."""
        kinds = zip(*(self.alignments[each] for each in batch), strict=True)
        return [pad_sequence(list(each), True, NO_LABEL).to(self.stay.device) for each in kinds]

    def _masked(self, banks: Tensor) -> Tensor:
        if not self.training:
            return banks
        widths = torch.randint(self.settings.augmentation.masked_bands + 1, (len(banks), 2, 1))
        places = torch.arange(BANDS) - torch.randint(BANDS, widths.shape) + widths // 2
        return banks * ~((places >= 0) & (places < widths)).any(dim=1, keepdim=True)


def cross_entropy(log_posteriors: Tensor, labels: Tensor) -> Tensor:
    return functional.nll_loss(
        log_posteriors.flatten(0, 1), labels.flatten(), ignore_index=NO_LABEL
    )
