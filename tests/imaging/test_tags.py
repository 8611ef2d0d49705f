import image_forms as forms
import numpy as np
import pytest
from pydicom import Dataset, uid

from mavidh.data.phantoms import draw_phantom
from mavidh.data.table import load_table
from mavidh.errors import Refusal
from mavidh.imaging.dicom import decode_dicom
from mavidh.imaging.reader import read_film

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR CS", "ignore:The value length")

PICTURE = draw_phantom(2, severity=0.3, size=128).pixels
FRONTAL = ["AP", "PA", "AP SUPINE", "ap_portable", "A/P", "AP décubitus dorsal", "PA bilateral", ""]
NOT_FRONTAL = ["LL", "L", "lat.", "PA LLD", "AP_RLD", "PA/LAT", "AP decubitus", "RAO", "Latérale", "Axial"]


@pytest.mark.parametrize(
    "tags",
    [
        *({"Modality": modality} for modality in ("DX", "RG", "DR")),
        *({"BodyPartExamined": part} for part in ("THORAX", "PORT CHEST", "Tórax", "CHESTABDOMEN", "N/A")),
        {"BodyPartExamined": "CHEST ABDOMEN"},
        {"SOPClassUID": uid.DigitalXRayImageStorageForPresentation},
        {"PresentationIntentType": "FOR PRESENTATION"},
    ],
)
def test_frontal_chest_tags_are_accepted(tags):
    assert np.array_equal(decode_dicom(forms.dicom(PICTURE, **tags))[0], PICTURE)


@pytest.mark.parametrize("part", ["KLATKA PIERSIOWA", "KEUHKOT", "GOGUS", "PORTABLE", "T-D3000", "WARMUP"])
def test_a_body_part_that_is_not_recognised_refuses_nothing(part):
    assert np.array_equal(decode_dicom(forms.dicom(PICTURE, BodyPartExamined=part))[0], PICTURE)


@pytest.mark.parametrize(
    ("part", "term"),
    [("ABDOMEN", "ABDOMEN"), ("L-SPINE", "SPINE"), ("both hands", "HAND"), ("Épaule", "EPAULE")],
)
def test_another_body_part_is_refused_by_name(part, term):
    with pytest.raises(Refusal, match=rf"another body part \({term}\)"):
        read_film(forms.dicom(PICTURE, BodyPartExamined=part))


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        ({"BodyPartExamined": "INGRID KNEE"}, "another body part"),
        ({"ViewPosition": "INGRID LL"}, "side view"),
    ],
)
def test_free_text_in_a_tag_is_not_quoted(tags, cause):
    with pytest.raises(Refusal, match=cause) as refusal:
        read_film(forms.dicom(PICTURE, **tags))
    assert "INGRID" not in str(refusal.value)


@pytest.mark.parametrize("view", FRONTAL + NOT_FRONTAL)
def test_a_view_is_judged_alike_in_a_tag_and_a_table(view, tmp_path):
    (tmp_path / "ward.csv").write_text(f"file,patient,projection\na.png,1,{view}\n", encoding="utf-8")
    problems = load_table(tmp_path / "ward.csv").problems
    film = forms.dicom(PICTURE, ViewPosition=view)
    if view in FRONTAL:
        assert not problems
        assert np.array_equal(decode_dicom(film)[0], PICTURE)
    else:
        assert "only frontal" in problems[0].cause
        with pytest.raises(Refusal, match="side view"):
            read_film(film)


@pytest.mark.parametrize("position", ["", "UNKNOWN"])
def test_a_coded_side_view_is_refused(position):
    view = Dataset()
    view.CodeMeaning = "left lateral"
    with pytest.raises(Refusal, match="side view"):
        read_film(forms.dicom(PICTURE, ViewPosition=position, ViewCodeSequence=[view]))


@pytest.mark.parametrize(
    "tags",
    [{"PresentationIntentType": "FOR PROCESSING"}, {"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}],
)
def test_a_raw_image_is_refused_with_the_remedy(tags):
    with pytest.raises(Refusal, match=r"FOR PROCESSING.*export the FOR PRESENTATION image"):
        read_film(forms.dicom(PICTURE, **tags))
