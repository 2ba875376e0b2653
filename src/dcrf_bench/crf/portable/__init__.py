"""This backend is plain torch, for any device. It is the shortest statement of the algorithm.

A loop over frames is bound by launches and not by arithmetic, so sums run in the device's widest
float. That also keeps TF32 and autocast away from the products.
"""

from dcrf_bench.crf.portable.backend import *  # noqa: F403
