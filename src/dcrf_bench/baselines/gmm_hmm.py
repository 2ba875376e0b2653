"""A hidden Markov model with a Gaussian mixture over the spectrum in each pitch state."""

from torch import Tensor

from dcrf_bench.baselines.gaussians import Gaussians
from dcrf_bench.baselines.hmm import PitchHmm
from dcrf_bench.data.mixing import Batch
from dcrf_bench.settings.run import RunSettings


class GmmHmm(PitchHmm):
    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings.features, settings.gmm_hmm.acoustic_scale)
        self.gaussians = Gaussians(self.states, settings.gmm_hmm.components, settings.features.bins)

    def log_likelihoods(self, batch: Batch) -> Tensor:
        return self.gaussians(batch.spectra).logsumexp(dim=-1)

    def size(self) -> int:
        in_use = (values[self.frames > 0].numel() for values in self.gaussians.buffers())
        return sum(in_use) + self.transition_count()


build = GmmHmm
