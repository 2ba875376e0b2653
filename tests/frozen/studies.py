"""Tiny studies that between them pass through every part, and through each of its options."""

import shutil
from unittest import mock

import mirdata

from dcrf_bench.temporal.catalogue import MODULES
from tests.datasets.test_standard_sets import write_listed
from tests.f0_fixtures import f0_config, few_songs, write_mir1k, write_mirex05, write_soundfont
from tests.fixtures import write_bach10, write_choralebricks
from tests.speech_fixtures import speech_config, write_an4, write_speech
from tests.studies import small_config, write_custom

SYSTEMS = {
    "none": [{"model.states": "classes"}, {"model.pooling_grid": "upward"}],
    "tcn": [{"model.objective": "scores", "model.decoder": "viterbi"}],
    "transformer": [{"model.objective": "both"}],
    "bilstm": [{"model.lstm_context": True}, {"model.renormalise": False}],
    "dcrf": [
        {"model.transition_start": "zeros"},
        {"model.transitions": "counted"},
        {"model.objective": "likelihood"},
    ],
    "dcrf_t": [
        {"model.gamma": 0.02, "evaluation.gamma": 2},
        {"model.transition_start": "band"},
        {"model.transition_start": "counted", "model.states": "classes"},
        {"training.clip_norm": 0.1, "training.weight_decay": 0.1, "training.plateau_epochs": 1},
        {"training.segments_per_epoch": 3, "training.batch_size": 2},
    ],
    "dcrf_tuned": [
        {"model.band_follows": True, "model.transition_scale": 2},
        {"model.decoding_scale": 3},
    ],
    "dcrf_streams": [
        {"streams.count": 1, "streams.start": "random"},
        {"streams.tracker": "none", "streams.supervision": "side"},
        {"streams.tracker": "bilstm", "streams.supervision": "both_voices"},
        {"evaluation.gate_seconds": 0.2},
    ],
}
OTHERS = [
    "dcrf_t_band",
    "dcrf_t_told",
    "none_viterbi",
    "gmm_hmm",
    "dnn_hmm",
    "dnn_hmm_mmi",
    "dnn_hmm_smbr",
]
FOLLOWS = {"model.temporal": "dcrf_tuned", "model.band_follows": True, "model.decoding_scale": 2}
CONDITIONS = {
    "solo": {"interferers": 0},
    "three": {"interferers": 3},
    "noise": {"background": "noise", "background_db": 5},
    "drums": {"background": "percussion", "reverb_seconds": 0.2},
    "moved": {"shift_semitones": 1.3, "one_register": True},
    "pieces": {"piece_seconds": 0.3},
    "passing": {"lead_passes": True},
    **{name: {"frames": name} for name in ("crossed", "unison", "octave", "target_louder")},
    **{name: {"decoder": name} for name in ("frame", "marginals", "viterbi")},
}
MODEL = """
import torch

class Scaled(torch.nn.Linear):
    def __init__(self, inputs, outputs):
        super().__init__(inputs, outputs)

    def forward(self, frames):
        return super().forward(frames).softmax(dim=-1)
"""
# In a file of its own, since an edit to the other would change its runs' ids.
WITH_METHODS = """
import torch

class Listener(torch.nn.Conv1d):
    def __init__(self, sample_rate, hop):
        super().__init__(1, 12, 2 * hop, stride=hop, padding=hop)

    def forward(self, audio):
        return super().forward(audio[:, None]).abs().mT.softmax(dim=-1)

class Taught(torch.nn.Linear):
    def __init__(self, states):
        super().__init__(states, states)

    def forward(self, scores):
        return super().forward(scores).softmax(dim=-1)

    def loss(self, probabilities, states):
        return torch.nn.functional.nll_loss(probabilities.mT, states)

    def best_path(self, scores):
        return scores.argmax(dim=-1)

    def make_optimizer(self, parameters, lr):
        return torch.optim.SGD(parameters, lr=lr, momentum=0.9)

    def make_schedule(self, optimizer):
        return torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
"""
MODELS = {
    "audio": {"source": "methods.py:Listener", "role": "audio"},
    "untrained": {
        "source": "methods.py:Listener",
        "role": "audio",
        "frozen": True,
        "every_seed": True,
    },
    "taught": {"source": "methods.py:Taught"},
    "untaught": {"source": "methods.py:Taught", "frozen": True},
}
TRACK_IDS = {
    "medleydb_melody": "Band{}_Song",
    "vocadito": "{}",
    "orchset": "Holst-Suite{}-ex1",
    "dagstuhl_choirset": "DCS_LI_QuartetB_Take0{}_S1",
}
AUGMENTED = {
    "augmentation.shift_semitones": 2,
    "augmentation.detune_cents": 30,
    "augmentation.reverb": 0.5,
    "augmentation.copies": 2,
    "augmentation.noise": 0.5,
    "augmentation.percussion": 0.5,
}


def write_studies(folder, patches):
    """The configurations of the studies to run, and of those whose features alone are made."""
    (folder / "model.py").write_text(MODEL)
    (folder / "methods.py").write_text(WITH_METHODS)
    cases = {
        f"{system} {number}": {"model.temporal": system} | options
        for system in [*SYSTEMS, *OTHERS, "temporal", "whole", *MODELS]
        for number, options in enumerate([{}, *SYSTEMS.get(system, [])])
    }
    cases |= {
        f"{name} augmented": {"model.temporal": name} | AUGMENTED for name in ("none", "audio")
    }
    # Where pYIN finds no voice its guesses tie, and rounding decides. So it gets a clear lead.
    clear = {"training.validation_sir_db": 40, "evaluation.sir_db": [40]}
    cases["pyin"] = {"model.temporal": "pyin"} | clear
    experiments = {
        "systems": {"cases": cases},
        "conditions": {"set": {"evaluation.conditions": CONDITIONS}, "costs": True},
    }
    study = small_config(
        dataset={"name": "bach10", "root": str(write_bach10(folder / "bach10", 3, 1.1))},
        features={"bins": 180, "bins_per_semitone": 3},
        model={"lstm_units": 4},
        training={"epochs": 3, "lr": 0.01, "transition_lr_factor": 10},
        gmm_hmm={"epochs": 3, "iterations": 1, "components": 2},
        fine_tuning={"epochs": 2},
        pyin={"resolution": 0.5},
        models={
            role: {"source": "model.py:Scaled", "role": role, "settings": {"outputs": outputs}}
            for role, outputs in (("temporal", 180), ("whole", 12))
        }
        | MODELS,
        enabled=list(experiments),
        experiments=experiments,
        toy={"seeds": 1, "chains": {"basic": {"states": 3, "transition_scale": 2}}},
    )
    datasets = [
        {"name": "rendered", "root": None},
        {"name": "custom", "root": str(write_custom(folder / "custom"))},
        {"name": "bach10", "root": str(folder / "bach10"), "labels": "f0"},
        *(
            {"name": "choralebricks", "root": str(root), "labels": labels}
            for release in ("1.0.1", "1.1.0")
            for root in [write_choralebricks(folder / release, release)]
            for labels in ("notes", "f0")
        ),
    ]
    quartets = {"name": "quartets", "root": str(write_soundfont(folder / "a.sf2")), "singers": True}
    patches.enter_context(few_songs(folder, "solos"))
    only_features = [
        *(small_config(dataset=each) for each in datasets),
        f0_config("ensemble", quartets),
        f0_config("melody", {"name": "songs"}, split={"test": ["solos-1"]}),
        *(f0_config("melody", each) for each in standard_sets(folder, patches)),
        speech_config({"name": "speech", "root": str(write_speech(folder / "speech", count=2))}),
    ]
    spoken = speech_config(
        {"name": "an4", "root": str(write_an4(folder / "an4", count=4))},
        training={"epochs": 2},
        models={"taught": MODELS["taught"]},
        enabled=["systems", "phones", "modules", "follows"],
        experiments={
            "modules": {"grid": {"model.temporal": [*MODULES, "taught"]}},
            "follows": {"set": FOLLOWS},
        },
    )
    return [study, *f0_studies(folder), *answer_studies(folder), spoken], only_features


def f0_studies(folder):
    (folder / "listener.py").write_text(WITH_METHODS.replace("1, 12,", "1, 256,"))
    own = {"taught": {"source": "listener.py:Taught"}}
    shared = ["dcrf", "none", "none_viterbi", "bilstm", "tcn", "transformer", "taught"]
    shared += ["shipped", "dcrf_tuned", "basic_pitch"]
    often = {"rooms": 0.4, "pauses": 0.4}
    ways = {"band": {}, **{name: {"over": name} for name in ("noise", "percussion", "nothing")}}
    ways["voice"] = {"lead": "voice"}
    in_range = {"outside.lowest_hz": 180, "outside.highest_hz": 500}
    told = {
        "swiftf0": {"model.temporal": "swiftf0"} | in_range,
        "crepe": {"model.temporal": "crepe_full", "outside.viterbi": True} | in_range,
        "follows": FOLLOWS,
        "muon": {"training.optimizer": "muon", "model.units": 16, "model.phrase_units": 0},
    }
    yield f0_config(
        "melody",
        {"name": "mir1k", "root": str(write_mir1k(folder / "mir1k"))},
        models=own | {"audio": {"source": "listener.py:Listener", "role": "audio"}},
        augmentation=often | {"instruments": 0.4, "noise": 0.4},
        evaluation={"conditions": ways},
        pyin={"lowest_hz": 180, "highest_hz": 500},
        enabled=["modules", "costs", "options"],
        experiments=_costed([*shared, "audio", "swiftf0", "crepe", "pyin"])
        | {"options": {"cases": told, "set": {"evaluation.conditions": {"band": {}}}}},
    )
    yield f0_config(
        "ensemble",
        {"name": "bach10", "root": str(folder / "bach10")},
        models=own,
        augmentation=often | {"fewer_voices": 0.5},
        evaluation={
            "conditions": {
                "all": {"rest_seconds": 0.3},
                "duet": {"voices": 2, "reverb_seconds": 0.2},
            }
        },
        enabled=["modules", "costs"],
        experiments=_costed(shared),
    )


def standard_sets(folder, patches):
    yield {"name": "mirex05", "root": str(write_mirex05(folder / "mirex05"))}
    for name, pattern in TRACK_IDS.items():
        index = mirdata.initialize(name, str(root := folder / name))._index_data
        patches.enter_context(mock.patch.object(index, "indexes_dir", str(root)))
        write_listed(name, root, index, [pattern.format(number) for number in (1, 2, 3)])
        yield {"name": name, "root": str(root)}


def answer_studies(folder):
    """The labels of one voice stand in for a tool's answers."""
    (answers := folder / "answers").mkdir()
    shutil.copy(folder / "custom/0-0.csv", answers / "one.csv")
    shutil.copy(folder / "mirex05/train02REF.txt", answers / "train01.txt")
    for task, name, condition in (
        ("melody", "mirex05", {"over": "own"}),
        ("ensemble", "custom", {}),
    ):
        yield f0_config(
            task,
            {"name": name, "root": str(folder / name)},
            study=f"{task}_answers",
            evaluation={"conditions": {"all": condition}, "answers": {"all": str(answers)}},
            experiments={"modules": {"grid": {"model.temporal": ["answers"]}}},
        )


def _costed(systems):
    return {"modules": {"grid": {"model.temporal": systems}}, "costs": {"costs": True}}
