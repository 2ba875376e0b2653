"""The task as the harness sees it. A new system is a file and a row here."""

from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.speech.settings import SpeechSettings
from dcrf_bench.tasks.task import Task

PACKAGE = "dcrf_bench.tasks.speech"


def _row(title: str, target: str) -> SystemEntry:
    return SystemEntry(title, f"{PACKAGE}.systems.{target}")


TASK = Task(
    PACKAGE,
    SpeechSettings,
    systems={
        "monophone": _row("Monophone GMM-HMM", "gmm:Monophone"),
        "triphone": _row("Triphone GMM-HMM", "gmm:Triphone"),
        "dnn": _row("DNN-HMM", "dnn:Dnn"),
        "dnn_dcrf": _row("DNN-HMM + dCRF", "phone_layer:DnnCrf"),
        "dnn_softmax": _row("DNN-HMM + softmax", "phone_layer:DnnSoftmax"),
        "dnn_mmi": _row("DNN-HMM + MMI", "sequence:DnnMmi"),
        "dnn_smbr": _row("DNN-HMM + sMBR", "sequence:DnnSmbr"),
    },
    roles={},
    measure=Measure(
        "wer",
        "word error rate",
        higher_is_better=False,
        worst=1,
        numerator="substitutions + deletions + insertions",
        denominator="words",
        weighted=True,
        percent=True,
        digits=1,
    ),
    items="utterances",
    item_names=("song", "utterance"),
)
