"""The paper's task as the harness sees it."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dcrf_bench.common.lazy import on_first_use
from dcrf_bench.settings.keys import unread_settings
from dcrf_bench.settings.run import START_FROM
from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.louder_voice.settings import RatioExperimentSettings, RunSettings
from dcrf_bench.tasks.task import Task, Values
from dcrf_bench.temporal.catalogue import TRANSITION_RATE, module_rows, own_roles

if TYPE_CHECKING:
    from . import alterations, batches, evaluation, features, illustrations, report
else:
    alterations, batches, evaluation, features, illustrations, report = on_first_use(
        __package__, "alterations batches evaluation features illustrations report"
    )

SYSTEMS = f"{__package__}.systems"
NETWORK = SystemEntry(
    "", f"{SYSTEMS}.network:Network", ("model.states", "model.pooling_grid", "model.renormalise")
)
ROWS = module_rows(NETWORK)
TEMPERATURE = "model.gamma", "evaluation.gamma"

CRF, TUNED = (
    ROWS[name].varied(reads=TEMPERATURE, settings={"gamma": "gamma"})
    for name in ("dcrf", "dcrf_tuned")
)
DENSE = replace(CRF, target=f"{SYSTEMS}.crf_network:CrfNetwork").varied(
    reads=("model.transitions", "model.transition_start"),
    settings={"learnable": "learns_transitions"},
)
TOEPLITZ = DENSE.varied("dCRF-T", toeplitz=True)
DNN = SystemEntry("DNN-HMM", f"{SYSTEMS}.dnn_hmm:DnnHmm", ("dnn_hmm",), has_chain=True)
FINE_TUNED = replace(DNN, reads=("dnn_hmm", "fine_tuning"), starts_from="dnn_hmm")
WHOLE = SystemEntry("", f"{SYSTEMS}.whole_model:WholeModel", (TRANSITION_RATE, START_FROM))


def _columns(settings: RunSettings, score: Values) -> Values:
    has_gamma = "model.gamma" not in unread_settings(settings)
    return {
        "gamma": settings.model.gamma if has_gamma else None,
        "decode_gamma": settings.gamma if has_gamma else None,
        "pairs_left_out": sum(pair["active"] == 0 for pair in score["pairs"]),
    }


def _metric_name(row: Any) -> str:
    name = f"{row.split}_accuracy_{row.sir_db:g}dB"
    if row.condition != "clean":
        name = f"{row.condition}/{name}"
    if row.gamma is not None and not math.isnan(row.gamma) and row.decode_gamma != row.gamma:
        name = f"decoded_at_{row.decode_gamma:g}/{name}".replace("+", "")
    return name


TASK = Task(
    name="louder_voice",
    own_settings=RunSettings,
    systems=ROWS
    | {
        "bilstm": ROWS["bilstm"].varied(
            reads=("model.lstm_context",), settings={"extra_inputs": "extra_inputs"}, replaces=True
        ),
        "none_viterbi": ROWS["none_viterbi"].varied(
            settings={"cost_per_state": "band.cost_per_bin"}
        ),
        "dcrf": DENSE,
        "dcrf_t": TOEPLITZ,
        **{
            name: replace(row.varied(toeplitz=True), target=f"{SYSTEMS}.crf_network:BandStart")
            for name, row in {
                "dcrf_t_band": CRF.varied("dCRF-T, band start"),
                "dcrf_tuned": TUNED,
            }.items()
        },
        "dcrf_streams": SystemEntry(
            "dCRF streams",
            f"{SYSTEMS}.streams:Streams",
            (
                "streams",
                *TEMPERATURE,
                TRANSITION_RATE,
                START_FROM,
                "model.lstm_units",
                "evaluation.gate_seconds",
            ),
        ),
        "dcrf_t_told": replace(
            TOEPLITZ,
            title="dCRF-T told the side (oracle)",
            target=f"{SYSTEMS}.crf_network:ToldSide",
            oracle=True,
        ),
        "pyin": SystemEntry(
            "pYIN",
            f"{SYSTEMS}.pyin:Pyin",
            ("pyin",),
            seeded=False,
            learns=False,
            needs_audio=True,
            uses_gpu=False,
        ),
        "gmm_hmm": SystemEntry(
            "GMM-HMM", f"{SYSTEMS}.gmm_hmm:GmmHmm", ("gmm_hmm",), has_chain=True
        ),
        "dnn_hmm": DNN,
        "dnn_hmm_mmi": replace(FINE_TUNED, title="DNN-HMM + MMI", target=f"{SYSTEMS}.dnn_hmm:Mmi"),
        "dnn_hmm_smbr": replace(
            FINE_TUNED, title="DNN-HMM + sMBR", target=f"{SYSTEMS}.dnn_hmm:Smbr"
        ),
    },
    roles=own_roles(NETWORK) | {"whole": WHOLE, "audio": replace(WHOLE, needs_audio=True)},
    measure=Measure("accuracy", "accuracy", numerator="correct", denominator="active"),
    features=features,
    batches=batches,
    evaluation=evaluation,
    columns=_columns,
    metric_name=_metric_name,
    report=report,
    alterations=alterations,
    illustrations=illustrations,
    conditions=("condition", "sir_db"),
    items="pairs",
    item_names=("song", "target", "interferer"),
    experiment=RatioExperimentSettings,
)
