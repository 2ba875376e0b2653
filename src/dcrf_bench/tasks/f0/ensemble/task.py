"""The task as the harness sees it. A new system is a file and a row here."""

from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.f0.ensemble.settings import EnsembleSettings
from dcrf_bench.tasks.task import Task

PACKAGE = "dcrf_bench.tasks.f0.ensemble"


def _row(title: str, target: str) -> SystemEntry:
    return SystemEntry(title, f"{PACKAGE}.{target}")


TASK = Task(
    PACKAGE,
    EnsembleSettings,
    systems={
        "dcrf": _row("dCRF", "models:VoiceCrf"),
        "none": _row("No module", "models:VoiceNetwork"),
        "none_viterbi": _row("No module + Viterbi", "models:VoiceViterbi"),
        "bilstm": _row("BiLSTM", "models:VoiceLstm"),
        "basic_pitch": _row("Basic Pitch", "basic_pitch:BasicPitchTracker"),
    },
    roles={"temporal": _row("", "own_models:OwnTemporal")},
    measure=Measure("f_measure", "multi-pitch F"),
    items="clips",
    item_names=("song", "clip"),
)
