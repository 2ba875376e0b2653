"""This module writes a study's entries to MLflow, and keeps what a user wrote there."""

import getpass
import json
import logging
import math
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from dcrf_bench.patches import mlflow_store
from dcrf_bench.results.tracking import local
from dcrf_bench.results.tracking.description import columns, describe
from dcrf_bench.results.tracking.entries import Entry, Series

KEY, PARENT = "dcrf_bench.key", "mlflow.parentRunId"
USER, RESTORED_AT = "mlflow.user", "dcrf_bench.restored_at"
FINGERPRINT, EARLY = "dcrf_bench.fingerprint", "mlflow.dcrf_bench.early"
DrawRun = Callable[[str, Path], None]
NAME, NOTE = "mlflow.runName", "mlflow.note.content"
WRITTEN = "mlflow.dcrf_bench.written"  # the UI hides tags that start so
_FORMERLY_OURS = ("kind", "experiments", "commit", "hardware", "runs", "mlflow.source.git.commit")


def sync_locally(root: Path, study: str, wanted: Sequence[Entry], draw_run: DrawRun | None) -> str:
    """Bring the local store up to date, and return the experiment's id. It must be prepared."""
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    with local.locked(root):
        client = MlflowClient(local.store_uri(root))
        experiment = _experiment(client, study, f"{local.artifacts_uri(root)}/{study}")
        client.set_experiment_tag(
            experiment, mlflow_store.VIEW_TAG, mlflow_store.view(columns(wanted))
        )
        _sync(client, experiment, wanted, draw_run, owner="")
    return experiment


def sync_to_server(uri: str, study: str, wanted: Sequence[Entry], draw_run: DrawRun) -> None:
    """Bring a server up to date. Only this user's runs are replaced, as colleagues may share it."""
    client = MlflowClient(uri)
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or study
    _sync(client, _experiment(client, name, None), wanted, draw_run, f"{_user()}/{study}/")


def _sync(
    client: MlflowClient,
    experiment: str,
    wanted: Sequence[Entry],
    draw_run: DrawRun | None,
    owner: str,
) -> None:
    """Leave exactly one live MLflow run for each entry. Runs of earlier settings stay."""
    tags = client.get_experiment(experiment).tags
    for name, value in _experiment_tags(tags, describe(wanted)).items():
        client.set_experiment_tag(experiment, name, value)
    by_key = defaultdict(list)
    for stored in _runs(client, experiment, ViewType.ALL):
        by_key[stored.data.tags.get(KEY)].append(stored)
    ids: dict[str, str] = {}
    for entry in wanted:
        earlier = by_key[owner + entry.key]
        found = [each for each in earlier if each.info.lifecycle_stage == "active"]
        if entry.early and earlier and not (found and found[0].data.tags.get(EARLY)):
            continue  # a finished study has said more of it, or the user has deleted it
        fingerprint = entry.fingerprint
        run = next((r for r in found if r.data.tags.get(FINGERPRINT) == fingerprint), None)
        if run is None:
            run = _write(client, experiment, entry, owner, found, earlier, draw_run)
        ids[entry.key] = run.info.run_id
        if entry.parent and run.data.tags.get(PARENT) != ids[entry.parent]:
            client.set_tag(run.info.run_id, PARENT, ids[entry.parent])
        for old in found:
            if old is not run:
                client.delete_run(old.info.run_id)


def _write(
    client: MlflowClient,
    experiment: str,
    entry: Entry,
    owner: str,
    live: list[Run],
    earlier: list[Run],
    draw_run: DrawRun | None,
) -> Run:
    """Add to the newest run, so that its page stays valid. If that cannot be, start a successor."""
    stored = {k: v for old in reversed(live or earlier[:1]) for k, v in old.data.tags.items()}
    ours = entry.tags | {NAME: entry.name}
    tags = _run_tags(stored, ours, entry.key) | {KEY: owner + entry.key, USER: _user()}
    if live and (logged := _logged_part(client, live[0], entry)) is not None:
        run = live[0]
    else:
        began = round((entry.ended - entry.seconds) * 1000)
        began = max([began, *((old.info.start_time or 0) + 1 for old in earlier)])
        tags |= {FINGERPRINT: "", EARLY: "yes" * entry.early}
        run, logged = client.create_run(experiment, began, tags), {}
    _complete(client, run, entry, logged, tags, draw_run)
    return run


def _experiment(client: MlflowClient, name: str, artifacts: str | None) -> str:
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        # Without this tag the UI opens on its pages for language models.
        kind = {"mlflow.experimentKind": "custom_model_development"}
        return client.create_experiment(name, artifacts, tags=kind)
    number, restored_at = experiment.experiment_id, experiment.tags.get(RESTORED_AT)
    if experiment.lifecycle_stage == "deleted":
        # Its name cannot be used again. But restoring it revives every run, and MLflow does not
        # know which had been deleted before. So all are deleted again, also after a kill.
        starts = (run.info.start_time or 0 for run in _runs(client, number, ViewType.ALL))
        restored_at = str(max(starts, default=0))
        client.restore_experiment(number)
        client.set_experiment_tag(number, RESTORED_AT, restored_at)
    if restored_at:
        for run in list(_runs(client, number, ViewType.ACTIVE_ONLY)):
            if (run.info.start_time or 0) <= int(restored_at):
                client.delete_run(run.info.run_id)
        client.set_experiment_tag(number, RESTORED_AT, "")
    return number


def _runs(client: MlflowClient, experiment: str, view: int) -> Iterator[Run]:
    """Yield an experiment's runs, the newest first."""
    token = None
    while True:
        page = client.search_runs([experiment], run_view_type=view, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _user() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return f"uid{os.getuid()}"


def _logged_part(client: MlflowClient, run: Run, entry: Entry) -> dict[str, Series] | None:
    """Return the run's metrics, if the entry only adds to it. MLflow can change or remove none."""
    params = {name: str(value) for name, value in entry.params.items()}
    if not run.data.params.items() <= params.items():
        return None
    logged = {}
    for name, last in run.data.metrics.items():
        wanted = entry.metrics.get(name, {})
        points = [] if list(wanted) == [0] else client.get_metric_history(run.info.run_id, name)
        logged[name] = {point.step: point.value for point in points} or {0: last}
        # A number that has passed through a CSV file may differ in its last digit.
        if not all(math.isclose(v, wanted.get(k, math.nan)) for k, v in logged[name].items()):
            return None
    return logged


def _complete(
    client: MlflowClient,
    run: Run,
    entry: Entry,
    logged: Mapping[str, Series],
    tags: Mapping[str, str],
    draw_run: DrawRun | None,
) -> None:
    run_id, now = run.info.run_id, int(time.time() * 1000)
    tags = {**tags, FINGERPRINT: "", EARLY: "yes" * entry.early}
    client.log_batch(
        run_id,
        metrics=[
            Metric(name, value, now, step)
            for name, series in entry.metrics.items()
            for step, value in series.items()
            if step not in logged.get(name, {})
        ],
        params=[Param(k, str(v)) for k, v in entry.params.items() if k not in run.data.params],
        tags=[RunTag(k, v) for k, v in tags.items() if run.data.tags.get(k) != v],
    )
    for name in run.data.tags.keys() - tags.keys():
        client.delete_tag(run_id, name)
    for path in entry.files:
        client.log_artifact(run_id, str(path))
    if draw_run and entry.tags["kind"] == "run" and not entry.early:
        with tempfile.TemporaryDirectory() as folder:
            picture = Path(folder) / "overview.png"
            draw_run(entry.key, picture)
            client.log_artifact(run_id, str(picture))
    # The UI's duration is the end less the start. It takes an end even of a run that goes on.
    client.set_terminated(run_id, entry.status, run.info.start_time + round(entry.seconds * 1000))
    # Last, so that a run which a kill left half logged is finished by the next sync.
    client.set_tag(run_id, FINGERPRINT, entry.fingerprint)


def _run_tags(stored: Mapping[str, str], ours: Mapping[str, str], key: str) -> dict[str, str]:
    """Return all the tags that a run should have. Its name is one of them."""
    written = json.loads(stored[WRITTEN]) if WRITTEN in stored else _unrecorded(stored, key)
    theirs = {name: value for name, value in stored.items() if written.get(name) != value}
    return {**ours, **theirs, WRITTEN: json.dumps(ours, ensure_ascii=False)}


def _experiment_tags(stored: Mapping[str, str], description: str) -> dict[str, str]:
    """Return the tags to set. Our description follows a user's note, and stays if they edit it."""
    note, written = stored.get(NOTE, ""), stored.get(WRITTEN)
    if written is None:
        return {NOTE: f"{note}\n\n{description}".lstrip("\n"), WRITTEN: description}
    if written != description and written in note:
        return {NOTE: note.replace(written, description), WRITTEN: description}
    return {}


def _unrecorded(stored: Mapping[str, str], key: str) -> dict[str, str]:
    """Return what earlier releases wrote, which kept no record of it."""
    written = {name: stored[name] for name in _FORMERLY_OURS if name in stored}
    name, kind = stored.get(NAME, ""), stored.get("kind")
    if kind == "search":
        unchanged = name.startswith(f"{key.partition('/')[0]} (") and name.endswith(")")
    else:
        unchanged = name == (f"trial {key.rpartition('/')[2]}" if kind == "trial" else key)
    return written | ({NAME: name} if unchanged else {})
