"""`dcrf-bench init`: a folder in which `snakemake --cores all` runs a study."""

from pathlib import Path

from dcrf_bench.errors import InputError
from dcrf_bench.files import write_bytes

_PACKAGE = Path(__file__).parent
# The build copies the workflow's files into a wheel. In a checkout they lie at its top.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parents[1]
SNAKEFILE = str(TEMPLATE / "Snakefile")
_COPIED = ("config.yaml", "profiles/*/*", "workflow/profiles/*/*", "workflow/studies/*")
_WRITTEN = {
    "Snakefile": """\
# The rules come from the installed dcrf-bench, so that they are upgraded with it.
from dcrf_bench.study_folder import SNAKEFILE


include: SNAKEFILE


rule study:
    default_target: True
    input:
        rules.all.input,
""",
    ".gitignore": ".snakemake/\n__pycache__/\n/data/\n/results/\n/reports/\n",
}


def init(folder: Path) -> None:
    """The folder may hold other files. None is overwritten."""
    files = {folder / name: text.encode() for name, text in _WRITTEN.items()}
    for path in (path for pattern in _COPIED for path in TEMPLATE.glob(pattern)):
        files[folder / path.relative_to(TEMPLATE)] = path.read_bytes()
    taken = [path for path in files if path.exists() and path.name != ".gitignore"]
    if differing := [str(path) for path in taken if path.read_bytes() != files[path]]:
        raise InputError(f"nothing was written, to keep what is there: {', '.join(differing)}")
    for path, content in files.items():
        if not path.exists():
            write_bytes(path, content)
