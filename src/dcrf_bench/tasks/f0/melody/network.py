"""The front end that all modules share: a score for each pitch, and for a rest."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from dcrf_bench.tasks.f0.grid import STEPS, WHOLE_RANGE
from dcrf_bench.tasks.f0.layers import (
    Harmonics,
    Nearby,
    Phrases,
    for_every_semitone,
    image,
    in_strips,
    strongest,
    with_onsets,
)
from dcrf_bench.tasks.f0.melody.settings import LEADS, LeadSettings, MelodySettings
from dcrf_bench.tasks.f0.network import NetworkTracker
from dcrf_bench.tasks.f0.spectrum import views

AROUND = 200  # frames to each side in which the strongest candidate is remembered
CONTEXT = AROUND + 25  # frames to each side that can move a score
LOCAL = 5  # the same, for the layers before the scene and for those after it
FLOORS = 3e-3, 1.5e-2, 6e-3


class LeadFrontEnd(nn.Module):
    def __init__(self, model: LeadSettings) -> None:
        super().__init__()
        units, wide, self.leads = model.units, 2 * model.units, 1 + model.singers
        self.before = nn.Sequential(
            Harmonics(units, WHOLE_RANGE), Nearby(units, 1), Nearby(units, 2)
        )
        self.phrases = Phrases(units, model.phrase_units) if model.phrase_units else None
        self.scene = nn.Sequential(
            nn.Conv1d(2 * units + 1, wide, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(wide, wide, 3, padding=4, dilation=4),
            nn.ReLU(),
            nn.Conv1d(wide, units, 3, padding=12, dilation=12),
        )
        self.after = nn.Sequential(Nearby(units, 4), Nearby(units, 1))
        self.pitches = nn.Linear(units, self.leads * STEPS)
        self.rest = nn.Conv1d(units, self.leads, 1)
        self.onsets = nn.Linear(units, 1) if model.onsets else None

    def forward(self, power: Tensor, voices: int) -> Tensor:
        """Map `spectrum.powers` to (batch * leads, frames, states), with any onsets after them."""
        spectra, levels = views(power, FLOORS)

        def framewise(work: Callable[[slice], Tensor]) -> Tensor:
            whole = self.training or not power.is_cpu or torch.compiler.is_exporting()
            return work(slice(None)) if whole else in_strips(work, power.shape[1], LOCAL)

        hidden = image(framewise(lambda own: self.before(spectra[:, own]).permute(0, 2, 3, 1)))
        hidden = self.phrases(hidden, spectra) if self.phrases else hidden
        # The strongest candidates of the frames around, against which each one is weighed.
        best = strongest(hidden)
        around = nn.functional.max_pool1d(best, 2 * AROUND + 1, 1, AROUND) - best
        scene = self.scene(torch.cat([best, around, levels[:, None]], dim=1))

        def pitch_scores(own: slice) -> Tensor:
            informed = (hidden[:, :, own] + for_every_semitone(scene[..., own])).relu_()
            last = self.after(informed).permute(0, 2, 3, 1)
            return torch.cat([head(last) for head in (self.pitches, self.onsets) if head], dim=-1)

        found = 2 * framewise(pitch_scores).float()
        pitches = found[..., : self.leads * STEPS].unflatten(-1, (-1, STEPS)).permute(0, 3, 1, 2, 4)
        scores = torch.cat([pitches.flatten(3), 2 * self.rest(scene)[..., None]], dim=-1)
        return (with_onsets(scores, found[:, None, ..., -1]) if self.onsets else scores).flatten(
            0, 1
        )


class LeadNetwork(NetworkTracker):
    built_in, context = LeadFrontEnd, CONTEXT

    def __init__(self, settings: MelodySettings) -> None:
        super().__init__(settings)
        self.leads = LEADS[: 1 + (settings.model.singers and not self.is_own)]
