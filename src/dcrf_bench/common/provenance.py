"""Which code and which machine made a result."""

import os
import platform
import resource
import shutil
import subprocess
from importlib import metadata
from pathlib import Path


def commit() -> str:
    """Return the checkout's commit, with `-dirty` after edits, or `unknown` outside one."""
    here = Path(__file__)

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=here.parent, capture_output=True, text=True)
        return done.stdout.strip() if done.returncode == 0 else ""

    # An installed copy can lie inside somebody else's repository.
    if not shutil.which("git") or not git("ls-files", here.name):
        return "unknown"
    return git("describe", "--always", "--dirty", "--abbrev=12", "--exclude=*") or "unknown"


def versions(*packages: str) -> dict[str, str]:
    """Return Python's version, and that of each package that is installed."""
    found = {"python": platform.python_version()}
    for package in packages:
        for distribution in metadata.distributions(name=package):
            found.setdefault(package, distribution.version)
    return found


def processor() -> str:
    name = platform.processor() or platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        for line in cpuinfo.read_text().splitlines():
            if line.startswith("model name"):
                name = line.partition(":")[2].strip()
                break
    return f"{name}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}"


def peak_megabytes() -> int:
    """Return the most memory that this process has held."""
    unit = 1 if platform.system() == "Darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6)
