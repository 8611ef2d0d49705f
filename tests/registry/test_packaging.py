from importlib.metadata import PackageNotFoundError, version

from harness import CANDIDATE, QUICK_EVALUATION, cli

from mavidh.registry import packaging
from mavidh.serving.locate import model_folder


def test_a_version_made_with_other_builds_asks_for_those_that_run_anywhere(new_project, monkeypatch):
    builds = {"onnxruntime-gpu": "1.99.0", "opencv-python": "4.99.0.1"}

    def installed(name):
        if name in ("onnxruntime", "opencv-python-headless"):
            raise PackageNotFoundError(name)
        return builds.get(name) or version(name)

    modules = {"onnxruntime": ["onnxruntime-gpu"], "cv2": ["opencv-python"]}
    monkeypatch.setattr(packaging, "version", installed)
    monkeypatch.setattr(packaging, "packages_distributions", lambda: modules)
    cli("run", *new_project, *QUICK_EVALUATION)
    with model_folder(CANDIDATE) as folder:
        pins = set((folder / "requirements.txt").read_text().splitlines())
    assert {"onnxruntime==1.99.0", "opencv-python-headless==4.99.0.1"} <= pins
