"""The speech task as the harness sees it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from dcrf_bench.common.lazy import on_first_use
from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.speech.settings import SpeechSettings
from dcrf_bench.tasks.task import Task, Values
from dcrf_bench.temporal.catalogue import module_rows, own_roles

if TYPE_CHECKING:
    from . import batches, evaluation, features, report
else:
    batches, evaluation, features, report = on_first_use(
        __package__, "batches evaluation features report"
    )

SYSTEMS = f"{__package__}.systems"
OF_GMMS = "monophone", "triphone"
OF_NETWORKS = *OF_GMMS, "network", "training", "augmentation"
DNN = SystemEntry("DNN-HMM", f"{SYSTEMS}.dnn:Dnn", OF_NETWORKS, starts_from="triphone")
SEQUENCE_TRAINED = replace(DNN, reads=(*OF_NETWORKS, "sequence"), starts_from="dnn")
NETWORK = replace(
    DNN,
    target=f"{SYSTEMS}.phone_layer:PhoneNetwork",
    reads=(*OF_NETWORKS, "phone_layer.loss_weight"),
)
ROWS = module_rows(NETWORK)
TEMPERATURE = {"gamma": "phone_layer.gamma"}
SOFTMAX = ROWS["none"].varied(settings=TEMPERATURE)
# It starts as its control, since transitions of 0 give a softmax.
CRF, TUNED = (ROWS[k].varied(settings=TEMPERATURE, start="zeros") for k in ("dcrf", "dcrf_tuned"))


def _columns(settings: SpeechSettings, score: Values) -> Values:
    if score["split"] == "validation":
        return {"language_model": "arpa"}
    return {"language_model": settings.evaluation.conditions[score["condition"]].language_model}


TASK = Task(
    name="speech",
    own_settings=SpeechSettings,
    systems={
        "monophone": SystemEntry(
            "Monophone GMM-HMM", f"{SYSTEMS}.gmm:Monophone", ("monophone",), seeded=False
        ),
        "triphone": SystemEntry(
            "Triphone GMM-HMM",
            f"{SYSTEMS}.gmm:Triphone",
            OF_GMMS,
            starts_from="monophone",
            seeded=False,
        ),
        "dnn": DNN,
        "dnn_dcrf": CRF.varied("DNN-HMM + dCRF"),
        "dnn_softmax": SOFTMAX.varied("DNN-HMM + softmax"),
        "dnn_mmi": replace(
            SEQUENCE_TRAINED, title="DNN-HMM + MMI", target=f"{SYSTEMS}.sequence:DnnMmi"
        ),
        "dnn_smbr": replace(
            SEQUENCE_TRAINED, title="DNN-HMM + sMBR", target=f"{SYSTEMS}.sequence:DnnSmbr"
        ),
    }
    | ROWS
    | {"none": SOFTMAX, "dcrf": CRF, "dcrf_tuned": TUNED},
    roles=own_roles(NETWORK),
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
    features=features,
    batches=batches,
    evaluation=evaluation,
    columns=_columns,
    report=report,
    items="utterances",
    item_names=("song", "utterance"),
)
