"""The frame-wise model, followed by Viterbi over a hand-set band."""

from torch import Tensor

from dcrf_bench.crf import viterbi
from dcrf_bench.data.mixing import Batch
from dcrf_bench.models.framewise import Framewise
from dcrf_bench.models.network import Network
from dcrf_bench.models.system import Chain
from dcrf_bench.models.transitions import band
from dcrf_bench.settings.run import RunSettings


class Smoothed(Network):
    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings, lambda states: Framewise())
        self.band = settings.band

    def chain(self, batch: Batch) -> Chain:
        # The scores are the log-probabilities, but for a constant in each frame.
        scores = self.scores(batch.spectra)
        moves = band(scores.shape[-1], self.band.cost_per_bin, self.band.leap_cost)
        return Chain(scores, moves.to(scores.device), self.state_classes)

    def predict(self, batch: Batch) -> Tensor:
        chain = self.chain(batch)
        return chain.classes[viterbi(chain.scores, chain.transitions, batch.lengths)]


build = Smoothed
