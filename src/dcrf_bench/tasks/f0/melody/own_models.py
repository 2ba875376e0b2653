"""A user's own `nn.Module` in each of this task's roles."""

from torch import Tensor, nn

from dcrf_bench.tasks.f0.grid import HOP, RATE, WHOLE_RANGE
from dcrf_bench.tasks.f0.melody.models import LeadNetwork
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.own_models import OwnTemporalTracker, OwnTracker
from dcrf_bench.tasks.f0.system import Segments

RMS = 0.1  # of the audio that a model is given, as in the paper's task


class OwnTemporal(OwnTemporalTracker, LeadNetwork):
    pass


class OwnAudio(OwnTracker):
    reads = ("training.transition_lr_factor",)
    compass = WHOLE_RANGE

    def __init__(self, settings: MelodySettings) -> None:
        super().__init__()
        self.wrap(settings, RATE, HOP, hop=HOP)

    @property
    def tunes_threshold(self) -> bool:  # type: ignore[override]
        return not self.learns

    def inputs(self, batch: Segments) -> Tensor:
        return _levelled(batch.audio)

    def whole_input(self, audio: Tensor, voices: int) -> Tensor:
        return _levelled(audio.mean(dim=0, keepdim=True))


def _levelled(audio: Tensor) -> Tensor:
    return RMS * audio.shape[1] ** 0.5 * nn.functional.normalize(audio)
