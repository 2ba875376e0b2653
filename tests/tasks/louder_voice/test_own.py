import re
from pathlib import Path

import pytest
import torch
import yaml

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.prediction import predict
from dcrf_bench.settings.keys import changed
from dcrf_bench.tasks.registry import load_study
from dcrf_bench.training.probing import probe
from dcrf_bench.training.system import build_system
from dcrf_bench.workflow.rules.report import write_report
from dcrf_bench.workflow.running import run_job
from tests.paper import RunSettings
from tests.studies import run_study, small_config, small_study, write_custom

PAGE = (Path(__file__).parents[3] / "docs/models.md").read_text(encoding="utf-8")
CODE, CONFIG = (re.search(f"```{kind}\n(.*?)```", PAGE, re.S)[1] for kind in ("python", "yaml"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_model.py").write_text(CODE)


def settings(**model):
    declared = yaml.safe_load(CONFIG)["models"]["smoother"] | model
    return RunSettings(models={"smoother": declared}, model={"temporal": "smoother"})


def test_the_example_in_the_docs_becomes_a_row_and_an_edit_retrains_only_it(tmp_path):
    write_custom(Path("recordings"))
    Path("my_model.py").write_text("import helper\n" + CODE)
    Path("helper.py").write_text("")
    study = small_study(**yaml.safe_load(CONFIG))
    first = run_study(study)
    sizes = first.metrics.groupby("variant").parameters.first()
    assert sizes["model.temporal=smoother"] == 60 * 16 * 5 + 16 + 16 * 60 + 60
    assert sizes["smoother.width=9"] - sizes["smoother.width=3"] == 60 * 16 * 6
    assert first.trials["smoother.units"].nunique() == 2
    write_report(first, Path("report"))
    assert "<td>smoother</td>" in Path("report/index.html").read_text(encoding="utf-8")
    assert predict("recordings/0-0.wav", "smoother", "smoother").attrs["run"].startswith("smoother")

    def runs():
        return set(run_study(study).summary["runs"])

    before = set(first.summary["runs"])
    Path("helper.py").write_text("# a comment")
    assert runs() == before
    Path("helper.py").write_text("EDIT = 1")
    with pytest.raises(InputError, match="no longer the code of this run"):
        predict("recordings/0-0.wav", "smoother", "smoother")
    assert {run.partition("-")[0] for run in runs() & before} == {"none", "dcrf_t"}


READER = """
import torch
from models.layers import squash


class Reader(torch.nn.Linear):
    def __init__(self, states, table):
        super().__init__(states, states)
        self.gains = torch.load("pretrained.pt")
        self.offsets = torch.from_file(table, size=1)  # opened from C, where no hook sees it

    def forward(self, scores):
        from models import late

        return squash(super().forward(scores * self.gains + self.offsets) * late.SCALE)
"""


def test_all_that_a_model_imports_or_opens_is_watched(capsys):
    write_custom(Path("recordings"))
    Path("models").mkdir()
    Path("models/mine.py").write_text(READER)
    Path("models/layers.py").write_text("def squash(x): return x.softmax(-1)")
    Path("models/late.py").write_text("SCALE = 1")
    Path("table.bin").write_bytes(bytes(4))
    torch.save(torch.ones(60), "pretrained.pt")
    config = small_config(
        models={"mine": {"source": "models/mine.py:Reader", "settings": {"table": "table.bin"}}},
        experiments={"modules": {"grid": {"model.temporal": ["none", "mine"]}}},
    )
    Path("config.yaml").write_text(yaml.safe_dump(config))
    main(["check"])
    assert "Model mine: runs" in capsys.readouterr().out

    def trained():
        jobs = []
        run_study(load_study(config), lambda job: (jobs.append(job), run_job(job)), summarise=False)
        return [job.settings.model.temporal for job in jobs if job.rule == "train"]

    assert trained() == ["none", "mine"]
    for edit in (
        lambda: Path("models/layers.py").write_text("def squash(x): return (2 * x).softmax(-1)"),
        lambda: Path("models/late.py").write_text("SCALE = 2"),
        lambda: torch.save(torch.zeros(60), "pretrained.pt"),
        lambda: Path("table.bin").write_bytes(b"\0\0\x80?"),
    ):
        edit()
        assert trained() == ["mine"]
    Path("models/late.py").write_text("SCALE = 2  # as it was")
    Path("notes.txt").write_text("unread")
    assert trained() == []


def test_an_edit_between_planning_and_training_is_refused():
    write_custom(Path("recordings"))

    def editing(job):
        if job.rule == "train" and job.settings.models:
            Path("my_model.py").write_text(CODE.replace("ReLU", "Tanh"))
        run_job(job)

    with pytest.raises(InputError, match=r"my_model\.py was changed while the study ran"):
        run_study(small_study(**yaml.safe_load(CONFIG) | {"enabled": ["modules"]}), editing)
    assert not list(Path("results").rglob("smoother-*/run.json"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dim=-1)", "dim=-1).mT", r"returned \(2, 207, 100\).*shape \(2, 100, 207\)"),
        ("dim=-1)", "dim=-1)[..., :12]", "set `role: whole`"),
        ("dim=-1)", "dim=-1), None", "returned a tuple"),
        (".softmax(dim=-1)", "", "must return probabilities"),
        ("dim=-1)", "dim=1)", "must return probabilities"),
        ("+ context", "+ nn.functional.dropout(context)", "two calls in eval mode differ"),
        ("+ context", "+ context.cumsum(0)", "batch_first"),
        ("+ context", "+ context[:, :256]", "line 17: RuntimeError"),
        ("__init__()\n", "__init__()\n        self.more = [nn.ReLU()]\n", "layers in more"),
        ("import nn", "import nn; raise SystemExit(2)", "line 1: SystemExit"),
        ("dim=-1)", "dim=-1).detach()", "no gradient"),
        ("scores.mT).mT", "scores)", r"my_model.py, line 16: RuntimeError"),
        ("class Smoother", "class Other", "no nn.Module class called Smoother"),
        ("units, width)", "units)", "unexpected keyword argument 'width'"),
        ("import nn", "import", "my_model.py, line 1: "),
    ],
)
def test_a_fault_is_explained_before_training(old, new, message):
    Path("my_model.py").write_text(CODE.replace(old, new))
    with pytest.raises(InputError, match=message):
        probe(settings())


def test_a_whole_model_sees_no_padding():
    Path("my_model.py").write_text(CODE.replace("(scores + context)", "context[..., :12]"))
    system, spectra = build_system(settings(role="whole")), torch.rand(2, 9, 207)
    padded = system.temporal(spectra, torch.tensor([4, 9]))
    torch.testing.assert_close(padded[0, :4], system.temporal(spectra[:1, :4])[0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"smoother.unit": 1}, "did you mean smoother.units"), ({"smoother.units": 0.5}, "whole")],
)
def test_its_settings_are_checked_like_any_other(changes, message):
    with pytest.raises(InputError, match=message):
        changed(settings(), changes)
