"""The ensemble task as the harness sees it."""

from typing import TYPE_CHECKING

from dcrf_bench.common.lazy import on_first_use
from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.f0.ensemble.settings import EnsembleSettings
from dcrf_bench.tasks.f0.settings import NETWORK_KEYS, network_rows
from dcrf_bench.tasks.task import Task, Values
from dcrf_bench.temporal.catalogue import TRANSITION_RATE, own_roles

if TYPE_CHECKING:
    from . import batches, evaluation, features, illustrations, report
else:
    batches, evaluation, features, illustrations, report = on_first_use(
        __package__, "batches evaluation features illustrations report"
    )

# Its front end has a CRF across the voices, which learns at the rate of transitions.
NETWORK = SystemEntry(
    "", f"{__package__}.network:VoiceNetwork", (*NETWORK_KEYS, "model.by_height", TRANSITION_RATE)
)


def _columns(settings: EnsembleSettings, score: Values) -> Values:
    way = settings.evaluation.conditions[score["condition"]] if score["split"] == "test" else None
    return {"tested_on": (way and way.dataset_name) or settings.dataset.name}


TASK = Task(
    name="ensemble",
    own_settings=EnsembleSettings,
    systems=network_rows(NETWORK),
    roles=own_roles(NETWORK),
    measure=Measure("f_measure", "multi-pitch F"),
    features=features,
    batches=batches,
    evaluation=evaluation,
    columns=_columns,
    report=report,
    illustrations=illustrations,
    items="clips",
    item_names=("song", "clip"),
)
