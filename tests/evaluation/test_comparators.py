import cv2
import numpy as np
import pandas as pd
import pytest

from mavidh.data.phantoms import draw_phantom
from mavidh.errors import MavidhError
from mavidh.evaluation.analyses.brought_scores import brought_scores
from mavidh.evaluation.analyses.cohen import CACHED_WEIGHTS, cohen_scores
from mavidh.imaging.reader import read_film


@pytest.fixture
def bring(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a/1.png", "b/1.png", "b/2.png", "b/\u00e4.png"]
    films = pd.DataFrame({"name": names, "file": [str(tmp_path / "ward" / name) for name in names]})

    def bring(text):
        (tmp_path / "ward").mkdir(exist_ok=True)
        (tmp_path / "ward" / "theirs.csv").write_text(text)
        return brought_scores("ward/theirs.csv", films).fillna(-1).tolist()

    return bring


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("file,score\nb/1.png,2\na/1.png,1\nother.png,9", [1, 2, -1, -1]),
        ("File;Score\nb\\1.png;0,5\n./b/2.png;", [-1, 0.5, -1, -1]),
        ("file,status,score\nward/a/1.png,ok,1\nward/b/2.png,refused,", [1, -1, -1, -1]),
        ("file,score\n/elsewhere/2.png,2\n1.png,1\nx/\u00e4.png,3\ny/\u00e4.png,4", [-1, -1, 2, -1]),
        ("file,score\nb/a\u0308.png,3", [-1, -1, -1, 3]),
    ],
)
def test_brought_scores_go_to_their_own_films_only(bring, text, scores):
    assert bring(text) == scores


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,score\nother.png,1", "scores none of the validation films"),
        ("file,score\n", "scores none of the validation films"),
        ("file,score\na/1.png,1\nward/a/1.png,2", "gives a/1.png more than one score"),
        ("file,score\na/1.png,high", "not a plain number"),
        ("file,value\na/1.png,1", "no column 'score'"),
    ],
)
def test_a_bad_table_of_scores_is_named(bring, text, cause):
    with pytest.raises(MavidhError, match=cause):
        bring(text)


def test_cohens_scores_equal_those_through_torchxrayvision(tmp_path):
    import torch
    import torchxrayvision as xrv

    from mavidh.training.extractors.densenet import cached_weights

    assert CACHED_WEIGHTS.expanduser() == cached_weights()
    # Read once beforehand, so that the reader's stretch of grey levels has nothing left to change.
    films = [read_film(draw_phantom(1, severity=each, size=512).pixels) for each in (0, 1)]
    pictures = [cv2.resize(each.pixels, (700, 512), interpolation=cv2.INTER_NEAREST) for each in films]
    crop, shrink = xrv.datasets.XRayCenterCrop(), xrv.datasets.XRayResizer(224, engine="cv2")
    batch = torch.from_numpy(
        np.stack([shrink(crop(xrv.datasets.normalize(each, 255)[None])) for each in pictures])
    )
    torch.manual_seed(0)
    network = xrv.models.DenseNet().eval()
    with torch.no_grad():
        # Untrained, it would answer far off the scales.
        network.classifier.weight *= 0.3 / network(batch)[:, 16].diff().abs()
        network.classifier.bias -= network(batch)[0]
        logits = network(batch)[:, xrv.datasets.default_pathologies.index("Lung Opacity")].numpy()
    torch.save(network, tmp_path / "weights.pt")
    for number, picture in enumerate(pictures):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
    scores = cohen_scores(sorted(tmp_path.glob("*.png")), tmp_path / "weights.pt")
    assert scores["peer_cohen_extent"].tolist() == pytest.approx(list(0.8705 * logits + 3.4137), abs=0.05)
    assert scores["peer_cohen_opacity"].tolist() == pytest.approx(list(0.5484 * logits + 2.5536), abs=0.05)
