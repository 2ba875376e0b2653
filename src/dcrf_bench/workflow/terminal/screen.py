"""Progress shows as a few lines that are drawn again in place, or as a plain line now and then."""

import time
from typing import TextIO

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from dcrf_bench.workflow.terminal.progress import Snapshot

MOST_JOBS, BAR_WIDTH = 3, 14
FIRST_PLAIN_SECONDS, MOST_PLAIN_SECONDS = 15, 300


class Screen:
    def __init__(self, stream: TextIO, colour: bool = True) -> None:
        # Not rich's own guess, which takes FORCE_COLOR to mean that a file is a terminal.
        self.console = Console(
            file=stream, force_terminal=stream.isatty(), no_color=None if colour else True
        )
        self.live: Live | None = None
        self.pause, self.last_line = FIRST_PLAIN_SECONDS, time.monotonic()

    def say(self, text: str, style: str = "") -> None:
        encoding = self.console.encoding  # a song's name must not fail on an ASCII terminal
        text = text.encode(encoding, "backslashreplace").decode(encoding)
        self.console.print(Text(text, style), soft_wrap=True)

    def show(self, snapshot: Snapshot) -> None:
        if self.console.is_terminal and not self.console.is_dumb_terminal:
            self._draw(snapshot)
        elif time.monotonic() - self.last_line >= self.pause:
            self.say(snapshot.headline)
            self.pause, self.last_line = min(2 * self.pause, MOST_PLAIN_SECONDS), time.monotonic()

    def clear(self) -> None:
        if self.live:
            self.live.stop()
            self.live = None

    def _draw(self, snapshot: Snapshot) -> None:
        if self.live is None:
            self.live = Live(
                console=self.console, auto_refresh=False, transient=True, redirect_stdout=False
            )
            self.live.start()
            self.console.show_cursor()  # or a kill would leave the shell without one
        top = Table.grid(padding=(0, 1))
        top.add_row(ProgressBar(1, snapshot.share, BAR_WIDTH), Text(snapshot.headline))
        lines = snapshot.running[:MOST_JOBS]
        if more := len(snapshot.running) - len(lines):
            lines.append(f"and {more} more")
        rows = (Text(f"  {line}", "dim", no_wrap=True, overflow="crop") for line in lines)
        self.live.update(Group(top, *rows), refresh=True)
