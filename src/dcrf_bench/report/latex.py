"""A table as LaTeX that needs only booktabs, and fits its page with no scaling.

A table that is too wide for one column of two spans both. Columns that do not fit even then go
into further blocks below, each with the names of the rows. Only a table taller than a page takes a
second float. Widths are estimates, which err on the wide side.
"""

import re
import textwrap
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

TEXT_WIDTH, COLUMN_WIDTH = 340, 216  # points: of LaTeX's article on A4, and of one of two columns
_GAP, _PAGE_LINES, _LONGEST_WORD = 6, 61, 30  # points, lines with the caption, and letters
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "–": "--"}
    | {"−": "$-$", "→": r"$\to$", "“": "``", "”": "''", "’": "'"}
    | {"±": r"$\pm$", "γ": r"$\gamma$", "Θ": r"$\Theta$", "×": r"$\times$"}
)
# Points in Computer Modern at 8 points, which is wider than most.
_KINDS = {" .,:;'!ijlfI[]": 2.8, "()trs-": 3.4, "MW—→": 8.8, "mw%@&": 7.1, "±−+×<>=#": 6.7}
_WIDTHS = {letter: width for letters, width in _KINDS.items() for letter in letters}

Rows = Sequence[Sequence[tuple[str, bool]]]  # each cell is its text, and whether it is bold


class _Cell(NamedTuple):
    lines: list[str]
    bold: bool = False

    @property
    def width(self) -> float:
        return max(map(_width, self.lines)) * (1.16 if self.bold else 1)

    def code(self, align: str) -> str:
        lines = [rf"\textbf{{{_escaped(x)}}}" if self.bold else _escaped(x) for x in self.lines]
        if len(lines) == 1:
            return lines[0]
        return rf"\begin{{tabular}}[{align}]{{@{{}}l@{{}}}}" + r"\\".join(lines) + r"\end{tabular}"


_Block = list[list[_Cell]]  # its columns, each of which starts with its heading


def table(headings: Sequence[str], rows: Rows, caption: str, label: str) -> str:
    """Return the table's float, with the label `tab:LABEL`."""
    # The most letters in a line of text, and whether a spread goes under its mean.
    styles = [(40, False), (26, False), (26, True), (18, True), (12, True)]
    layouts = [_blocks(headings, rows, *style) for style in styles]
    room = _PAGE_LINES - 1.6 * (1 + len(caption) // 70)
    short = [each for each in layouts if len(each) == 1 and _lines(each[0]) <= room]
    narrow = [each for each in short if _block_width(each[0]) <= COLUMN_WIDTH]
    fitting = [each for each in layouts if max(map(_block_width, each)) <= TEXT_WIDTH]
    whole = [each for each in fitting if len(each) == 1]
    blocks = min(narrow or whole or fitting or layouts, key=lambda each: sum(map(_lines, each)))

    floats: list[list[_Block]] = [[]]
    for block in (part for each in blocks for part in _cut(each, room)):
        if floats[-1] and sum(map(_lines, [*floats[-1], block])) > room:
            floats.append([])
        floats[-1].append(block)
    kind, label = "table" if narrow else "table*", re.sub(r"[^A-Za-z0-9.:-]", "-", label)
    code = []
    for number, members in enumerate(floats, 1):
        code += [
            rf"\begin{{{kind}}}",
            rf"\caption{{{_escaped(caption)}{' (Continued.)' * (number > 1)}}}",
            rf"\label{{tab:{label}{f':{number}' * (number > 1)}}}",
            r"\smallskip\centering\fontsize{8}{9.5}\selectfont",
            rf"\setlength{{\tabcolsep}}{{{_GAP / 2:g}pt}}",
            "\n\\par\\medskip\n".join(map(_tabular, members)),
            rf"\end{{{kind}}}",
        ]
    return "\n".join(code) + "\n"


def _blocks(headings: Sequence[str], rows: Rows, letters: int, spread_below: bool) -> list[_Block]:
    """Break the cells into lines, and share the columns out among blocks as wide as the text."""
    columns = []
    for heading, cells in zip(headings, zip(*rows, strict=True), strict=True):
        column = []
        for text, bold in cells:
            parts = re.split(r"(?<=\d) (?=±|\([+−\d])", text) if spread_below else [text]
            lines = [line for part in parts for line in _wrapped(part, letters)]
            column.append(_Cell([line.replace("± ", "±") for line in lines], bold))
        longest = max(len(line) for cell in column for line in cell.lines)
        columns.append([_Cell(_wrapped(heading, max(longest, 8))), *column])
    names, *others = columns
    blocks = [[names]]
    for column in others:
        if len(blocks[-1]) > 1 and _block_width([*blocks[-1], column]) > TEXT_WIDTH:
            blocks.append([names])
        blocks[-1].append(column)
    return blocks


def _block_width(block: _Block) -> float:
    return sum(max(cell.width for cell in column) + _GAP for column in block) - _GAP


def _cut(block: _Block, room: float) -> list[_Block]:
    """Cut a block that is taller than a page between its rows. Each part has the headings."""
    rows = len(block[0])
    end = next((end for end in range(rows, 2, -1) if _lines([c[:end] for c in block]) <= room), 2)
    if end >= rows:
        return [block]
    return [[each[:end] for each in block], *_cut([[c[0], *c[end:]] for c in block], room)]


def _lines(block: _Block) -> float:
    """Return a block's height in lines, with its rules and the space between its rows."""
    heights = (max(len(cell.lines) for cell in row) for row in zip(*block, strict=True))
    return 2.2 + sum(height + 0.25 * (height > 1) for height in heights)


def _tabular(block: _Block) -> str:
    headings, *rows = zip(*block, strict=True)
    spaced = any(len(cell.lines) > 1 for row in rows for cell in row)
    body = (" & ".join(cell.code("t") for cell in row) + r" \\" for row in rows)
    return "\n".join(
        [
            rf"\begin{{tabular}}{{@{{}}{'l' * len(block)}@{{}}}}",
            r"\toprule",
            " & ".join(cell.code("b") for cell in headings) + r" \\",
            r"\midrule",
            ("\n\\addlinespace[2pt]\n" if spaced else "\n").join(body),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )


def _wrapped(text: str, letters: int) -> list[str]:
    """Break a text between its words. Only a word that no column could hold is itself broken."""
    words = re.sub(rf"\S{{{_LONGEST_WORD}}}(?=\S)", r"\g<0> ", text)
    return textwrap.wrap(words, letters, break_long_words=False, break_on_hyphens=False) or [""]


def _escaped(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)


@cache
def _width(text: str) -> float:
    return sum(
        _WIDTHS.get(letter) or (4.3 if letter.isdigit() else 6.7 if letter.isupper() else 4.8)
        for letter in text
    )
