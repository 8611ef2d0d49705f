import io
import shutil
import subprocess
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from kagglesdk import kaggle_env

from mavidh.data.sources import download as downloading
from mavidh.data.sources.download import download
from mavidh.data.sources.kaggle import KaggleSource
from mavidh.data.sources.repositories import Source
from mavidh.errors import MavidhError

PINNED = {"images/a b.png": b"\x00a\r\n", "images/ü.png": b"b", "images/sub/c.png": b"c", "table.csv": b"old"}


def git(repository, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "core.autocrlf=false"]
    command = ["git", "-C", repository, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(repository, files):
    for name, content in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_bytes(content)
    git(repository, "add", ".")
    git(repository, "commit", "--no-gpg-sign", "-m", "Release")
    return git(repository, "rev-parse", "HEAD")


def contents(data):
    return {str(path.relative_to(data / "set")): path.read_bytes() for path in data.glob("set/**/*.*")}


@pytest.fixture
def source(tmp_path):
    repository = tmp_path / "upstream"
    repository.mkdir()
    git(repository, "init")
    git(repository, "config", "uploadpack.allowFilter", "true")
    pinned = commit(repository, {**PINNED, "volumes/unused.nii": b"large"})
    commit(repository, {"table.csv": b"new", "images/later.png": b"d"})
    return Source("set", repository.as_uri(), pinned, {"set/images": "images", "set/table.csv": "table.csv"})


@pytest.mark.parametrize("server_filters", ["true", "false"])
def test_the_pinned_files_arrive_and_a_second_run_needs_no_server(source, tmp_path, server_filters):
    git(tmp_path / "upstream", "config", "uploadpack.allowFilter", server_filters)
    message = download(str(tmp_path / "data"), sources=[source])
    assert contents(tmp_path / "data") == PINNED
    assert all(words in message for words in ("fetched 4 files", "Montgomery", "Shenzhen", "JSRT"))
    shutil.rmtree(tmp_path / "upstream")
    assert "already there" in download(tmp_path / "data", sources=[source])


def test_unused_files_are_never_transferred(source, tmp_path):
    repository = tmp_path / "upstream"
    unused = git(repository, "rev-parse", "HEAD:volumes/unused.nii")
    (repository / ".git/objects" / unused[:2] / unused[2:]).unlink()
    download(tmp_path / "data", sources=[source])
    assert contents(tmp_path / "data") == PINNED


def test_an_interrupted_download_continues(source, tmp_path, monkeypatch):
    data, place = tmp_path / "data", downloading._place

    def place_two(*arguments):
        if len(contents(data)) == 2:
            raise KeyboardInterrupt
        place(*arguments)

    monkeypatch.setattr(downloading, "BATCH", 1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(downloading, "_place", place_two)
        download(data, sources=[source])
    assert "table.csv" not in contents(data)
    (data / ".download/set.git").mkdir()
    (data / ".download/set.git/shallow.lock").touch()  # as a killed git leaves it

    assert "fetched 2 files" in download(data, sources=[source])
    (data / "set/table.csv").unlink()
    assert "fetched 1 file\n" in download(data, sources=[source])
    assert contents(data) == PINNED


def test_failing_sources_are_listed_and_do_not_stop_the_rest(source, tmp_path):
    gone = replace(source, name="gone", url=(tmp_path / "nowhere").as_uri())
    moved = replace(source, name="moved", paths={"set/x.csv": "x.csv"})
    with pytest.raises(MavidhError, match=r"gone: git fetch failed .*\n.*has no x.csv.*\n  set: fetched 4"):
        download(tmp_path / "data", sources=[gone, moved, source])
    assert "already there" in download(tmp_path / "data", only=["set"], sources=[gone, source])
    with pytest.raises(MavidhError, match="no source 'sat'"):
        download(tmp_path / "data", only=["sat"], sources=[source])


def test_a_source_that_cannot_be_written_stops_no_other(source, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/taken").touch()
    blocked = replace(source, name="blocked", paths={"taken/table.csv": "table.csv"})
    with pytest.raises(MavidhError, match=r"blocked: .*taken.*\n  set: fetched 4"):
        download(tmp_path / "data", sources=[blocked, source])


def test_another_release_is_neither_overwritten_nor_mixed_in(source, tmp_path):
    (tmp_path / "data/set").mkdir(parents=True)
    (tmp_path / "data/set/table.csv").write_bytes(b"mine")
    with pytest.raises(MavidhError, match="differs from the pinned release"):
        download(tmp_path / "data", sources=[source])
    assert contents(tmp_path / "data") == {"table.csv": b"mine"}


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_an_archive_is_unpacked_beside_itself(source, tmp_path):
    pinned = commit(tmp_path / "upstream", {"all.zip": zipped({"inner/a.png": b"a"})})
    archive = replace(source, commit=pinned, paths={"set/all.zip": "all.zip"})
    for _ in range(2):
        download(tmp_path / "data", sources=[archive])
        assert (tmp_path / "data/set/all/inner/a.png").read_bytes() == b"a"
        shutil.rmtree(tmp_path / "data/set/all")


@pytest.fixture
def kaggle(monkeypatch, tmp_path):
    """A stand-in for Kaggle's API on loopback, which has the data set `owner/set`."""
    archive = zipped({"Part/Part/Test/a.png": b"a", "Other/b.png": b"b"})

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            found = b'"set"' in self.rfile.read(int(self.headers["Content-Length"]))
            is_download = found and self.path.endswith("DownloadDataset")
            body = archive if is_download else b'{"currentVersionNumber": 1}' if found else b"{}"
            self.send_response(200 if found else 404)
            self.send_header("Content-Type", "application/zip" if is_download else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoints = dict.fromkeys(kaggle_env.KaggleEnv, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(kaggle_env, "_env_to_endpoint", endpoints)
        for name in ("KAGGLEHUB_CACHE", "KAGGLE_CONFIG_DIR", "HOME"):
            monkeypatch.setenv(name, str(tmp_path / "home"))
        Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_only_the_used_part_of_a_kaggle_set_is_kept_and_a_failure_stops_no_other(kaggle, source, tmp_path):
    data, wanted = tmp_path / "data", KaggleSource("masks", "owner/set", "Part", "Test")
    (data / "masks").mkdir(parents=True)
    (data / "masks/.DS_Store").touch()
    with pytest.raises(
        MavidhError, match=r"gone: Kaggle did not give owner/gone .*\n  masks: fetched 1 file\n  set: fetched"
    ):
        download(data, sources=[KaggleSource("gone", "owner/gone", "Part", "Test"), wanted, source])
    assert (data / "masks/Test/a.png").read_bytes() == b"a" and not list(data.rglob("b.png"))
    assert "already there" in download(data, sources=[replace(wanted, handle="owner/gone")])

    (data / "masks/Test").rename(data / "masks/by-hand.zip")
    with pytest.raises(MavidhError, match=r"holds by-hand\.zip and no folder 'Test'"):
        download(data, sources=[wanted])
