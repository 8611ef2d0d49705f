import gzip
import zipfile

import image_forms as forms
import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter

from mavidh.data.mask_sets import MaskSet, load_folder, load_nlm, load_v7
from mavidh.data.mask_sets import files as mask_files
from mavidh.data.mask_sets.files import lay_on_film, read_mask, read_parts
from mavidh.data.phantoms import draw_phantom
from mavidh.errors import MavidhError
from mavidh.imaging.reader import read_film

LEFT, RIGHT = np.zeros((2, 64, 64), dtype=np.uint8)
LEFT[8:56, 40:56] = RIGHT[8:56, 8:24] = 1
LUNGS = LEFT + RIGHT


def save(path, picture=LUNGS * 255):
    path.parent.mkdir(parents=True, exist_ok=True)
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(path)


def with_palette(colours):
    image = Image.fromarray(LEFT + 2 * RIGHT)
    image.putpalette(colours)
    return image


FORMS = {
    "0/255": {"a.png": LUNGS * 255},
    "0/1": {"a_mask.png": LUNGS},
    "one bit": {"a.jpg.png": LUNGS > 0},
    "16 bits": {"A.tif": LUNGS.astype(np.uint16)},
    "a level a lung": {"a.png": LEFT + 2 * RIGHT},
    "palette": {"a.png": with_palette([0, 0, 0, 128, 0, 0, 0, 0, 90])},
    "colourless palette": {"a.png": with_palette([0] * 9)},
    "transparent layer": {"a.png": np.dstack([0 * LUNGS] * 3 + [LUNGS * 255])},
    "jpeg": {"a.jpg": LUNGS * 255},
    "soft edges": {"a.png": Image.fromarray(LUNGS * 255).filter(ImageFilter.GaussianBlur(0.6))},
    "larger": {"a.png": np.kron(LUNGS, np.ones((3, 2), np.uint8))},
    "a file a lung": {"a_left.png": LEFT, "a-R-mask.png": RIGHT * 255},
    "a folder a lung": {"leftMask/a.png": LEFT * 255, "right lung/a.gif": RIGHT * 255},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_mask_gives_the_same_lungs(tmp_path, form):
    save(tmp_path / "images/a.jpg")
    for name, picture in FORMS[form].items():
        save(tmp_path / "masks" / name, picture)
    masks = load_folder(str(tmp_path / "images"), str(tmp_path / "masks"))
    assert (masks.problems, masks.includes_heart, masks.builtin) == ((), None, False)
    masks.films.to_parquet(tmp_path / "masks.parquet")
    lungs = read_mask(pd.read_parquet(tmp_path / "masks.parquet")["masks"].item(), size=32)
    np.testing.assert_array_equal(lungs, LUNGS[::2, ::2] > 0)


def test_a_folder_lists_what_does_not_pair(tmp_path):
    for name in ("a.png", "b_l.png", "c.png", "unmasked.png", "twin.png", "twin.jpg"):
        save(tmp_path / "images" / name)
    for name in ("a.png", "b_l.png", "c_left.png", "stray.png", "twin.png"):
        save(tmp_path / "masks" / name)
    (tmp_path / "patients.csv").write_text("file,patient\nimages/a.png,007\nb_l.png,007\n")
    masks = load_folder(tmp_path / "images", tmp_path / "masks", patients=tmp_path / "patients.csv")
    assert masks.films["patient"].tolist() == ["007", "007", ""]
    assert [problem.name for problem in masks.problems] == ["c.png", "stray.png", "twin.png"]
    assert "only one lung" in masks.problems[0].cause


def test_nlm_reads_the_upstream_layouts(tmp_path):
    with pytest.raises(MavidhError, match="National Library of Medicine"):
        load_nlm(tmp_path)
    montgomery = tmp_path / "montgomery/MontgomerySet"
    save(montgomery / "CXR_png/m.png")
    save(montgomery / "ManualMask/leftMask/m.png", LEFT > 0)
    save(montgomery / "ManualMask/rightMask/m.png", RIGHT > 0)
    for name in ("CXR_png/s.png", "CXR_png/unmasked.png", "mask/s_mask.png"):
        save(tmp_path / "shenzhen" / name)
    assert load_nlm(tmp_path).films["source"].tolist() == ["montgomery", "shenzhen"]
    assert [each.name for each in load_nlm(tmp_path).passed_over] == ["unmasked.png"]

    save(tmp_path / "jsrt/images/j.png")
    save(tmp_path / "jsrt/masks/left lung/j.gif", LEFT * 255)
    save(tmp_path / "jsrt/masks/right lung/j.gif", RIGHT * 255)
    masks = load_nlm(tmp_path)
    assert (masks.includes_heart, masks.problems, masks.films["patient"].nunique()) == (False, (), 3)
    assert all((read_mask(where, size=64) == LUNGS).all() for where in masks.films["masks"])


def test_v7_counts_a_grey_overlay_as_lung_only_inside_one(tmp_path, monkeypatch):
    levels = LUNGS * 255
    levels[20:30, 48:56] = 127  # a pacemaker at the lung's edge
    levels[60:, 16:48] = 127  # a caption
    save(tmp_path / "mask.png", levels)
    with zipfile.ZipFile(tmp_path / "v7.zip", "w") as archive:
        archive.write(tmp_path / "mask.png", "lungs/a.jpg")
    monkeypatch.setattr(mask_files, "_v7_archive", lambda: tmp_path / "v7.zip")
    (tmp_path / "cohen").mkdir()
    (tmp_path / "cohen/metadata.csv").write_text(
        "patientid,filename,finding,view,modality,went_icu,in_icu\n7,a.jpg,,PA,X-ray,,\n8,b.jpg,,PA,X-ray,,\n"
    )
    masks = load_v7(tmp_path)
    assert (masks.includes_heart, masks.films["patient"].tolist()) == (True, ["7"])
    np.testing.assert_array_equal(read_mask(masks.films["masks"].item(), size=64), LUNGS > 0)


def test_conventions_are_never_mixed():
    with pytest.raises(MavidhError, match="mixes shenzhen and v7"):
        MaskSet("both", True, pd.DataFrame({"source": ["v7", "shenzhen"]}))


def test_the_patients_table_reads_ids_as_a_cohort_does(tmp_path):
    for folder in ("images", "masks"):
        save(tmp_path / folder / "\u00fc.png")
    table = tmp_path / "patients.csv"
    table.write_text("file,patient\nu\u0308.png,12.0\n", encoding="utf-16")
    masks = load_folder(tmp_path / "images", tmp_path / "masks", patients=table)
    assert masks.films["patient"].tolist() == ["12"]
    table.write_text("file,patient\n\u00fc.png,1.23457E+11\n", encoding="cp1252")
    with pytest.raises(MavidhError, match="has rounded"):
        load_folder(tmp_path / "images", tmp_path / "masks", patients=table)


@pytest.mark.parametrize(
    ("film", "mask"),
    [
        (forms.raster, lambda lungs: forms.nifti(lungs.T[..., None])),
        (forms.FORMS["2d.nii"], lambda lungs: forms.nifti(lungs[::-1, ::-1].T.astype(np.float32), np.eye(4))),
        (forms.FORMS["ras.nii"], lambda lungs: forms.nifti(lungs[::-1, ::-1].T[..., None], None)),
        # An editor writes the mask on the film's own voxels, under an orientation that it makes up.
        (forms.FORMS["dcm2niix.nii"], lambda lungs: forms.nifti(lungs[::-1].T[..., None])),
    ],
)
def test_a_nifti_mask_lies_on_its_film(tmp_path, film, mask):
    phantom = draw_phantom(4, size=128)
    for name, content in {
        "images/a.nii.gz": film(phantom.pixels),
        "masks/a_seg.nii.gz": mask(phantom.mask * np.uint8(1)),
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(gzip.compress(content))
    (row,) = load_folder(tmp_path / "images", tmp_path / "masks").films.itertuples()
    lungs = lay_on_film(read_parts(row.masks, row.file), read_film(row.file, size=128))
    np.testing.assert_array_equal(lungs, phantom.mask)


def test_a_mask_is_cut_and_turned_with_its_film(tmp_path):
    phantom, margins = draw_phantom(4, size=128), ((10, 30), (70, 20))
    film = read_film(
        forms.dicom(np.pad(phantom.pixels, margins)[:, ::-1].copy(), PatientOrientation=["R", "F"]), size=128
    )
    drawn = np.pad(phantom.mask, margins)[:, ::-1] * np.uint8(255)
    np.testing.assert_array_equal(
        lay_on_film([np.kron(drawn, np.ones((2, 2), np.uint8))], film), phantom.mask
    )
