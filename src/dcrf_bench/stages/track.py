"""Show finished studies in MLflow."""

from functools import partial
from pathlib import Path

from dcrf_bench.errors import InputError
from dcrf_bench.report.run_picture import draw_run
from dcrf_bench.results import Results
from dcrf_bench.tracking.store import serve, sync


def track(folder: Path) -> None:
    """Bring the store beside a study's folder up to date with it."""
    results = Results.load(folder)
    sync(results, folder.absolute().parent, partial(draw_run, results, results.illustrations()))


def browse(root: Path, port: int) -> None:
    studies = sorted(root.glob("*/study.json"))
    if not studies:
        raise InputError(f"{root} holds no finished study; run `make` first")
    for summary in studies:
        track(summary.parent)
    print(f"MLflow is starting at http://127.0.0.1:{port} (Ctrl-C ends it)", flush=True)
    serve(root, port)
