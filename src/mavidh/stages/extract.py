"""Export the extractor, and compute features with the graphs that will be served."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mavidh.imaging.preprocess import Preprocessing
from mavidh.inference.bundle import sha256
from mavidh.inference.features import EXTRACTOR
from mavidh.inference.lungs import finder_files
from mavidh.inference.manifest import FeatureLayout
from mavidh.stages.cache import build_once, digest
from mavidh.stages.code import code_digest, target_digests
from mavidh.stages.left_out import count_left_out, left_out_of
from mavidh.stages.parts import ReadyPart, learnt_by
from mavidh.stages.prepare import Data
from mavidh.stages.screen import finder_folder
from mavidh.stages.settings import Settings
from mavidh.stages.student import student_refusals
from mavidh.stages.target import Target
from mavidh.tasks.scale import is_rated
from mavidh.training.severity.feature_store import FeatureStore
from mavidh.training.severity.findings import FindingsLearner
from mavidh.training.severity.learnt_heads import LearntHeads

UNKNOWN = "neither labelled nor rated"


@dataclass(frozen=True)
class Networks:
    """All that turns a film into features."""

    screen: ReadyPart
    segmenter: ReadyPart
    features: ReadyPart
    layout: FeatureLayout
    preprocessing: Preprocessing

    @property
    def parts(self) -> dict[str, ReadyPart]:
        return {"screen": self.screen, "segmenter": self.segmenter, "features": self.features}

    def store(self, cache: Path) -> FeatureStore:
        finder = finder_folder(cache, [*self.segmenter.files, *self.screen.files])
        graphs = [sha256(path) for path in (*finder_files(finder), self.features.graph)]
        key = digest(graphs, self.preprocessing, code_digest(FeatureStore.__module__))
        return FeatureStore(
            cache / "features" / key, finder, self.preprocessing, self.features.graph, self.layout.width
        )


@dataclass(frozen=True)
class Extracted:
    store: FeatureStore
    films: pd.DataFrame  # the training films that can be learnt from, with the label set's `label`
    features: np.ndarray  # (views, films, features); the first view is the served one
    seen: np.ndarray  # for each film, whether fine-tuned features have learnt from its patient
    offered: pd.DataFrame  # all films that have a label or a rating
    refused: pd.DataFrame  # those of them that could not be scored
    dropped: pd.DataFrame  # what `prepare` left out, then what the "student" and the "scorer" cannot use


def extract(settings: Settings, data: Data, networks: Networks, learner: FindingsLearner) -> Extracted:
    store, training = networks.store(settings.cache), data.training
    training = training.assign(label=settings.labels.build()(training))
    unused = []
    if settings.student and not networks.layout.fine_tuned:
        refusals = student_refusals(networks.features.graph)
        unused.append(left_out_of("student", training, training["digest"].map(refusals)))
    unknown = training["label"].isna() & ~is_rated(training, data.scales)
    learnt = (
        learnt_by(training, {"features": networks.features.learnt if networks.layout.fine_tuned else []})
        != ""
    )
    # Heads that came with the network have no more to learn from its own films, but a scorer has.
    spent = learnt & training["label"].isna() & isinstance(learner, LearntHeads)
    films = training[~unknown & ~spent]
    features, refusals = store.with_refusals(films, learner.views)
    unused.append(left_out_of("scorer", training, unknown.map({True: UNKNOWN})))
    unused.append(left_out_of("scorer", films, films["digest"].map(refusals)))
    count_left_out(pd.concat(unused))
    scored = np.isfinite(features).all((0, 2))
    dropped = pd.concat([data.dropped, *unused], ignore_index=True)
    kept = films[scored].reset_index(drop=True)
    seen = kept["patient"].isin(training["patient"][learnt]).to_numpy()
    return Extracted(store, kept, features[:, scored], seen, training[~unknown], films[~scored], dropped)


def export_extractor(target: Target, cache: Path) -> tuple[ReadyPart, FeatureLayout]:
    """A frozen network has learnt from none of the user's pictures."""
    extractor = target.build()

    def export(folder: Path) -> None:
        from mavidh.training.export.network import write_extractor

        layout = FeatureLayout(
            write_extractor(extractor, folder / EXTRACTOR), extractor.names, extractor.by_zone
        )
        (folder / "layout.json").write_text(json.dumps(asdict(layout)))

    code = code_digest("mavidh.training.export.network"), *target_digests(target)
    key = digest(target, extractor.weights_digest(), code)
    folder = build_once(cache / "features" / f"extractor-{key}", export)
    layout = FeatureLayout(**json.loads((folder / "layout.json").read_bytes()))
    return ReadyPart([folder / EXTRACTOR], learnt=[]), layout
