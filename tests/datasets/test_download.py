import base64
import hashlib
import shutil
import socket
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pooch
import pytest

from dcrf_bench.common.errors import InputError
from dcrf_bench.datasets.splitting import build_manifest
from dcrf_bench.settings.run import DatasetSettings, SplitSettings
from dcrf_bench.workflow.jobs import DownloadJob
from dcrf_bench.workflow.rules import download
from tests.fixtures import write_choralebricks


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.server.asked = self.path, self.headers
        if self.server.mishaps:
            vars(self.server).update({"status": 200, "cut": None} | self.server.mishaps.pop(0))
        if self.server.status is None:
            return  # hangs up without a word
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body[: self.server.cut])

    def log_message(self, *arguments):
        pass


def fetch(url, md5, folder):
    dataset = DatasetSettings(name="choralebricks", url=url, md5=md5)
    download.run(DownloadJob(folder=folder.parent, id=folder.name, dataset=dataset))


def md5(content):
    return hashlib.md5(content).hexdigest()


def zipped(folder, scratch):
    return Path(shutil.make_archive(scratch / "archive", "zip", folder)).read_bytes()


def manifest(root):
    return build_manifest(DatasetSettings(name="choralebricks", root=str(root)), SplitSettings())


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return write_choralebricks(tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="module")
def archive(top, tmp_path_factory):
    return zipped(top.parent, tmp_path_factory.mktemp("zip"))


@pytest.fixture
def server(archive):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.status, server.cut, server.requests = archive, 200, None, 0
        server.mishaps = []
        server.url = f"http://127.0.0.1:{server.server_port}/archive.zip"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data" / "choralebricks"


def test_the_download_is_a_root_and_happens_once(server, archive, top, folder, capsys):
    fetch(server.url, md5(archive), folder)
    fetch(server.url, md5(archive), folder)
    assert server.requests == 1
    assert manifest(folder) == manifest(top)
    assert "100%" in capsys.readouterr().err
    assert not list(folder.parent.rglob("*.zip"))


def test_an_archive_without_a_top_folder(server, top, folder, tmp_path):
    server.body = zipped(top, tmp_path)
    fetch(server.url, md5(server.body), folder)
    assert manifest(folder) == manifest(top)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"cut": 1000}, "cannot download"),
        ({"status": 404, "body": b""}, "404"),
        ({"body": b"<html>Please log in</html>"}, "does not match dataset.md5"),
    ],
)
def test_a_failed_download_leaves_no_data_and_can_be_repeated(
    server, archive, top, folder, fault, cause
):
    vars(server).update(fault)
    with pytest.raises(InputError, match=cause):
        fetch(server.url, md5(archive), folder)
    assert not any(path.is_dir() for path in folder.parent.iterdir())
    vars(server).update(body=archive, status=200, cut=None)
    fetch(server.url, md5(archive), folder)
    assert manifest(folder) == manifest(top)


def test_what_a_killed_download_left_is_not_used(server, archive, folder):
    left = folder.parent / ".choralebricks.partial/contents/01_AudioAndAnnotations/half.wav"
    left.parent.mkdir(parents=True)
    left.touch()
    fetch(server.url, md5(archive), folder)
    assert not list(folder.parent.rglob("half.wav"))


def test_some_other_file_is_refused_although_its_checksum_fits(server, top, folder, tmp_path):
    one_song = zipped(top / "Drese_JesuGehVoran", tmp_path)
    for server.body, cause in [(b"text", "as a zip file"), (one_song, "is not this dataset")]:
        with pytest.raises(InputError, match=cause):
            fetch(server.url, md5(server.body), folder)
        assert not folder.exists()


def test_another_release_is_neither_accepted_nor_overwritten(server, archive, top, folder):
    fetch(server.url, md5(archive), folder)
    with pytest.raises(InputError, match="Remove it"):
        fetch(server.url, "0" * 32, folder)
    assert manifest(folder) == manifest(top)


def test_an_unreachable_host_says_how_to_name_a_folder(folder):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"(?s)cannot download.*dataset\.root.*CHORALEDB_PATH"):
            fetch(f"http://127.0.0.1:{deaf.getsockname()[1]}/archive.zip", "0" * 32, folder)


def test_it_names_itself_and_tries_again_after_a_dropped_connection(server, archive, top, folder):
    server.mishaps = [{"cut": 1000}, {"status": None}, {"status": 503}, {}]
    fetch(server.url, md5(archive), folder)
    assert manifest(folder) == manifest(top)
    assert server.asked[1]["User-Agent"].startswith("dcrf-bench/")


def test_a_refusal_is_not_asked_for_again(server, archive, folder):
    server.status = 403
    with pytest.raises(InputError, match="403 Forbidden"):
        fetch(server.url, md5(archive), folder)
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "checksum"),
    [({"status": 401}, ""), ({"status": None}, ""), ({"cut": 9}, ""), ({}, "0" * 32), ({}, "")],
)
def test_a_login_reaches_the_server_and_no_message(
    server, folder, capsys, caplog, monkeypatch, fault, checksum
):
    monkeypatch.setattr(pooch.get_logger(), "handlers", [caplog.handler])
    vars(server).update(fault, body=b"this is no archive")
    url = server.url.replace("//", "//me:hush@") + "?token=hush"
    with pytest.raises(InputError, match=r"127\.0\.0\.1") as refusal:
        fetch(url, checksum or md5(server.body), folder)
    shown = [*traceback.format_exception(refusal.value), *capsys.readouterr(), caplog.text]
    assert "hush" not in "".join(shown)
    path, headers = server.asked
    assert path.endswith("?token=hush")
    assert base64.b64decode(headers["Authorization"].split()[1]) == b"me:hush"
