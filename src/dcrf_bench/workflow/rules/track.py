"""Show a finished study in MLflow."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from dcrf_bench.common.errors import InputError
from dcrf_bench.common.files import write_text
from dcrf_bench.report.run_picture import draw_run
from dcrf_bench.report.study import ReportedStudy
from dcrf_bench.results.tables import Results
from dcrf_bench.results.tracking import destination, local, store
from dcrf_bench.results.tracking.entries import Entry, entries
from dcrf_bench.results.tracking.store import DrawRun
from dcrf_bench.tasks.registry import task_named
from dcrf_bench.workflow.jobs import STARTED, TrackJob


def run(job: TrackJob) -> None:
    """Track the study. A server that is down, or a store that cannot be written, fails nothing."""
    try:
        track(job.folder)
    except InputError as error:
        print(f"dcrf-bench: {error}", file=sys.stderr)
        write_text(job.output, "behind")


def track(folder: Path) -> None:
    """Bring the lab's server, or else the local store, up to date with a study's results."""
    results, uri, root = Results.load(folder), destination.server_uri(), folder.absolute().parent
    study = results.summary["study"]
    with _explained(destination.shown(uri) if uri else root / "mlflow.db", folder):
        if uri:
            os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # its 7 take 4 minutes
            os.environ["MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT"] = "true"  # it may hold a login
            store.sync_to_server(uri, study, entries_of(results), drawing(results))
        else:
            local.prepare(root)
            store.sync_locally(root, study, entries_of(results), drawing(results))
        summed_up = {*results.summary["runs"], *results.metrics.evaluation}
        for announcement in folder.glob(f"{STARTED}/*/*"):
            if announcement.name in summed_up:
                announcement.unlink(missing_ok=True)
    write_text(folder / destination.MARKER, destination.destination_of(folder))


def entries_of(results: Results) -> list[Entry]:
    task = task_named(results.summary["task"])
    titles = {name: system.title for name, system in task.systems.items()}
    return list(entries(results, task.name_in_mlflow, titles))


def drawing(results: Results) -> DrawRun:
    return partial(
        draw_run, ReportedStudy(results, task_named(results.summary["task"]).declared_report)
    )


@contextmanager
def _explained(where: object, folder: Path) -> Iterator[None]:
    logging.disable()  # MLflow's warnings quote the address, which may hold a login
    try:
        yield
    except Exception as error:
        cause = " ".join(destination.redacted(str(error)).split())[:300]
        raise InputError(
            f"MLflow at {where} is not up to date: {cause or type(error).__name__}\n"
            f"No result is lost. To catch it up: dcrf-bench track {folder}"
        ) from None
    finally:
        logging.disable(logging.NOTSET)
