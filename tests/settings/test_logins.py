import os
import subprocess
import sys
from pathlib import Path

import pytest

from dcrf_bench.cli import main
from dcrf_bench.common.errors import InputError
from dcrf_bench.common.logins import hidden
from dcrf_bench.workflow.jobs import DownloadJob
from dcrf_bench.workflow.rules import download
from tests.studies import small_study

URL = "https://me:hush@example.org/a.zip?token=hush"
BRICKS = {"name": "choralebricks"}


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))


def experiment(**parts):
    return {"experiments": {"modules": parts}}


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://example.org/a.zip", "https://example.org/a.zip"),
        (URL, "https://***@example.org/a.zip?***"),
        ("https://hush@example.org/a.zip#hush", "https://***@example.org/a.zip?***"),
        ("me:hush@example.org/a.zip", "***@example.org/a.zip"),
        ("https://me:hu/s@h sh@example.org/a.zip", "https://***@example.org/a.zip"),
        ("https://me:hush?hush@example.org/a.zip", "https://***"),
        ("https://example.org/a.zip?user=me@lab&token=hush", "https://***"),
    ],
)
def test_what_is_shown_of_an_address(url, shown):
    assert hidden(url) == shown


@pytest.mark.parametrize(
    ("config", "urls"),
    [
        ({"dataset": {"url": URL}}, {URL}),
        (experiment(set={"dataset.url": URL}), {URL}),
        (experiment(grid={"dataset.url": [URL, URL + "2"]}), {URL, URL + "2"}),
        (experiment(cases={"mirror": {"dataset.url": URL}}), {URL}),
    ],
)
def test_only_the_download_learns_a_login(config, urls, monkeypatch, tmp_path):
    study, fetched = small_study(**config | {"dataset": BRICKS | config.get("dataset", {})}), set()
    monkeypatch.setattr(download, "fetch", lambda archive, _: fetched.add(archive.url))
    assert "hush" not in study.model_dump_json()
    for variant in study.variants("modules"):
        job = DownloadJob(folder=tmp_path, id="data", dataset=variant.settings.dataset)
        assert "hush" not in variant.name + job.model_dump_json()
        download.run(job)
    assert fetched == urls


@pytest.mark.parametrize(
    "config",
    [
        {"dataset": URL},
        {"dataset": {"url": [URL]}},
        {"dataset": {"md5": URL}},
        {"dataset": {"root": URL}},
        {"dataset": {"root": URL.removeprefix("https://")}},
        experiment(grid={"dataset.root": [URL]}),
        {"dataset": {f"url:{URL}": None}},
        experiment(grid={"dataset.url": URL}),
        experiment(set=[f"dataset.url: {URL}"]),
        experiment(cases={"mirror": URL}),
    ],
)
def test_a_refusal_quotes_no_login(config):
    with pytest.raises(InputError, match=r"example\.org") as refusal:
        small_study(**config)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    "command", [["check"], ["check", "--configfile", URL], ["report", URL, "out"], ["track", URL]]
)
def test_no_command_shows_a_login_that_was_given_as_a_path(command, monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("dataset: {name: custom}\nenabled: [a]\nexperiments: {a: {}}")
    monkeypatch.setenv("DCRF_DATA_PATH", URL)
    with pytest.raises(SystemExit, match=r"example\.org") as stop:
        main(command)
    assert "hush" not in f"{stop.value}{capsys.readouterr()}"


def test_a_login_after_config_reaches_no_log_and_no_job_for_a_cluster(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    main(["init", "."])
    with Path("Snakefile").open("a") as file:
        file.write(
            "rule nothing:\n    shell: 'true'\n\nprint(workflow.config_settings.config_args)"
        )
    given = f"dataset={{name: choralebricks, url: '{URL}'}}"
    command = [sys.executable, "-m", "snakemake", "nothing", "-c1", "--verbose", "--config", given]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    (log,) = (path.read_text() for path in Path(".snakemake/log").iterdir())
    assert all("https://***@example.org" in text for text in (log, done.stdout))
    assert "hush" not in log + done.stdout + done.stderr
