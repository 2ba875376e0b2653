"""Each system's colour and marker, which it keeps in every figure of every report."""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Look(NamedTuple):
    color: str
    marker: str = ""


# Okabe and Ito's colours, and then Tol's. Both sets suit colour-blind readers.
FIXED = {
    "none": Look("#777777", "o"),
    "bilstm": Look("#e69f00", "s"),
    "dcrf": Look("#56b4e9", "D"),
    "dcrf_t": Look("#0072b2", "^"),
    "dcrf_t_band": Look("#000000", "v"),
    "dcrf_streams": Look("#009e73", "P"),
    "none_viterbi": Look("#d55e00", "X"),
    "tcn": Look("#cc79a7", "p"),
    "transformer": Look("#661100", "h"),
    "dcrf_tuned": Look("#117733", "d"),
    "dnn_softmax": Look("#777777", "d"),
    "dnn_dcrf": Look("#56b4e9", "d"),
    "pyin": Look("#ddcc77", "*"),
    "swiftf0": Look("#332288", "<"),
    "crepe": Look("#44aa99", ">"),
    **dict.fromkeys(["dnn", "dnn_hmm"], Look("#332288", "8")),
    **dict.fromkeys(["dnn_mmi", "dnn_hmm_mmi"], Look("#aa4499", "<")),
    **dict.fromkeys(["dnn_smbr", "dnn_hmm_smbr"], Look("#999933", ">")),
}
_COLOURS = "#332288", "#cc6677", "#999933", "#882255", "#44aa99", "#aa4499", "#117733", "#997700"
_MARKERS = "<>osD^vPX"


def of_systems(names: Sequence[str]) -> dict[str, Look]:
    """Give each system its look. One without a fixed look gets a colour by its name.

    Where two names want one colour, the earlier keeps it.
    """
    looks = {name: FIXED[name] for name in names if name in FIXED}
    for name in (name for name in names if name not in looks):
        taken, start = [look.color for look in looks.values()], zlib.crc32(name.encode())
        colour = min(_COLOURS[start % len(_COLOURS) :] + _COLOURS, key=taken.count)
        looks[name] = Look(colour, _MARKERS[(start + taken.count(colour)) % len(_MARKERS)])
    return looks


def of_others(labels: Iterable[str], taken: Iterable[Look] = ()) -> dict[str, Look]:
    """Give looks to variants, conditions and the like, with the colours in `taken` used last."""
    used = {look.color for look in taken}
    colours = sorted(_COLOURS, key=used.__contains__)
    return {
        label: Look(colours[place % len(colours)], _MARKERS[place % len(_MARKERS)])
        for place, label in enumerate(labels)
    }
