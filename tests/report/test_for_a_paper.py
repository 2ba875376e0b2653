"""The references' tables and figures, as a paper and pandas would take them."""

import io
import re
import shutil
import subprocess

import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from dcrf_bench.report.pictures import styled
from dcrf_bench.report.tables import HIGHEST, LOWEST, Column, Table
from tests.report.references import STUDIES, page_of, tables_in

every_study = pytest.mark.parametrize("study", STUDIES)
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")


def tables(study):
    return list(tables_in(*page_of(study).sections).values())


def overflows(folder, options, found, context=""):
    body = "\\clearpage\n".join(table.latex("study", "A title.", context) for table in found)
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
@pytest.mark.parametrize("options", ["10pt", "12pt", "twocolumn"])
def test_tables_fit_a4_in_one_column_or_two(tmp_path, study, options):
    assert overflows(tmp_path, options, tables(study), page_of(study).summary) == []


@needs_tex
@pytest.mark.slow
def test_a_huge_table_with_awkward_names_fits_and_a_wide_one_would_be_noticed(
    tmp_path, monkeypatch
):
    names = Column("Name", [f"[{n}] *WM_{'M' * n} & 50% γ" for n in range(60)])
    columns = [Column(f"W {n}", [0.123] * 60, 3, deviations=[0.456] * 60) for n in range(12)]
    table = Table("odd name", "Odd.", "none", [names, *columns])
    assert overflows(tmp_path, "10pt", [table]) == []
    monkeypatch.setattr("dcrf_bench.report.latex.TEXT_WIDTH", 600)
    assert overflows(tmp_path, "10pt", [table])


@every_study
def test_latex_has_whole_words_and_one_float_for_a_table(study):
    for table in tables(study):
        code = table.latex(study, "A title.", page_of(study).summary)
        fills_a_page = len(table.cells) > 20 or len(table.text()) > 2400
        assert code.count(r"\caption") == 1 or fills_a_page, table.name
        words = re.findall("[A-Za-z]{2,}", " ".join(table.headings))
        assert [word for word in words if word not in code.partition(r"\toprule")[2]] == []


@every_study
def test_each_csv_holds_the_rows_and_numbers_of_its_page(study):
    for table in tables(study):
        read = pd.read_csv(io.BytesIO(table.csv()))
        assert set(read.pop("data")) == {table.data}
        for cells, values in zip(table.cells, read.to_numpy(object), strict=True):
            assert cells[0][0] == values[0]
            columns = zip(cells, table.columns, strict=True)
            shown = " ".join(text for (text, _), column in columns if column.digits is not None)
            numbers = [x for x in values if isinstance(x, int | float) and pd.notna(x)]
            for text in re.findall(r"(?<!< )(?<![\d.,])−?\d[\d,.]*", shown):
                digits = len(text.partition(".")[2])
                number = float(text.replace("−", "-").replace(",", ""))
                assert number in [round(x, digits) for x in numbers], table.name


def test_names_that_pandas_takes_for_gaps_stay_names():
    table = Table("t", "", "", [Column("System", ["None", "NA", "null", "mine"])])
    assert pd.read_csv(io.BytesIO(table.csv())).System.notna().all()


def test_the_best_of_each_column_is_marked_as_it_is_shown():
    columns = [
        Column("Name", ["a", "b", "c"]),
        Column("x", [-0.1, 0.2, None], 2, HIGHEST),
        Column("y", [1200, 900.4, 899.8], 0, LOWEST),
    ]
    code = Table("t", "", "", columns).latex("study")
    assert re.findall(r"\\textbf{(.*?)}", code) == ["0.20", "900", "900"]


@pytest.mark.slow
@every_study
def test_figures_fit_one_column_with_all_their_text_and_their_legends_markers(study):
    kinds = {picture.name.rpartition(".")[2]: picture for picture in page_of(study).pictures}
    for picture in kinds.values():
        with styled():
            figure = picture.figure()
            renderer = FigureCanvasAgg(figure).get_renderer()
            boxes = [each.get_tightbbox(renderer) for each in (*figure.axes, *figure.legends)]
        assert figure.get_figwidth() == 3.05
        assert figure.get_figheight() < 8.01
        edges = [figure.bbox.y1, *(edge for box in boxes for edge in (box.y1, box.y0)), 0]
        assert edges == sorted(edges, reverse=True), picture.name
        assert all(0 <= box.x0 < box.x1 <= figure.bbox.x1 for box in boxes), picture.name
        for legend in figure.legends:
            markers = [handle.get_marker() for handle in legend.legend_handles]
            assert markers == [look.marker for look in picture.legend.values()]
