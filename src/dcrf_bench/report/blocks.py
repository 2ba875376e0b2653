"""What a page is made of, and how each piece is saved on its own."""

import base64
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dcrf_bench.results import not_a_formula

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "–": "--"}
    | {"−": "$-$", "→": r"$\to$", "“": "``", "”": "''"}
    | {"±": r"$\pm$", "γ": r"$\gamma$", "×": r"$\times$"}
)


@dataclass
class Table:
    name: str
    caption: str
    data: str  # what it was measured on; every form of the table says so
    shown: pd.DataFrame  # text, for the page and LaTeX
    values: pd.DataFrame | None = None  # numbers, for CSV

    @property
    def full_caption(self) -> str:
        return f"{self.caption} Data: {self.data}."

    @property
    def html(self) -> str:
        return self.shown.to_html(index=False, border=0, escape=True)

    def save(self, folder: Path) -> list[Path]:
        csv, tex = (folder / "tables" / f"{self.name}.{suffix}" for suffix in ("csv", "tex"))
        csv.parent.mkdir(parents=True, exist_ok=True)
        values = self.shown if self.values is None else self.values
        # The byte-order mark makes spreadsheets read γ as γ.
        values.assign(data=self.data).map(not_a_formula).rename(columns=not_a_formula).to_csv(
            csv, index=False, encoding="utf-8-sig"
        )
        latex = (
            self.shown.style.hide(axis="index")
            .format(_latex)
            .format_index(_latex, axis="columns")
            .to_latex(caption=_latex(self.full_caption), hrules=True, multicol_align="c")
        )
        tex.write_text(latex, encoding="utf-8")
        return [csv, tex]


@dataclass
class Picture:
    name: str
    caption: str
    figure: Figure
    png_base64: str = ""  # once saved

    def save(self, folder: Path) -> list[Path]:
        pdf, png = (folder / "figures" / f"{self.name}.{suffix}" for suffix in ("pdf", "png"))
        pdf.parent.mkdir(parents=True, exist_ok=True)
        self.figure.savefig(png)
        self.figure.set_layout_engine("none")  # it is laid out now, which is the slow part
        self.figure.savefig(pdf, metadata={"CreationDate": None})
        self.png_base64 = base64.b64encode(png.read_bytes()).decode()
        return [pdf, png]


Block = str | Table | Picture


@dataclass
class Section:
    anchor: str
    title: str
    blocks: list[Block]
    answer: str = ""  # its result in a sentence or two
    question: str | None = None  # puts the answer at the top of the page too


def _latex(value: object) -> str:
    return str(value).translate(_LATEX)
