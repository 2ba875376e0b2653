"""The task as the harness sees it. A new system is a file and a row here."""

from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.f0.melody.settings import MelodySettings
from dcrf_bench.tasks.task import Task

PACKAGE = "dcrf_bench.tasks.f0.melody"


def _row(title: str, target: str) -> SystemEntry:
    return SystemEntry(title, f"{PACKAGE}.{target}")


TASK = Task(
    PACKAGE,
    MelodySettings,
    systems={
        "dcrf": _row("dCRF", "models:LeadCrf"),
        "none": _row("No module", "models:LeadNetwork"),
        "none_viterbi": _row("No module + Viterbi", "models:LeadViterbi"),
        "bilstm": _row("BiLSTM", "models:LeadLstm"),
        "swiftf0": _row("SwiftF0", "outside.swiftf0:SwiftTracker"),
        "crepe": _row("CREPE tiny", "outside.crepe:CrepeTracker"),
        "pyin": _row("pYIN", "outside.pyin:PyinTracker"),
    },
    roles={
        "temporal": _row("", "own_models:OwnTemporal"),
        "audio": _row("", "own_models:OwnAudio"),
    },
    measure=Measure("overall_accuracy", "overall accuracy"),
    items="clips",
    item_names=("song", "clip"),
)
