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
from dataclasses import replace
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType

from dcrf_bench.patches import mlflow_store
from dcrf_bench.results.tracking import local
from dcrf_bench.results.tracking.description import columns, describe
from dcrf_bench.results.tracking.entries import CHOSEN, IN_EXPERIMENT, Entry, Series

KEY, PARENT = "dcrf_bench.key", "mlflow.parentRunId"
USER, RESTORED_AT = "mlflow.user", "dcrf_bench.restored_at"
FINGERPRINT, EARLY = "dcrf_bench.fingerprint", "mlflow.dcrf_bench.early"
DrawRun = Callable[[str, Path], None]
NAME, NOTE = "mlflow.runName", "mlflow.note.content"
WRITTEN = "mlflow.dcrf_bench.written"  # the UI hides tags that start so
CLEARED = "mlflow.dcrf_bench.cleared"  # deleted with its whole experiment, and not by itself
REPLACED = "replaced"
_FORMERLY_OURS = ("kind", "experiments", "commit", "hardware", "runs", "mlflow.source.git.commit")


def sync_locally(
    root: Path, study: str, wanted: Sequence[Entry], draw_run: DrawRun | None, whole: bool = True
) -> str:
    """Bring the prepared local store up to date, and return the experiment's id.

    If the entries are the `whole` study, its other runs are marked as replaced.
    """
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    with local.locked(root):
        client = MlflowClient(local.store_uri(root))
        experiment = _experiment(client, study, f"{local.artifacts_uri(root)}/{study}")
        client.set_experiment_tag(
            experiment, mlflow_store.VIEW_TAG, mlflow_store.view(columns(wanted))
        )
        _sync(client, experiment, wanted, draw_run, "", whole)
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
    whole: bool = True,
) -> None:
    """Leave one live MLflow run for each entry, unless the user has deleted it."""
    tags = client.get_experiment(experiment).tags
    for name, value in _experiment_tags(tags, describe(wanted)).items():
        client.set_experiment_tag(experiment, name, value)
    by_key = defaultdict(list)
    for stored in _runs(client, experiment, ViewType.ALL):
        by_key[stored.data.tags.get(KEY, "")].append(stored)
    ids: dict[str, str] = {}
    for entry in wanted:
        earlier = by_key.pop(owner + entry.key, [])
        found = [each for each in earlier if each.info.lifecycle_stage == "active"]
        if earlier and not found and not earlier[0].data.tags.get(CLEARED):
            ids[entry.key] = earlier[0].info.run_id
            continue  # the user has deleted it
        if entry.early and earlier and not (found and found[0].data.tags.get(EARLY)):
            continue  # a finished study has said more of it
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
    for key, others in by_key.items():
        for run in others if whole and key and key.startswith(owner) else ():
            if run.info.lifecycle_stage == "active" and not run.data.tags.get(EARLY):
                _mark_as_replaced(client, run, key.removeprefix(owner))


def as_replaced(entry: Entry) -> Entry:
    tags = _replaced_tags(entry.tags, entry.name)
    return replace(entry, name=tags.pop(NAME), tags=tags)


def _replaced_tags(tags: Mapping[str, str], name: str) -> dict[str, str]:
    kept = {k: v for k, v in tags.items() if not k.startswith((IN_EXPERIMENT, CHOSEN))}
    return kept | {"kind": REPLACED, NAME: f"({REPLACED}) {name}"}


def _mark_as_replaced(client: MlflowClient, run: Run, key: str) -> None:
    """Rename a run, and take it out of the study's filters. A sync that wants it undoes this."""
    stored = run.data.tags
    if (written := _written(stored, key)).get("kind") != REPLACED:
        ours = _replaced_tags(written, written.get(NAME, key))
        _set_tags(client, run, _run_tags(stored, ours, key) | {FINGERPRINT: ""})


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
    tags.pop(CLEARED, None)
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
                client.set_tag(run.info.run_id, CLEARED, "yes")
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
    _set_tags(client, run, {**tags, FINGERPRINT: "", EARLY: "yes" * entry.early})
    client.log_batch(
        run_id,
        metrics=[
            Metric(name, value, now, step)
            for name, series in entry.metrics.items()
            for step, value in series.items()
            if step not in logged.get(name, {})
        ],
        params=[Param(k, str(v)) for k, v in entry.params.items() if k not in run.data.params],
    )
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


def _set_tags(client: MlflowClient, run: Run, tags: Mapping[str, str]) -> None:
    """Give a run these tags and no others."""
    if changed := [RunTag(k, v) for k, v in tags.items() if run.data.tags.get(k) != v]:
        client.log_batch(run.info.run_id, tags=changed)
    for name in run.data.tags.keys() - tags.keys():
        client.delete_tag(run.info.run_id, name)


def _run_tags(stored: Mapping[str, str], ours: Mapping[str, str], key: str) -> dict[str, str]:
    """Return all the tags that a run should have. Its name is one of them."""
    written = _written(stored, key)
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


def _written(stored: Mapping[str, str], key: str) -> dict[str, str]:
    """Return a run's tags as we last wrote them. The first release kept no record of that."""
    if WRITTEN in stored:
        return json.loads(stored[WRITTEN])
    written = {name: stored[name] for name in _FORMERLY_OURS if name in stored}
    name, kind = stored.get(NAME, ""), stored.get("kind")
    if kind == "search":
        unchanged = name.startswith(f"{key.partition('/')[0]} (") and name.endswith(")")
    else:
        unchanged = name == (f"trial {key.rpartition('/')[2]}" if kind == "trial" else key)
    return written | ({NAME: name} if unchanged else {})
