"""The gate's checks that run a version: in a clean process, and against the champion's clock."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mavidh.errors import MavidhError
from mavidh.inference.known_answer import tolerances, trace_phantom
from mavidh.inference.manifest import Manifest
from mavidh.inference.pipeline import Pipeline
from mavidh.registry.verdict import Figure
from mavidh.serving.locate import bundle_in

_ROUNDS = 15
# Loading checks the hashes and the known answer, with the code that was packed with the version.
_STAND_ALONE = """
import base64, json, pathlib, sys
import mlflow.pyfunc, pandas
if pathlib.Path(sys.argv[1], "MLmodel").is_file():
    predict = mlflow.pyfunc.load_model(sys.argv[1]).predict
else:  # a bare bundle, registered by hand, has no code of its own
    import mavidh
    pipeline = mavidh.load(sys.argv[1])
    predict = lambda table: {"score": [pipeline.score(base64.b64decode(text)).score for text in table.image]}
images = [base64.b64encode(pathlib.Path(file).read_bytes()).decode() for file in sys.argv[2:]]
answers = pandas.DataFrame(predict(pandas.DataFrame({"image": images or [""]})))
print(json.dumps(answers["score"].tolist()[: len(images)]))
"""


def load_alone(folder: Path, manifest: Manifest, recorded: Mapping[Path, float]) -> str:
    """Loads the model as `mlflow models serve` would, and scores these files. Says what it repeated."""
    command = [sys.executable, "-B", "-P", "-c", _STAND_ALONE, *map(str, [folder, *recorded])]
    process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        last_line = process.stderr.strip().rpartition("\n")[2]
        raise MavidhError(last_line or f"the process ended with status {process.returncode}")
    if not recorded:
        return "the phantom's; the validation films are not at hand, or were scored out of fold"
    scores = np.array(json.loads(process.stdout.splitlines()[-1]), float)
    gap = np.abs(scores - list(recorded.values())).max()
    if not gap <= tolerances(manifest)["score"]:
        raise MavidhError(f"validation films now score up to {gap:.3g} from their recorded scores")
    return f"the phantom's, and {len(recorded)} validation films' to within {gap:.1g}"


def latency_ratio(ours: tuple[Pipeline, Path], champion: tuple[Pipeline, Path]) -> Figure:
    """Of the two models' least CPU times, taken in turns, so that other work on the machine hardly counts."""

    def cost(pipeline: Pipeline, folder: Path) -> float:
        start = time.process_time()
        trace_phantom(pipeline, bundle_in(folder))
        return 1000 * (time.process_time() - start)

    new, old = np.min([(cost(*ours), cost(*champion)) for _ in range(_ROUNDS)], axis=0)
    return Figure(new / old, f"({new:.1f} / {old:.1f} ms of CPU)")
