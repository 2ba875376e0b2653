"""This task's network under each temporal module."""

from typing import ClassVar

from dcrf_bench.tasks.f0.ensemble.scorer import CONTEXT, RANGE, VoiceScorer
from dcrf_bench.tasks.f0.models.bilstm import LstmTracker
from dcrf_bench.tasks.f0.models.dcrf import CrfTracker
from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.models.viterbi import ViterbiTracker


class VoiceNetwork(NetworkTracker):
    reads: ClassVar = (*NetworkTracker.reads, "training.transition_lr_factor")  # across the voices
    compass, scorer_of, context = RANGE, VoiceScorer, CONTEXT


class VoiceCrf(CrfTracker, VoiceNetwork):
    pass


class VoiceLstm(LstmTracker, VoiceNetwork):
    reads: ClassVar = (*VoiceNetwork.reads, "model.lstm_units")


class VoiceViterbi(ViterbiTracker, VoiceNetwork):
    pass
