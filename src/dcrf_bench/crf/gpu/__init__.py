"""In the Triton backend each sweep is one launch, with a program for each item and direction.

What it has no kernel for is done in plain torch.
"""

from dcrf_bench.crf.gpu.backend import *  # noqa: F403
from dcrf_bench.crf.portable import best_sweep, covariances, move_means, walk_back  # noqa: F401
