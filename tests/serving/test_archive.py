"""Files that must be refused, and models on a stand-in for the Hub."""

import hashlib
import json
import shutil
import stat
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from harness import cli, environment

import mavidh
from mavidh.errors import MavidhError
from mavidh.serving import archive

COMMIT = "c0ffee" * 6 + "0123"


@pytest.fixture(scope="module")
def contents(write_bundle, tmp_path_factory):
    return write_bundle(tmp_path_factory.mktemp("contents") / "bundle", "binary").parent


@pytest.fixture(scope="module")
def sound(contents, tmp_path_factory):
    archive.write_archive(contents, file := tmp_path_factory.mktemp("sound") / "model.zip")
    return file


@pytest.fixture
def file(sound, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copyfile(sound, tmp_path / "model.zip")


def refusal(file):
    """The same one line from each command, which leaves nothing behind."""
    before = set(file.parent.rglob("*"))
    with pytest.raises(MavidhError) as raised:
        mavidh.load(file)
    assert cli("import", file, status=2).err == f"mavidh: {raised.value}\n"
    assert set(file.parent.rglob("*")) == before
    return str(raised.value)


def rewrite(file, **changes):
    """A member by its file's stem; None leaves it out."""
    with zipfile.ZipFile(file) as zipped:
        members = {name: zipped.read(name) for name in zipped.namelist()}
    with zipfile.ZipFile(file, "w") as zipped:
        for name, content in members.items():
            if (content := changes.get(name.rpartition("/")[2].partition(".")[0], content)) is not None:
                zipped.writestr(name, content)


@pytest.mark.parametrize(
    "name", ["../up.json", "bundle/../../up.json", "/tmp/up.json", "..\\up.json", "C:/up.json", "bundle/a.py"]
)
def test_a_path_that_escapes_or_code_is_refused(file, name):
    with zipfile.ZipFile(file, "a") as zipped:
        zipped.writestr(name, "{}")
    assert f"{name!r} is a link, a path that leaves" in refusal(file)


def test_a_link_is_refused(file):
    link = zipfile.ZipInfo("link.json")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(file, "a") as zipped:
        zipped.writestr(link, "../elsewhere")
    assert "'link.json' is a link" in refusal(file)


def test_a_manifest_that_points_outside_its_bundle_is_refused(contents, file, tmp_path):
    manifest = shutil.copytree(contents, tmp_path / "copy") / "bundle/manifest.json"
    fields = json.loads(manifest.read_bytes())
    fields["files"]["../../elsewhere"] = ""
    manifest.write_text(json.dumps(fields))
    archive.write_archive(tmp_path / "copy", file)
    assert "names other files" in refusal(file)


@pytest.mark.parametrize("share", [0, 0.5, 0.999])
def test_a_file_that_is_cut_short_is_refused(file, share):
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    assert "is damaged" in refusal(file)


def test_a_changed_byte_is_refused(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes(content)
    assert "is damaged" in refusal(file)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"scorer": b"other"}, "'bundle/scorer.onnx' is missing, added or changed"),
        ({"scorer": None}, "'bundle/scorer.onnx' is missing, added or changed"),
        ({"contents": None}, "`mavidh export` did not write it"),
        ({"contents": b"[]"}, "is damaged"),
        ({"contents": b'{"format_version": 2}'}, "upgrade mavidh"),
    ],
)
def test_other_contents_than_were_exported_are_refused(file, changes, cause):
    rewrite(file, **changes)
    assert cause in refusal(file)


def test_a_file_that_unpacks_to_too_much_is_refused(file, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 5_000_000)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("bundle/zeros.onnx", bytes(6_000_000))
    assert file.stat().st_size < 5_000_000 and "unpacked, is too large" in refusal(file)


def test_a_compression_that_cannot_be_bounded_is_refused(file):
    with zipfile.ZipFile(file, "a", zipfile.ZIP_BZIP2) as zipped:
        zipped.writestr("more.json", "{}")
    assert "other than Deflate" in refusal(file)


def test_too_many_files_are_refused(file):
    with zipfile.ZipFile(file, "a") as zipped:
        for number in range(1000):
            zipped.writestr(f"{number}.json", "")
    assert "where 1000 are allowed" in refusal(file)


def test_arrays_that_unpack_to_too_much_are_refused(contents, file, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_MAX_OTHER_BYTES", 1_000_000)
    copy = shutil.copytree(contents, tmp_path / "copy")
    np.savez_compressed(copy / "bundle/findings.npz", weights=np.zeros(1_000_000))
    archive.write_archive(copy, file)
    assert "findings.npz" in (message := refusal(file)) and "too large" in message


@pytest.fixture
def hub(sound):
    """Answers as the Hub does. Gives its address, and the paths whose content it has sent."""
    content, sent = sound.read_bytes(), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            repository, _, file = self.path.removeprefix("/").partition("/resolve/")
            revision, _, name = file.partition("/")
            faults = {
                "RepoNotFound": repository not in ("lab/severity", "lab/huge"),
                "RevisionNotFound": revision not in ("main", "v1", COMMIT),
                "EntryNotFound": name not in ("model.zip", "old/model.zip"),
            }
            fault = next((code for code, found in faults.items() if found), None)
            size = 10**11 if repository == "lab/huge" else len(content)
            self.send_response(404 if fault else 200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("Content-Length", "0" if fault else str(size))
            self.send_header(
                *("X-Error-Code", fault) if fault else ("ETag", hashlib.sha256(content).hexdigest())
            )
            self.end_headers()
            return not fault

        def do_GET(self):
            if self.do_HEAD():
                sent.append(self.path)
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", sent
        server.shutdown()


def test_a_model_on_the_hub_is_fetched_once_and_its_faults_are_named(hub, sound, tmp_path):
    address, sent = hub
    script = """
import json, sys, mavidh
from mavidh.serving.hub import download
def outcome(uri):
    try:
        return [mavidh.load(uri).label, download(uri).pinned]
    except mavidh.errors.MavidhError as error:
        return str(error)
print(json.dumps([outcome("hf://" + name) for name in sys.argv[1:]]))
"""

    def outcomes(*names, **more):
        """In a process of their own, since the Hub's client reads its address when it is imported."""
        variables = {name: value for name, value in environment().items() if not name.startswith("HF_")}
        variables |= {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "no_proxy": "127.0.0.1", **more}
        done = subprocess.run([sys.executable, "-c", script, *names], env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    label, pinned = mavidh.load(sound).label, f"hf://lab/severity@{COMMIT}"
    faults = {
        "lab/absent": "the Hub has no lab/absent",
        "lab/severity@v2": "has no revision v2",
        "lab/severity/other.zip": "it has no other.zip",
        "lab/huge": "is too large",
        "severity": "is not hf://OWNER/NAME",
        "lab/severity/../model.zip": "is not hf://OWNER/NAME",
    }
    plain, other, *errors = outcomes("lab/severity", "lab/severity@v1/old/model.zip", *faults)
    assert (plain, other) == ([label, f"{pinned}/model.zip"], [label, f"{pinned}/old/model.zip"])
    assert [cause for cause, error in zip(faults.values(), errors, strict=True) if cause not in error] == []
    assert len(sent) == 1
    assert outcomes("lab/severity", plain[1].removeprefix("hf://"), HF_HUB_OFFLINE="1") == [plain, plain]
