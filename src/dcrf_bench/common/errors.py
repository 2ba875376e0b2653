"""The errors that the command line shows without a traceback."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from dcrf_bench.common.logins import hide_in_text

MOST_LISTED, MOST_NAMED = 10, 8
TOO_HIGH = "scores there are too high"  # a remark with these words goes wherever scores are shown


class InputError(ValueError):
    """Settings or data that cannot be used. Each line of the message names one cause."""

    def __init__(self, message: str) -> None:
        # A message quotes what it was given, and an address may stand in any wrong place.
        super().__init__(hide_in_text(message))


class DamagedFile(InputError):
    def __init__(self, path: object) -> None:
        super().__init__(f"{path} is damaged. Run the study again, to rebuild it")


class ChangedWhileRunning(InputError):
    def __init__(self, what: object = "a setting, a data file or the code") -> None:
        super().__init__(f"{what} was changed while the study ran. Give the same command again")


@contextmanager
def as_a_command() -> Iterator[None]:
    """End the process with a message, and no traceback, if its input or a file is at fault."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must not fail on an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"dcrf-bench: {hide_in_text(str(error))}")


class Findings:
    """This gathers problems, so that the user hears of all at once, and notes that stop nothing."""

    def __init__(self) -> None:
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.remarks: list[str] = []  # the notes that a reader of the results should see too

    def remark(self, *remarks: str) -> None:
        self.notes += remarks
        self.remarks += remarks

    @contextmanager
    def attempt(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems += [prefix + line for line in str(error).splitlines()]

    def raise_any(self) -> None:
        if self.problems:
            raise InputError("\n".join(dict.fromkeys(self.problems)))


def refuse_rows(source: object, problems: Sequence[str]) -> None:
    """Raise for the bad rows of one file, if there are any. Of many, the first stand for all."""
    lines = [f"{source}, {problem}" for problem in problems[:MOST_LISTED]]
    if len(problems) > MOST_LISTED:
        lines.append(f"{source}: and {len(problems) - MOST_LISTED:,} more such problems")
    if lines:
        raise InputError("\n".join(lines))


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more
