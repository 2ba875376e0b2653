"""A user's own `nn.Module` as the temporal module. Each voice is one of its sequences."""

from dcrf_bench.tasks.f0.ensemble.models import VoiceNetwork
from dcrf_bench.tasks.f0.own_models import OwnTemporalTracker


class OwnTemporal(OwnTemporalTracker, VoiceNetwork):
    pass
