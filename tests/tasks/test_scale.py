import numpy as np
import pytest

from mavidh.errors import MavidhError
from mavidh.tasks.scale import Scale, built_in_scales
from mavidh.tasks.task import Task


def test_the_built_in_scales_have_their_published_ranges():
    tops = {name: scale.total_range[1] for name, scale in built_in_scales().items()}
    assert tops == {
        **{"brixia": 18, "extent": 8, "opacity": 6, "ralo_opacity": 8},
        **{"rale": 48, "mrale": 24, "severity": 2},
    }
    kinds = [Task(scale).kind for scale in (None, Scale.read("severity"), Scale.read("mrale"))]
    assert kinds == ["binary", "ordinal", "continuous"]


def test_another_scale_is_one_file(tmp_path):
    (tmp_path / "ward.yaml").write_text(
        "low: 1\nhigh: 5\nadds_up: mean\nregions: {r: right, l: [left_lower]}"
    )
    scale = Scale.read(tmp_path / "ward.yaml")
    assert scale.ranges == {"ward_r": (1, 5), "ward_l": (1, 5), "ward": (1, 5)}
    assert scale.regions["r"] == ["right_upper", "right_middle", "right_lower"]
    totals = scale.add_up({"ward_r": np.array([2, 1]), "ward_l": np.array([5, np.nan])})
    np.testing.assert_array_equal(totals, [3.5, np.nan])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("mrael", "one of brixia, extent"),
        ({"name": "ward"}, "`high` must be above"),
        ({"name": "ward", "hihg": 3}, "hihg"),
        ({"name": "Ward 5", "high": 3}, "small letters"),
        ({"name": "score", "high": 3}, "another use"),
        ({"name": "ward", "high": 3, "regions": {"a": "apex"}}, "each region covers"),
        ({"name": "ward", "classes": [False, "mild"]}, "quotation marks"),
    ],
)
def test_a_wrong_scale_is_refused_with_the_cause(source, cause):
    with pytest.raises(MavidhError, match=cause):
        Scale.read(source)
