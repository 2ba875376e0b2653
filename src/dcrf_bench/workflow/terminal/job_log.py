"""This module reads what a job has printed, and chooses what the terminal repeats of it."""

import os
import re
from pathlib import Path

FOLDER = Path(".snakemake/job_logs")
TAIL_BYTES = 2000
_OF_TRAINING = re.compile(r"\S+: (epoch \d+/\d+, .*), (\d+) s left")
# These speak to the user. In the others a model or a library may print without end.
SPEAKING_RULES = ("check", "track", "report", "overview")
MOST_REMARKS, MOST_OF_A_JOB, MOST_OF_A_CAUSE = 20, 3, 12


def messages(path: Path | None) -> list[str]:
    """Return a log's lines, less those that only tell how far it has come."""
    lines = (line.rstrip() for line in read(path).split("\n") if "\r" not in line)
    return [line for line in lines if line and not _OF_TRAINING.fullmatch(line)]


def latest(path: Path | None) -> tuple[str, float | None]:
    """Return how far a training or a download has come, and a training's seconds left."""
    for line in reversed(read(path, TAIL_BYTES).split("\n")):
        if found := _OF_TRAINING.fullmatch(line):
            return found[1], float(found[2])
        if "\r" in line:  # a bar, which draws over itself
            return line.rstrip().rpartition("\r")[2], None
    return "", None


def read(path: Path | None, last_bytes: int | None = None) -> str:
    """Return a log's text, which is empty until the job has begun."""
    if path is None:
        return ""
    try:
        with path.open("rb") as file:
            if last_bytes:
                file.seek(max(0, file.seek(0, os.SEEK_END) - last_bytes))
            return file.read().decode(errors="replace").replace("\r\n", "\n")
    except OSError:
        return ""


class Notices:
    """This gives each remark and each cause of a failure once, however many jobs have it."""

    def __init__(self) -> None:
        self.remarks: set[str] = set()
        self.causes: set[str] = set()

    def of_success(self, rule: str, log: Path | None) -> list[str]:
        lines = messages(log)
        if rule in SPEAKING_RULES:
            return lines
        new = [line for line in dict.fromkeys(lines) if line not in self.remarks]
        # A run that diverged says so last, and is never left out.
        diverged = [line for line in new[-1:] if " diverged: " in line]
        shown = new[-MOST_OF_A_JOB:] if len(self.remarks) < MOST_REMARKS else diverged
        self.remarks.update(shown)
        return shown

    def of_failure(self, rule: str, log: Path | None, reason: str) -> list[str]:
        """Return the cause. `reason` is Snakemake's or the cluster's, if the job could not say."""
        lines = messages(log)
        if rule not in SPEAKING_RULES:
            lines = lines[-MOST_OF_A_CAUSE:]
        lines += filter(None, [reason])
        if (cause := "\n".join(lines)) in self.causes:
            return lines[-1:]
        self.causes.add(cause)
        return lines
