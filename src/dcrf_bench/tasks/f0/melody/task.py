"""The melody task as the harness sees it."""

from typing import TYPE_CHECKING

from dcrf_bench.common.lazy import on_first_use
from dcrf_bench.settings.run import START_FROM
from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.f0.settings import NETWORK_KEYS, network_rows, outside_row
from dcrf_bench.tasks.task import Task, Values
from dcrf_bench.temporal.catalogue import TRANSITION_RATE, own_roles

if TYPE_CHECKING:
    from . import batches, evaluation, features, illustrations, report
else:
    batches, evaluation, features, illustrations, report = on_first_use(
        __package__, "batches evaluation features illustrations report"
    )

NETWORK = SystemEntry("", f"{__package__}.network:LeadNetwork", (*NETWORK_KEYS, "model.singers"))
AUDIO = SystemEntry("", "dcrf_bench.tasks.f0.network:AudioModel", (TRANSITION_RATE, START_FROM))
OUTSIDE = {
    "swiftf0": outside_row(
        "SwiftF0",
        f"{__package__}.outside:SwiftTracker",
        "SwiftF0 0.3.0 was trained on MDB-stem-synth, NSynth and three corpora of speech, with "
        "noise, music and rooms added.",
        reads=("outside.lowest_hz", "outside.highest_hz"),
        packages=("swift_f0",),
    ),
    **{
        name: outside_row(
            f"CREPE {size}",
            f"{__package__}.outside:{kind}",
            f"CREPE {size} was trained on MIR-1K, Bach10, MedleyDB, RWC-Synth, MDB-stem-synth and "
            "NSynth, so it may have heard any singer of MIR-1K. It is smoothed only if the study "
            "sets “outside.viterbi”.",
            reads=("outside",),
            packages=("torchcrepe",),
            reserved=name == "crepe",
        )
        for name, size, kind in [
            ("crepe", "tiny", "CrepeTracker"),
            ("crepe_full", "full", "FullCrepeTracker"),
        ]
    },
    "pyin": outside_row(
        "pYIN", f"{__package__}.outside:PyinTracker", "pYIN is not trained.", reads=("pyin",)
    ),
}


def _columns(settings: MelodySettings, score: Values) -> Values:
    if score["split"] == "validation":
        return {"over": None, "sir_db": settings.training.validation_sir_db}
    way = settings.evaluation.conditions[score["condition"]]
    return {"over": way.over, "sir_db": None if way.over == "nothing" else way.sir_db}


TASK = Task(
    name="melody",
    own_settings=MelodySettings,
    systems=network_rows(NETWORK) | OUTSIDE,
    roles=own_roles(NETWORK) | {"audio": AUDIO},
    measure=Measure("overall_accuracy", "overall accuracy"),
    features=features,
    batches=batches,
    evaluation=evaluation,
    columns=_columns,
    report=report,
    illustrations=illustrations,
    items="clips",
    item_names=("song", "clip"),
)
