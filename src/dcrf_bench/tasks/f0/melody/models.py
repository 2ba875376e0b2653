"""This task's network under each temporal module."""

from dcrf_bench.tasks.f0.grid import WHOLE_RANGE
from dcrf_bench.tasks.f0.melody.scorer import CONTEXT, LeadScorer
from dcrf_bench.tasks.f0.models.bilstm import LstmTracker
from dcrf_bench.tasks.f0.models.dcrf import CrfTracker
from dcrf_bench.tasks.f0.models.network import NetworkTracker
from dcrf_bench.tasks.f0.models.viterbi import ViterbiTracker


class LeadNetwork(NetworkTracker):
    compass, scorer_of, context = WHOLE_RANGE, LeadScorer, CONTEXT


class LeadCrf(CrfTracker, LeadNetwork):
    pass


class LeadLstm(LstmTracker, LeadNetwork):
    pass


class LeadViterbi(ViterbiTracker, LeadNetwork):
    pass
