import re

import pandas as pd
import pytest

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import write_result
from dcrf_bench.report.listing import is_current
from dcrf_bench.report.pictures import Picture
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.louder_voice.task import TASK
from dcrf_bench.workflow.rules.report import reported, write_report
from dcrf_bench.workflow.versions import report_source
from tests.made_up_results import write_results


@pytest.fixture
def undrawn(monkeypatch):
    """Return the names of the figures that are asked for. None is really drawn."""
    names = []

    def draw(picture):
        names.append(picture.name)
        return b"PNG", b"PDF"

    monkeypatch.setattr(Picture, "draw", draw)
    monkeypatch.setattr(Picture, "tiles", lambda picture, png: [png])
    return names


def report(tmp_path, **options):
    write_report(Results.load(write_results(tmp_path / "study", **options)), tmp_path / "report")
    return (tmp_path / "report/index.html").read_text(encoding="utf-8")


def test_the_table_and_sentences_come_from_the_results(tmp_path):
    page = report(tmp_path)
    assert "These runs differ" not in page
    assert "0.830 ± 0.042" in page  # of 0.80 and 0.86
    assert "“dCRF-T” (0.830) has the best accuracy. Next is “No module” (0.710)." in page
    assert "come in the same order as in the paper" in page
    assert "last quarter by at most 0.100" in page
    assert "<strong>Not shown.</strong>" in page
    assert "“dCRF-T” raises accuracy by 0.120" in page
    assert "What to use" not in page  # they validate alike
    assert '<span class="mark">rendered audio</span>' in page
    assert "They are from other data" in page
    table = pd.read_csv(tmp_path / "report/tables/modules.accuracy.csv")
    assert table["Test accuracy, 20 dB mean"].tolist() == pytest.approx([0.81, 0.93])
    for path in (tmp_path / "report/tables").iterdir():
        assert (
            "ChoraleBricks" if "published" in path.name else "rendered audio"
        ) in path.read_text(encoding="utf-8")

    assert all(source.startswith("data:") for source in re.findall('src="([^"]*)"', page))
    links = re.findall('href="([^"#][^"]*)"', page)
    assert {link.rpartition(".")[2] for link in links} == {"csv", "tex", "pdf"}
    assert all((tmp_path / "report" / link).is_file() for link in links)


def test_other_results_give_other_sentences(tmp_path, undrawn):
    page = report(tmp_path, accuracy={"none": (0.8,), "dcrf_t": (0.6,)}, dataset="choralebricks")
    assert "“No module” (0.800) has the best accuracy" in page
    assert "in another order: dCRF-T, No module." in page
    assert "“dCRF-T” lowers accuracy by 0.200" in page
    assert "other data" not in page
    assert "rendered audio" not in page


def test_the_first_condition_is_the_declared_one_not_the_stored_one(tmp_path):
    results = Results.load(write_results(tmp_path))
    stored = pd.concat([results.metrics, results.metrics.assign(condition="hall", accuracy=0.1)])
    stored.to_csv(tmp_path / "metrics.csv", index=False)
    for variant in results.summary["experiments"]["modules"]["variants"].values():
        clean = variant["settings"]["evaluation.conditions"]["clean"]
        variant["settings"]["evaluation.conditions"] = {"hall": clean, "clean": clean}
    experiment = reported(Results(tmp_path, results.summary)).leading
    assert set(experiment.headline_rows.accuracy) == {0.1}
    assert experiment.tests.condition.unique().tolist() == ["hall", "clean"]


def test_names_stay_text(tmp_path, undrawn):
    page = report(tmp_path, title="<b>bold</b>", song="<i> 50% a_b", hardware="=HYPERLINK()")
    assert "<b>" not in page
    assert "<i>" not in page
    tables = tmp_path / "report/tables"
    assert ",'=HYPERLINK" in (tables / "provenance.csv").read_text(encoding="utf-8")
    latex = (tables / "provenance.tex").read_text(encoding="utf-8")
    assert all(word in latex for word in (r"$<$i$>$", r"50\%", r"a\_b"))


def test_a_new_report_removes_its_own_old_files_and_no_others(tmp_path, undrawn):
    figures = tmp_path / "report/figures"
    figures.mkdir(parents=True)
    for name in ("old.pdf", "mine.pdf"):
        (figures / name).touch()
    (tmp_path / "report/.files.json").write_text('["figures/old.pdf"]')
    report(tmp_path)
    assert not (figures / "old.pdf").exists()
    assert (figures / "mine.pdf").exists()


def test_a_table_says_if_its_runs_mix_versions_or_hardware(tmp_path, undrawn):
    results = Results.load(write_results(tmp_path / "study"))
    results.summary["runs"]["none-1"] |= {"versions": {"torch": "3"}, "hardware": "H100"}
    write_report(results, tmp_path / "report")
    for name in ("index.html", "tables/modules.accuracy.tex", "tables/modules.measures.tex"):
        text = (tmp_path / "report" / name).read_text(encoding="utf-8")
        assert "differ in hardware (H100; abacus) and torch (2; 3)" in text
    assert is_current(results.folder, tmp_path / "report", report_source(TASK))


def test_a_users_page_is_refused_before_any_drawing(tmp_path):
    (tmp_path / "index.html").write_text("my home page")
    with pytest.raises(InputError, match=r"index\.html was not written by"):
        write_report(Results(tmp_path, {}), tmp_path)


def test_fifty_variants_are_all_in_the_table_and_few_in_a_figure(tmp_path, undrawn):
    accuracy = {epochs: (0.5 + epochs / 200,) for epochs in range(1, 51)}
    page = report(tmp_path, accuracy=accuracy, key="training.epochs")
    assert len(pd.read_csv(tmp_path / "report/tables/modules.accuracy.csv")) == 50
    assert "Next is “epochs = 49” (0.745), and last “epochs = 1”" in page
    assert "Of 50 variants, these are the first and the 7 best on validation." in page


def test_only_figures_whose_data_or_files_changed_are_drawn_again(tmp_path, undrawn):
    report(tmp_path)
    first = set(undrawn)
    undrawn.clear()
    report(tmp_path, title="Another title")
    assert undrawn == []
    (tmp_path / "report/figures/modules.learning.pdf").unlink()
    report(tmp_path, accuracy={"none": (0.70, 0.72), "dcrf_t": (0.80, 0.87)})
    assert set(undrawn) == {"the.answer", "modules.sir", "modules.learning"} < first


def test_results_of_an_unknown_format_are_refused(tmp_path):
    folder = write_results(tmp_path / "study")
    write_result(folder / "study.json", {"format": 99})
    with pytest.raises(InputError, match="format 99"):
        Results.load(folder)
