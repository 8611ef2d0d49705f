import pytest

from mavidh.errors import MavidhError
from mavidh.registry.references import find_run, model_uri
from mavidh.registry.versions import ensure_model
from mavidh.tracking.runs import Run
from mavidh.tracking.store import client


def ward():
    return "ward"


def no_default():
    raise MavidhError("Use --model.")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """`ward` has a champion and a candidate, and `icu.v2` a candidate. Gives the folder and their run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("references"))
        run = Run.create("ward", None, config={}, tags={})
        for name, aliases in {"ward": ["champion", "candidate"], "icu.v2": ["candidate"]}.items():
            ensure_model(name)
            ensure_model(f"{name}-segmenter")
            for alias in aliases:
                version = client().create_model_version(name, run.artifacts_uri, run.id)
                client().set_registered_model_alias(name, alias, version.version)
    return folder, run


@pytest.fixture
def run(store, monkeypatch):
    monkeypatch.chdir(store[0])
    return store[1]


@pytest.mark.parametrize("reference", ["2", "candidate", "@candidate"])
def test_a_bare_number_or_alias_is_of_the_default_model(run, reference):
    assert model_uri(reference, ward) == "models:/ward/2"
    assert find_run(reference, ward) == run


@pytest.mark.parametrize(
    ("reference", "uri"),
    [
        ("ward", "models:/ward/1"),
        ("ward@candidate", "models:/ward/2"),
        ("ward/2", "models:/ward/2"),
        ("models:/ward/2/", "models:/ward/2"),
        ("models:/ward@champion", "models:/ward/1"),
        ("icu.v2@candidate", "models:/icu.v2/1"),
    ],
)
def test_a_named_model_needs_no_default(run, reference, uri):
    assert model_uri(reference, no_default) == uri


def test_a_run_is_named_by_its_id_or_uri(run):
    for reference in (run.id, f"runs:/{run.id}", f"runs:/{run.id}/bundle"):
        assert model_uri(reference, no_default) == f"runs:/{run.id}"


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("9", "9 is no version"),
        ("wart", "nor a model's name"),
        ("wart/1", "of wart"),
        ("icu.v2", "mavidh promote --model icu.v2"),
        ("0" * 32, "Cannot open the run"),
        ("./3", "holds no mavidh model"),
        ("/no/such/folder", "holds no mavidh model"),
        ("", "holds no mavidh model"),
    ],
)
def test_a_mistake_is_named(run, reference, message):
    with pytest.raises(MavidhError, match=message):
        model_uri(reference, ward)


def test_a_folder_is_made_absolute_and_no_store_is_made(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "3").mkdir()
    (tmp_path / "3/manifest.json").touch()
    for reference in ("3", "./3/", "~/3", str(tmp_path / "3")):
        assert model_uri(reference, no_default) == str(tmp_path / "3")
    for reference in ("4", "ward", "ward/1", "0" * 32):
        with pytest.raises(MavidhError, match="`mavidh run` registers"):
            model_uri(reference, ward)
    assert [path.name for path in tmp_path.iterdir()] == ["3"]
