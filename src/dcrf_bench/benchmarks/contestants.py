"""A contestant is a function that turns a problem into a call, and a row in this table.

Whatever the function does before it returns is not timed. The call returns what the work asks for:

- Θ: `theta`, and the gradients of `(weights * Θ).sum()` as `to_scores` and `to_transitions`.
- NLL, entropy and durations: `loss`, summed over the batch, and its gradients under the same names.
- CTC: `loss` of the scores' log-softmax, and `to_scores`.
- Viterbi: `paths`.
- A stream: `theta` of the frames whose answers a window of `WINDOW` frames also gives exactly.
- A training step: `loss`, and the gradients `to_front_end` and `to_transitions`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from dcrf_bench.benchmarks.cases import Kind, Work


@dataclass(frozen=True)
class Contestant:
    """A contestant names its function for each kind of work, and says where it can run."""

    name: str
    entries: Mapping[Work, str]  # "module:function"; imported only in the contestant's own process
    devices: tuple[str, ...] = ("cpu", "cuda")
    kinds: tuple[Kind, ...] = (Kind.DENSE,)
    answers: bool = True  # False for a yardstick, which has no result to check
    drifts: bool = False  # its gradients gather rounding errors along the sequence
    uses_jax: bool = False  # compiles while preparing, and keeps GPU memory that torch cannot see


def _entries(prefix: str, *works: Work) -> dict[Work, str]:
    """Name a function for each work: "peers:torbi_" and Viterbi give `peers.torbi_viterbi`."""
    return {work: f"{__package__}.{prefix}{work.name.lower()}" for work in works}


_INFERENCE = Work.THETA, Work.NLL, Work.VITERBI

OURS = Contestant(
    "dcrf-bench",
    _entries("ours:", *set(Work) - {Work.STEP}) | _entries("training_step:our_", Work.STEP),
    kinds=tuple(Kind),
)
ALGORITHM_1 = Contestant(
    "Algorithm 1",
    _entries("peers:algorithm_1_", Work.THETA) | _entries("training_step:plain_", Work.STEP),
)
DYNAMAX = Contestant(
    "dynamax",
    _entries("dynamax_hmm:", *_INFERENCE),
    kinds=(Kind.DENSE, Kind.BY_FRAME),
    uses_jax=True,
)
PYTORCH_CRF = Contestant(
    "pytorch-crf", _entries("peers:pytorch_crf_", Work.NLL, Work.VITERBI), drifts=True
)
LIBROSA = Contestant("librosa", _entries("peers:librosa_", Work.VITERBI), devices=("cpu",))
PRODUCTS = Contestant("six torch.mm", _entries("peers:products_", Work.THETA), answers=False)

_BANDS = Kind.BAND, Kind.CLOSED_BAND, Kind.BAND_AND_REST, Kind.BARE_BAND
DENSE_PATH = Contestant(
    "our dense path", _entries("ours:as_matrix_", Work.THETA, Work.VITERBI), kinds=_BANDS
)
WINDOWS = Contestant("a window of 50 again", _entries("ours:windows_", Work.STREAM), kinds=_BANDS)
TORBI = Contestant("torbi", _entries("peers:torbi_", Work.VITERBI), kinds=_BANDS)
SCATTER = Contestant(
    "a scatter loop",
    _entries("peers:scatter_", Work.NLL),
    kinds=(Kind.ARCS, Kind.LOOPS),
    drifts=True,
)
PYTORCH_STRUCT = Contestant(
    "pytorch-struct", _entries("peers:pytorch_struct_", Work.NLL), kinds=(Kind.BY_FRAME,)
)
TORCH_CTC = Contestant("torch's ctc_loss", _entries("peers:torch_", Work.CTC))
SEGMENTS = Contestant("a loop over segments", _entries("peers:segments_", Work.DURATIONS))
FIXED_BAND = Contestant(
    "our fixed Band", _entries("ours:fixed_", Work.THETA), kinds=(Kind.VARYING_BAND,), answers=False
)
OUR_THETA = Contestant("our Θ", {Work.ENTROPY: OURS.entries[Work.THETA]}, answers=False)

PLOTTED = OURS, ALGORITHM_1, DYNAMAX, PYTORCH_CRF, LIBROSA, PRODUCTS
CONTESTANTS = (
    *(*PLOTTED, DENSE_PATH, WINDOWS, TORBI, SCATTER, PYTORCH_STRUCT),
    *(TORCH_CTC, SEGMENTS, FIXED_BAND, OUR_THETA),
)
