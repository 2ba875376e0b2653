"""The systems and datasets that a study can name. A new one is a file and a row here."""

from typing import NamedTuple


class Temporal(NamedTuple):
    """A value of `model.temporal`: one of the paper's modules, or a system of another build."""

    title: str
    module: str  # has build(settings), which returns a System
    reads: tuple[str, ...] = ()  # settings that mean nothing to systems that do not list them
    trainer: str = "dcrf_bench.training.fitting"  # has fit(system, lesson)
    starts_from: str | None = None  # the system whose trained weights it takes over
    has_chain: bool = False  # its scores can be decoded in several ways
    needs_audio: bool = False
    seeded: bool = True  # False if every seed would give the same run
    oracle: bool = False  # it reads the labels at test


class Dataset(NamedTuple):
    title: str
    module: str
    root_variable: str | None = None  # environment variable that stands in for dataset.root


_NETWORK = ("model.states", "model.pooling_grid", "model.renormalise")
_CRF = (
    *_NETWORK,
    "model.gamma",
    "model.transition_start",
    "model.transitions",
    "training.transition_lr_factor",
    "evaluation.gamma",
)
_STREAMS = (
    *(f"streams.{name}" for name in ("count", "tracker", "start", "supervision")),
    *("model.gamma", "model.lstm_units", "training.transition_lr_factor"),
    *("evaluation.gamma", "evaluation.gate_seconds"),
)
_DNN = ("dnn_hmm.units", "dnn_hmm.acoustic_scale")
_UNFITTED = "dcrf_bench.training.unfitted"


def _fine_tuned(title: str) -> Temporal:
    return Temporal(
        title,
        "dcrf_bench.baselines.dnn_hmm",
        (*_DNN, "fine_tuning.lr", "fine_tuning.epochs", "fine_tuning.acoustic_scale"),
        trainer="dcrf_bench.baselines.fine_tuning",
        starts_from="dnn_hmm",
        has_chain=True,
    )


TEMPORAL_MODULES = {
    "none": Temporal("None", "dcrf_bench.models.framewise", _NETWORK),
    "bilstm": Temporal(
        "BiLSTM", "dcrf_bench.models.bilstm", (*_NETWORK, "model.lstm_units", "model.lstm_context")
    ),
    "dcrf": Temporal("dCRF", "dcrf_bench.models.dcrf", _CRF, has_chain=True),
    "dcrf_t": Temporal("dCRF-T", "dcrf_bench.models.dcrf", _CRF, has_chain=True),
    "dcrf_streams": Temporal("dCRF streams", "dcrf_bench.models.streams.system", _STREAMS),
    "dcrf_t_told": Temporal(
        "dCRF-T told the side (oracle)", "dcrf_bench.models.told_side", _CRF, oracle=True
    ),
    "none_viterbi": Temporal(
        "None + Viterbi",
        "dcrf_bench.baselines.smoothed",
        (*_NETWORK, "band.cost_per_bin", "band.leap_cost"),
        trainer=_UNFITTED,
        starts_from="none",
        has_chain=True,
    ),
    "pyin": Temporal(
        "pYIN",
        "dcrf_bench.baselines.pyin",
        ("pyin.window_seconds", "pyin.threshold", "pyin.octaves_per_second", "pyin.resolution"),
        trainer=_UNFITTED,
        needs_audio=True,
        seeded=False,
    ),
    "gmm_hmm": Temporal(
        "GMM-HMM",
        "dcrf_bench.baselines.gmm_hmm",
        tuple(
            f"gmm_hmm.{name}"
            for name in ("components", "variance_floor", "acoustic_scale", "epochs", "iterations")
        ),
        trainer="dcrf_bench.baselines.baum_welch",
        has_chain=True,
    ),
    "dnn_hmm": Temporal("DNN-HMM", "dcrf_bench.baselines.dnn_hmm", _DNN, has_chain=True),
    "dnn_hmm_mmi": _fine_tuned("DNN-HMM + MMI"),
    "dnn_hmm_smbr": _fine_tuned("DNN-HMM + sMBR"),
}

OWN_MODELS = {  # by role
    "temporal": Temporal("", "dcrf_bench.models.own", (*_NETWORK, "training.transition_lr_factor")),
    "whole": Temporal("", "dcrf_bench.models.own", ("training.transition_lr_factor",)),
}

DATASETS = {
    "rendered": Dataset("rendered audio", "dcrf_bench.data.rendered"),
    "bach10": Dataset("Bach10", "dcrf_bench.data.bach10", "BACH10_PATH"),
    "choralebricks": Dataset("ChoraleBricks", "dcrf_bench.data.choralebricks", "CHORALEDB_PATH"),
    "custom": Dataset("your data", "dcrf_bench.data.custom.loader", "DCRF_DATA_PATH"),
}
