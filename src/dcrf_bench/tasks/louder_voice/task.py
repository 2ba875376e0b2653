"""The task as the harness sees it. A new system is a file and a row here."""

from dcrf_bench.settings.systems import Measure, SystemEntry
from dcrf_bench.tasks.louder_voice.settings import RatioExperimentSettings, RunSettings
from dcrf_bench.tasks.task import Task

PACKAGE = "dcrf_bench.tasks.louder_voice"


def _row(title: str, target: str) -> SystemEntry:
    return SystemEntry(title, f"{PACKAGE}.{target}")


TASK = Task(
    PACKAGE,
    RunSettings,
    systems={
        "none": _row("No module", "models.framewise:FramewiseNetwork"),
        "bilstm": _row("BiLSTM", "models.bilstm:BiLstmNetwork"),
        "dcrf": _row("dCRF", "models.dcrf:CrfNetwork"),
        "dcrf_t": _row("dCRF-T", "models.dcrf:CrfNetwork"),
        "dcrf_t_band": _row("dCRF-T, band start", "models.band_start:BandStart"),
        "dcrf_streams": _row("dCRF streams", "models.streams.system:Streams"),
        "dcrf_t_told": _row("dCRF-T told the side (oracle)", "models.told_side:ToldSide"),
        "none_viterbi": _row("No module + Viterbi", "baselines.smoothed:Smoothed"),
        "pyin": _row("pYIN", "baselines.pyin:Pyin"),
        "gmm_hmm": _row("GMM-HMM", "baselines.gmm_hmm:GmmHmm"),
        "dnn_hmm": _row("DNN-HMM", "baselines.dnn_hmm:DnnHmm"),
        "dnn_hmm_mmi": _row("DNN-HMM + MMI", "baselines.fine_tuning:Mmi"),
        "dnn_hmm_smbr": _row("DNN-HMM + sMBR", "baselines.fine_tuning:Smbr"),
    },
    roles={
        "temporal": _row("", "own_models:OwnTemporal"),
        "whole": _row("", "own_models:OwnWhole"),
        "audio": _row("", "own_models:OwnAudio"),
    },
    measure=Measure("accuracy", "accuracy", numerator="correct", denominator="active"),
    conditions=("condition", "sir_db"),
    items="pairs",
    item_names=("song", "target", "interferer"),
    experiment=RatioExperimentSettings,
)
