"""The references' tables and figures, as a paper and pandas would take them."""

import io
import re
import shutil
import subprocess
from functools import cache
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.text import Text

from dcrf_bench.common.figure_style import themed
from dcrf_bench.report import one_column
from dcrf_bench.report.blocks import HIGHEST, LOWEST, Picture, Table
from dcrf_bench.results.tables import Results
from dcrf_bench.tasks.registry import task_named

ROOT = Path(__file__).parents[2]
STUDIES = ["bach10", "melody", "ensemble", "an4"]
every_study = pytest.mark.parametrize("study", STUDIES)
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")


@cache
def blocks(study):
    results = Results.load(ROOT / "results/reference" / study)
    with themed():
        page = task_named(results.summary["task"]).report.compose(results)
    return [page.opening.picture, *(block for each in page.sections for block in each.blocks)]


def tables(study):
    return [block for block in blocks(study) if isinstance(block, Table)]


def latex(table):
    return table.files()[f"tables/{table.name}.tex"].decode()


def compiled(folder, options, found):
    body = "\\clearpage\n".join(map(latex, found))
    preamble = rf"\documentclass[a4paper,{options}]{{article}}\usepackage{{booktabs}}"
    text = rf"{preamble}\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True)
    log = (folder / "paper.log").read_text(encoding="latin-1")
    assert done.returncode == 0, log[-1500:]
    # A caption's own lines are TeX's business: those are set in the body's font.
    return re.findall(r"Overfull \\hbox.*\n(?!.*cmr/m/n/1[0-2])|Float too large.*", log)


@needs_tex
@pytest.mark.slow
@every_study
def test_tables_fit_a4_and_headline_tables_one_column(tmp_path, study):
    assert compiled(tmp_path, "12pt", tables(study)) == []
    assert compiled(tmp_path, "10pt", tables(study)) == []
    headlines = [table for table in tables(study) if table.headline]
    assert headlines
    assert compiled(tmp_path, "twocolumn", headlines) == []


@needs_tex
@pytest.mark.slow
def test_a_huge_table_with_awkward_names_fits_and_a_wide_one_would_be_noticed(
    tmp_path, monkeypatch
):
    names = [f"[{n}] *WM_{'M' * n} & 50% γ" for n in range(60)]
    shown = pd.DataFrame({"Name": names, **{f"W {n}": "0.123 ± 0.456" for n in range(12)}})
    table = Table("odd name", "Odd.", "none", shown, best=dict.fromkeys(shown.columns[1:], HIGHEST))
    assert compiled(tmp_path, "10pt", [table]) == []
    monkeypatch.setattr("dcrf_bench.report.latex.TEXT_WIDTH", 600)
    assert compiled(tmp_path, "10pt", [table])


@every_study
def test_each_table_has_its_own_label_and_its_csv_has_no_false_gaps(study):
    labels = [
        label for table in tables(study) for label in re.findall(r"\\label{(.*)}", latex(table))
    ]
    assert len(set(labels)) == len(labels) >= len(tables(study))
    for table in tables(study):
        values = table.shown if table.values is None else table.values
        read = pd.read_csv(io.BytesIO(table.files()[f"tables/{table.name}.csv"]))
        assert read.isna().sum().tolist()[:-1] == values.isna().sum().tolist()


def test_names_that_pandas_takes_for_gaps_stay_names():
    table = Table("t", "", "", pd.DataFrame({"System": ["None", "NA", "null", "mine"]}))
    assert pd.read_csv(io.BytesIO(table.files()["tables/t.csv"])).System.notna().all()


def test_the_best_is_marked_by_column_or_by_row():
    cells = {"Name": ["a", "b", "c"], "x": ["−0.1 ± 9", "0.20", "–"], "y": ["1,200", "900", "900"]}
    table = Table("t", "", "", pd.DataFrame(cells), best={"x": HIGHEST, "y": LOWEST})
    assert re.findall(r"\\textbf{(.*?)}", latex(table)) == ["0.20", "900", "900"]
    assert re.findall("<strong>(.*?)</strong>", table.html) == ["0.20", "900", "900"]
    table.across, table.best = True, dict.fromkeys("xy", HIGHEST)
    assert re.findall("<strong>(.*?)</strong>", table.html) == ["1,200", "900"]


@pytest.mark.slow
@every_study
def test_figures_fit_one_column_and_no_legend_lies_on_a_panel(study):
    for picture in (block for block in blocks(study) if isinstance(block, Picture)):
        figure = picture.figure
        with themed():
            one_column.rearrange(figure)
            figure.draw_without_rendering()
        assert figure.get_figwidth() <= 3.05
        assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 7
        assert not any(axes.get_legend() for axes in figure.axes), picture.name
        boxes = [each.get_window_extent() for each in (*figure.legends, *figure.axes)]
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), picture.name
        assert min(axes.get_window_extent().width for axes in figure.axes) > figure.dpi, (
            picture.name
        )
        drawn = figure.get_tightbbox()
        assert drawn.x0 > -0.02, picture.name
        assert drawn.x1 < 3.07, picture.name
