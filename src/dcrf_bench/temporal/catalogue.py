"""The built-in temporal modules and their settings. Each is a row in every task."""

from dataclasses import replace

from dcrf_bench.settings.fields import Count, Positive, Settings
from dcrf_bench.settings.run import DECODING_SCALE, START_FROM, SystemChoice
from dcrf_bench.settings.systems import ModuleEntry, SystemEntry

TRANSITION_RATE = "training.transition_lr_factor"


class ModuleSettings(SystemChoice):
    lstm_units: Count = 32
    """Units in each direction of the BiLSTM."""
    tcn_units: Count = 32
    """Channels in each layer of the TCN."""
    tcn_layers: Count = 5
    """Its layers. Each doubles the frames that it sees, and five see 31 to each side."""
    transformer_units: Count = 8
    """Units in each of the Transformer's four heads."""
    transformer_layers: Count = 2
    """Its layers."""
    transformer_reach: Count = 50
    """The frames to each side that one layer attends to."""
    transition_scale: Positive = 1.0
    """A dCRF's transition scores are multiplied by this, in training and afterwards."""
    band_follows: bool = False
    """`dcrf_tuned`: the scores of small moves follow the audio, from frame to frame."""


class BandSettings(Settings):
    """The hand-set costs of Viterbi afterwards. A task adds those that its states have."""

    leap_cost: Positive = 6.0
    """Viterbi afterwards: the most that a move can cost."""


def _module(target: str, **settings: str) -> ModuleEntry:
    return ModuleEntry(f"{__package__}.{target}", settings)


def _crf(title: str, target: str, **settings: str) -> SystemEntry:
    scales = {"scale": "model.transition_scale", "decoding_scale": DECODING_SCALE}
    module = _module(target, **scales, **settings)
    return SystemEntry(title, module=module, reads=(TRANSITION_RATE,), has_chain=True)


MODULES = {
    "none": SystemEntry("No module", module=_module("framewise:Framewise")),
    "bilstm": SystemEntry("BiLSTM", module=_module("bilstm:BiLstm", units="model.lstm_units")),
    "dcrf": _crf("dCRF", "dcrf:Dcrf"),
    "none_viterbi": SystemEntry(
        "No module + Viterbi",
        module=_module("viterbi:ViterbiAfterwards", leap_cost="band.leap_cost"),
        has_chain=True,
        decoder="viterbi",
        starts_from="none",
        learns=False,
    ),
    "tcn": SystemEntry(
        "TCN", module=_module("tcn:Tcn", units="model.tcn_units", layers="model.tcn_layers")
    ),
    "transformer": SystemEntry(
        "Transformer",
        module=_module(
            "transformer:Transformer",
            units="model.transformer_units",
            layers="model.transformer_layers",
            reach="model.transformer_reach",
        ),
    ),
    # A row of its own, so that what is chosen for it leaves the plain dCRF as it is.
    "dcrf_tuned": _crf("Tuned dCRF", "moving_band:MovingBandDcrf", follows="model.band_follows"),
}
# A user's model may have the name of any other, so that a new module breaks no study.
_RESERVED = "none", "none_viterbi", "bilstm", "dcrf"


def module_rows(network: SystemEntry) -> dict[str, SystemEntry]:
    """Return a task's network under each module, by the module's name."""
    return {name: _joined(network, row, name in _RESERVED) for name, row in MODULES.items()}


def own_roles(network: SystemEntry) -> dict[str, SystemEntry]:
    """Return that network under a user's module, by its role."""
    return {"temporal": _joined(network, SystemEntry("", reads=(TRANSITION_RATE,)), False)}


def _joined(network: SystemEntry, row: SystemEntry, reserved: bool) -> SystemEntry:
    chosen = ("model.objective", "model.decoder", START_FROM) if row.learns else ()
    return replace(
        row,
        target=network.target,
        reads=(*network.reads, *row.reads, "model.front_end", *chosen),
        starts_from=row.starts_from or network.starts_from,
        reserved=reserved,
    )
