"""The temporal modules and datasets that a study can name. A new one is a file and a row here."""

from typing import NamedTuple


class Temporal(NamedTuple):
    title: str
    module: str  # has build(states, settings)
    reads: tuple[str, ...] = ()  # settings that mean nothing to modules that do not list them


class Dataset(NamedTuple):
    title: str
    module: str
    root_variable: str | None = None  # environment variable that stands in for dataset.root


_CRF_SETTINGS = (
    "model.gamma",
    "model.transition_start",
    "model.learn_transitions",
    "training.transition_lr_factor",
    "evaluation.gamma",
)

TEMPORAL_MODULES = {
    "none": Temporal("None", "dcrf_bench.models.framewise"),
    "bilstm": Temporal("BiLSTM", "dcrf_bench.models.bilstm", ("model.lstm_units",)),
    "dcrf": Temporal("dCRF", "dcrf_bench.models.dcrf", _CRF_SETTINGS),
    "dcrf_t": Temporal("dCRF-T", "dcrf_bench.models.dcrf", _CRF_SETTINGS),
}

DATASETS = {
    "rendered": Dataset("rendered audio", "dcrf_bench.data.rendered"),
    "bach10": Dataset("Bach10", "dcrf_bench.data.bach10", "BACH10_PATH"),
    "choralebricks": Dataset("ChoraleBricks", "dcrf_bench.data.choralebricks", "CHORALEDB_PATH"),
}
