"""A user's model with its own loss, decoder or optimiser, frozen, or listening to audio."""

import re
from dataclasses import replace
from pathlib import Path
from textwrap import indent

import numpy as np
import pytest
import torch
import yaml

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.crf import nll
from dcrf_bench.prediction import predict
from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.louder_voice.mixing import Mixture, mix
from dcrf_bench.training.optimizers import make_optimizer
from dcrf_bench.training.probing import probe
from dcrf_bench.training.system import build_system
from dcrf_bench.workflow.plan import Plan
from dcrf_bench.workflow.rules.report import write_report
from dcrf_bench.workflow.running import run_job
from tests.paper import RunSettings
from tests.songs import CPU, small_settings, toy_song, train
from tests.studies import run_study, small_config, small_study, write_custom

PAGE = (Path(__file__).parents[3] / "docs/models.md").read_text(encoding="utf-8")
_, CRF, _, YIN, OPTIMISER = re.findall("```python\n(.*?)```", PAGE, re.S)
_, OF_CRF, _, OF_YIN = map(yaml.safe_load, re.findall("```yaml\n(.*?)```", PAGE, re.S))
ONLY_MINE = {"modules": {"grid": {"model.temporal": ["mine"]}}}
PLAIN = """
import numpy as np
import torch
from dcrf_bench.crf import DCRF

class Mine(torch.nn.Module):
    def __init__(self, states, hop=None):
        super().__init__()
        self.linear = torch.nn.Linear(states, states)
        # more

    def forward(self, scores):
        return self.linear(scores).softmax(dim=-1)

"""
LISTENER = """
import torch

class Mine(torch.nn.Conv1d):
    def __init__(self, sample_rate, hop):
        super().__init__(1, 12, 2 * hop, stride=hop, padding=hop)

    def forward(self, audio):
        self.heard = audio
        return super().forward(audio[:, None]).mT.softmax(dim=-1)

"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mine(code, name="Mine", **entry):
    Path("mine.py").write_text(code)
    models = {"mine": {"source": f"mine.py:{name}"} | entry}
    settings = RunSettings(**small_settings().model_dump() | {"models": models})
    return changed(settings, {"model.temporal": "mine"})


def method(signature, body="pass"):
    return f"    def {signature}:\n        {body}\n"


def yin(code=YIN, **entry):
    return mine(code, "Yin", role="audio", settings={"lowest_hz": 60.0}, **entry)


def test_the_examples_in_the_docs_get_into_every_table():
    write_custom(Path("recordings"), songs=("a", "b", "c"))
    Path("likelihood.py").write_text(CRF)
    Path("tracker.py").write_text(YIN)
    grid = {"model.temporal": ["crf_nll", "yin"]}
    ways = {"clean": {}, "solo": {"interferers": 0}, "pieces": {"piece_seconds": 0.3}}
    experiments = {
        "modules": OF_YIN["experiments"]["modules"] | {"grid": grid},
        "hard": {"grid": grid, "set": {"evaluation.conditions": ways}, "seeds": 1},
    }
    models = OF_CRF["models"] | OF_YIN["models"]
    results = run_study(
        small_study(models=models, experiments=experiments, enabled=list(experiments), seeds=2)
    )
    metrics = results.metrics.set_index("variant")
    assert metrics.groupby("variant").seed.nunique().tolist() == [2, 1]
    assert metrics.query("condition == 'solo'").accuracy["model.temporal=yin"] > 0.85
    assert not any(
        results.summary["runs"][run]["steps"] for run in metrics.run["model.temporal=yin"]
    )
    write_report(results, Path("report"))
    page = Path("report/index.html").read_text(encoding="utf-8")
    assert min(page.count(f"<td>{name}</td>") for name in models) >= 3
    tables = {name: predict("recordings/0-0.wav", "small", name) for name in models}
    first_note = int(Path("recordings/0-0.csv").read_text().split()[1].split(",")[2])
    assert set(tables["yin"].pitch_class[3:10]) == {first_note % 12}
    assert tables["crf_nll"].confidence.dropna().between(0, 1).all()


def uneven_batch(settings):
    song = toy_song()
    song.pitches[0, 5:10] = song.pitches[1] = -1
    song = replace(song, waves=np.random.default_rng(0).normal(size=(4, 39 * 320 + 7)))
    mixtures = [Mixture(song, 0, {2: 0.5}, 0, 20), Mixture(song, 3, {}, 32), Mixture(song, 1, {})]
    return mix(mixtures, settings.mixing, CPU)


def test_the_nll_example_leaves_out_rests_and_padding_and_decodes_by_viterbi():
    settings = mine(CRF, "Crf")
    system, batch = build_system(settings), uneven_batch(settings)
    layer = system.temporal.module.crf
    torch.nn.init.normal_(layer.weight)
    scores, states = system.inputs(batch), 3 * (batch.pitches - 24)
    phrases = [np.s_[:1, :5], np.s_[:1, 10:20], np.s_[1:2, :8]]
    expected = sum(nll(scores[at], layer.transitions, states[at]) for at in phrases) / 23
    torch.testing.assert_close(system.loss(batch), expected[0])
    path = layer.viterbi(scores[:1, :20])[0]
    assert system.predict(batch)[0, :20].tolist() == ((path + 1) // 3 % 12).tolist()
    assert not torch.equal(
        system.predict(batch)[0, :20], system.log_probabilities(batch)[0, :20].argmax(-1)
    )


def test_a_loss_is_given_the_labels_that_it_names_and_never_only_rests():
    body = "self.seen = pitches, classes, bins, states; return probabilities.square().mean()"
    code = PLAIN + method("loss(self, pitches, probabilities, classes, bins, states)", body)
    settings = changed(mine(code), {"model.states": "classes"})
    system, song = build_system(settings), toy_song(frames=5)
    song.pitches[0], song.pitches[1] = [25, -1, 23, 36, 35], -1
    system.loss(mix([Mixture(song, 0, {})], settings.mixing, CPU))
    silent = system.loss(mix([Mixture(song, 1, {})], settings.mixing, CPU))
    silent.backward()
    assert silent == 0
    assert torch.cat(system.temporal.module.seen).tolist() == [
        [25, -100, 23, 36, 35],
        [1, -100, 11, 0, 11],
        [3, -100, -100, -100, 33],
        [1, -100, 11, 0, 11],
    ]


def test_an_audio_model_hears_the_samples_of_its_frames_and_no_padding():
    settings = mine(LISTENER, role="audio")
    system, batch = build_system(settings), uneven_batch(settings)
    batch = mix(batch.mixtures[1::-1], settings.mixing, CPU)
    together = system.log_probabilities(batch)
    waves = batch.mixtures[0].song.waves[:, : 20 * 320 - 1]
    expected = 0.1 * (waves[0] + 0.5 * waves[2]) / 1.25**0.5
    np.testing.assert_allclose(system.temporal.module.heard[0], expected, atol=1e-6)
    alone = system.log_probabilities(mix(batch.mixtures[:1], settings.mixing, CPU))
    torch.testing.assert_close(together[0, :8], alone[0])


@pytest.mark.parametrize(
    ("old", "new", "remark"),
    [
        ("", "", "^$"),
        ('"sr": sample_rate', '"sr": 22050', "Does it take the audio at 16000 Hz"),
        ("audio.cpu()", "audio.roll(1600, 1)", r"\d+ ms late"),
        ("audio.cpu()", "audio.roll(-1600, 1)", r"\d+ ms early"),
    ],
)
def test_a_tracker_at_the_wrong_rate_or_time_is_remarked_on(old, new, remark):
    assert re.search(remark, "".join(probe(yin(YIN.replace(old, new), frozen=True)).remarks))


def test_only_a_model_that_is_declared_frozen_may_go_without_gradients_or_seeds():
    with pytest.raises(InputError, match=r"no gradient.*frozen: true"):
        probe(yin())
    with pytest.raises(InputError, match="1 \\+ samples // hop"):
        probe(yin(YIN.replace("center=True", "center=False"), frozen=True))
    with pytest.raises(InputError, match="depends on the seed"):
        probe(mine(LISTENER, role="audio", frozen=True))
    untrained = mine(LISTENER, role="audio", frozen=True, every_seed=True)
    assert probe(untrained).remarks == []
    assert untrained.system.seeded


def test_a_frozen_temporal_module_takes_the_front_end_of_none():
    write_custom(Path("recordings"))
    models = mine(PLAIN, frozen=True).model_dump()["models"]
    grid = {"modules": {"grid": {"model.temporal": ["none", "mine"]}}}
    run_study(small_study(models=models, experiments=grid), summarise=False)
    ours, plain = (torch.load(path)["weights"] for path in sorted(Path().rglob("weights.pt")))
    assert torch.equal(ours["front_end.weight"], plain["front_end.weight"])


SCHEDULE, LR = "make_schedule(self, optimizer)", "return torch.optim.lr_scheduler."


@pytest.mark.parametrize(
    ("signature", "body", "message"),
    [
        ("loss(self, output, target)", "pass", r"loss\(output, target\) cannot be called.*states"),
        ("loss(self, scores)", "pass", "needs one of states"),
        ("loss(self, scores, states)", "return scores", "must return one number"),
        ("loss(self, scores, states)", "return scores.sum().detach()", "no gradient"),
        ("loss(self, scores, states)", "return scores.sum() / 0 * 0", "loss is nan"),
        ("loss(self, scores, states)", "return torch.eye(36)[states]", "line 16: IndexError"),
        ("best_path(self)", "pass", "must take the scores first"),
        ("best_path(self, x)", "return x", r"not \(batch, frames\)"),
        ("best_path(self, x)", "return x.argmax(-1) + 36", "integers from 0 to 35"),
        ("make_optimizer(self)", "pass", "must take the parameters first"),
        ("make_optimizer(self, p)", "pass", "not an optimiser"),
        ("make_optimizer(self, p)", "return torch.optim.SGD(self.parameters())", "front_end"),
        (SCHEDULE, "pass", "not a scheduler"),
        (SCHEDULE, LR + "ReduceLROnPlateau(optimizer)", "needs mode='max'"),
    ],
)
def test_a_faulty_method_is_explained_before_training(signature, body, message):
    with pytest.raises(InputError, match=message):
        probe(mine(PLAIN + method(signature, body)))


def test_check_names_what_nothing_calls_and_leaves_helpers_alone(capsys):
    write_custom(Path("recordings"))
    ignored = ["compute_loss", "configure_optimizers", "los", "predict", "training_step"]
    code = PLAIN.replace("self.linear(scores)", "self.decode(scores)")
    code = code.replace("# more", "self.loss = torch.nn.MSELoss(); self.reset()")
    code += method("decode(self, x)", "return self.best_path(x, 1) if x.ndim else self.rare()")
    code += method("best_path(self, x, y)", "return self.linear(x)")
    code += "".join(method(f"{name}(self)") for name in ["rare", "reset", "extra_repr", *ignored])
    config = small_config(
        models=mine(code).model_dump()["models"],
        experiments=ONLY_MINE,
    )
    Path("config.yaml").write_text(yaml.safe_dump(config))
    main(["check"])
    said = capsys.readouterr().out
    assert "its best_path is taken for a helper" in said
    named = re.search(r"Model mine: nothing calls its (.*?)\. ", said)[1]
    assert named.split(", ") == sorted([*ignored, "loss"])


WITH_LAYER = """
class Layer(DCRF):
    def __init__(self):
        super().__init__(3, boundaries=True)
        self.extra = torch.nn.Linear(2, 2)
"""


@pytest.mark.parametrize("own_optimiser", ["", OPTIMISER])
@pytest.mark.parametrize(
    ("line", "faster"),
    [
        ("self.transitions = torch.nn.Parameter(torch.eye(3))", 0),
        ("self.transitions = DCRF(3)", 9),
        ("self.crf = Layer()", 15),
    ],
)
def test_only_the_scores_of_a_real_layer_learn_faster(line, faster, own_optimiser):
    settings = mine(PLAIN.replace("# more", line) + own_optimiser + WITH_LAYER)
    groups = make_optimizer(build_system(settings), settings.training).param_groups
    assert sum(each.numel() for g in groups if g["lr"] != 0.02 for each in g["params"]) == faster


@pytest.mark.parametrize(
    ("code", "reused"),
    [
        (PLAIN.replace("# more", "self.crf = DCRF(3)") + method("predict(self)"), True),
        (PLAIN.replace("# more", "self.transitions = None"), False),
        (PLAIN + method("loss(self, scores, states)", "return scores.sum()"), False),
    ],
    ids=["as before", "named transitions", "with a loss"],
)
def test_a_stored_run_is_reused_unless_the_model_now_trains_differently(code, reused):
    write_custom(Path("recordings"))
    study = small_study(models=mine(code).model_dump()["models"], experiments=ONLY_MINE)
    planner = Plan(study, lambda job: job.output.exists() or run_job(job)).planner
    settings = study.variants("modules")[0].settings
    planner.former.stored = {"some run of format 1"}
    now = planner.train(settings, 0)
    assert bool(planner.former.of[now.output]) == reused
    for traits in planner.check()["traits"].values():
        traits.clear()
    assert (planner.train(settings, 0).id == now.id) == reused


@pytest.mark.parametrize(
    ("methods", "rates"),
    [
        (indent(OPTIMISER, "    "), None),
        (
            method(SCHEDULE, LR + "LambdaLR(optimizer, lambda epoch: np.exp2(-epoch))"),
            [0.01, 0.005, 0.0025, 0.00125],
        ),
        (
            method("make_schedule(self, o, steps)", LR + "LinearLR(o, 1, 0, steps)"),
            [0.015, 0.01, 0.005, 0],
        ),
        (
            method(SCHEDULE, LR + "ReduceLROnPlateau(optimizer, 'max', 0.5, 1, 9, 'abs')"),
            [0.02, 0.02, 0.02, 0.01],
        ),
    ],
    ids=["the docs", "by epoch", "by step", "by validation"],
)
def test_an_own_schedule_is_followed_and_survives_a_kill(tmp_path, methods, rates):
    def kill(progress, epochs):
        if progress.epoch == 2:
            raise KeyboardInterrupt

    settings = mine(PLAIN + methods)
    _, unbroken = train(settings, tmp_path / "unbroken.pt")
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path / "broken.pt", report=kill)
    _, resumed = train(settings, tmp_path / "broken.pt")
    assert resumed.curve == unbroken.curve
    if rates:
        assert [point["lr"] for point in unbroken.curve] == pytest.approx(rates)
    else:
        state = torch.load(tmp_path / "broken.pt")["optimizer"]["state"]
        assert "momentum_buffer" in state[0]
