"""What the report's page is made of, and the files that hold it."""

import base64
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dcrf_bench.report.declaration import Term
from dcrf_bench.report.listing import PAGE
from dcrf_bench.report.pictures import Picture
from dcrf_bench.report.tables import Table

# The groups of the contents, in order.
MAIN, RIVALS, CONDITIONS = "The main comparison", "Against other systems", "In other conditions"
EXAMPLES, ABLATIONS, METHOD = "Examples", "What matters in a model", "Method"
GROUPS = MAIN, RIVALS, CONDITIONS, EXAMPLES, ABLATIONS, METHOD


class Playable(NamedTuple):
    name: str
    label: str
    mp3: bytes


Block = str | Table | Picture | Playable


@dataclass
class Section:
    anchor: str
    title: str
    finding: str  # a sentence or two, computed from the results
    blocks: list[Block] = field(default_factory=list)
    details: list[Block] = field(default_factory=list)  # they show after a click
    group: str = MAIN
    question: str | None = None  # it replaces the title in the heading and the contents
    about: str = ""  # its models, data and seeds
    rendered: bool = False  # some of its figures are from synthesised audio
    links: dict[str, str] = field(default_factory=dict)  # to other pages, by their text

    @property
    def everything(self) -> list[Block]:
        return [*self.blocks, *self.details]

    def fold(self) -> None:
        """Leave only the finding in sight."""
        self.blocks, self.details = [], self.everything


@dataclass
class Opening:
    """What a reader should know who sees only the first screen."""

    answer: str  # Yes, No or Not shown
    reasons: list[str]
    advice: str
    cautions: list[str]
    picture: Picture | None
    points: dict[str, str] = field(default_factory=dict)  # the overview's answer for each task


@dataclass
class Page:
    study: str  # empty for the overview
    data: str  # what the leading experiment was measured on
    question: str
    introduction: str
    summary: str  # the task, for captions that must stand alone
    opening: Opening
    notice: str
    diverged: list[dict[str, str]]
    remarks: list[str]  # of the checks
    sections: list[Section]  # in the order of their groups
    terms: Sequence[Term]

    @property
    def pictures(self) -> list[Picture]:
        blocks = [self.opening.picture, *(b for each in self.sections for b in each.everything)]
        return [block for block in blocks if isinstance(block, Picture)]

    def first_uses(self) -> dict[str, list[Term]]:
        """Return, by each section's anchor, the terms that no earlier section has."""
        found: dict[str, list[Term]] = {}
        texts = {section.anchor: _words(section) for section in self.sections}
        for term in self.terms:
            whole_word = rf"(?<!\w){re.escape(term.name)}(?![\w-])"
            pattern = re.compile(term.pattern or whole_word, re.IGNORECASE)
            if first := next((name for name in texts if pattern.search(texts[name])), None):
                found.setdefault(first, []).append(term)
        return found


def files_of(
    page: Page, draw: Callable[[Picture], tuple[bytes, bytes]] = Picture.draw
) -> dict[str, bytes]:
    """Return the self-contained page, and each table, figure and sound on its own, by path."""
    import jinja2

    files: dict[str, bytes] = {}
    tiles = {}
    for picture in page.pictures:
        png, pdf = draw(picture)
        files |= {f"figures/{picture.name}.png": png, f"figures/{picture.name}.pdf": pdf}
        tiles[picture.name] = picture.tiles(png)
    for section in page.sections:
        for block in section.everything:
            if isinstance(block, Table):
                context = page.summary if section.about else ""
                code = block.latex(page.study or "overview", f"{section.title}.", context)
                files[f"tables/{block.name}.csv"] = block.csv()
                files[f"tables/{block.name}.tex"] = code.encode()
            elif isinstance(block, Playable):
                files[f"audio/{block.name}.mp3"] = block.mp3
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.tests["table"] = lambda block: isinstance(block, Table)
    environment.tests["picture"] = lambda block: isinstance(block, Picture)
    environment.tests["playable"] = lambda block: isinstance(block, Playable)
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    groups = {name: [each for each in page.sections if each.group == name] for name in GROUPS}
    text = template.render(page=page, groups=groups, tiles=tiles, terms=page.first_uses())
    return files | {PAGE: text.encode()}


def _words(section: Section) -> str:
    texts = [section.title, section.finding, section.about]
    for block in section.everything:
        if isinstance(block, Table):
            texts += [block.caption, *block.headings, *map(str, block.columns[0].values)]
        elif not isinstance(block, Playable):
            texts.append(block if isinstance(block, str) else block.caption)
    return "\n".join(texts)
