"""An oracle: dCRF-T that is told, also at test, whether the target is the upper voice."""

import torch
from torch import Tensor

from dcrf_bench.data.mixing import Batch
from dcrf_bench.models.dcrf import CrfNetwork
from dcrf_bench.models.front_end import FrontEnd
from dcrf_bench.models.sides import target_is_upper
from dcrf_bench.models.system import cross_entropy
from dcrf_bench.settings.run import RunSettings


class ToldSide(CrfNetwork):
    """A second front end is added for an upper target, and taken away for a lower one."""

    def __init__(self, settings: RunSettings) -> None:
        super().__init__(settings)
        self.by_side = FrontEnd(settings.features.bins)
        torch.nn.init.zeros_(self.by_side.weight)

    def told(self, batch: Batch) -> Tensor:
        sign = 2.0 * target_is_upper(batch)[:, None, None] - 1
        scores = self.front_end(batch.spectra) + sign * self.by_side(batch.spectra)
        return self.classify(self.pooling(scores) if self.pools_first else scores, batch.lengths)

    def loss(self, batch: Batch) -> Tensor:
        return cross_entropy(self.told(batch), batch.classes)

    def predict(self, batch: Batch) -> Tensor:
        return self.told(batch).argmax(dim=-1)


build = ToldSide
