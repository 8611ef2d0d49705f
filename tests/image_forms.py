"""One picture in every form that users bring, and files that must be refused.

`FORMS[name](pixels)` and `REFUSED[name].encode(pixels)` give a file's bytes from a 2-D uint8 array.
"""

import gzip
import io
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import gdcm
import imagecodecs
import nibabel
import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate

PATIENT_NAME = "Invented^Ingrid"
PATIENT_ID = "ID-4711-0815"
LPS = np.diag([-1.0, -1, 1, 1])

Encoder = Callable[[np.ndarray], bytes]


def raster(picture: np.ndarray | Image.Image, kind: str = "PNG", **options) -> bytes:
    stream = io.BytesIO()
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(stream, kind, **options)
    return stream.getvalue()


def nifti(voxels: np.ndarray, affine: np.ndarray | None = LPS, image_class=nibabel.Nifti1Image) -> bytes:
    return image_class(voxels, affine).to_bytes()


def dicom_dataset(stored: np.ndarray, photometric: str = "MONOCHROME2", **tags) -> Dataset:
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 100"
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.SOPInstanceUID = "1.2.3.4"
    dataset.PatientName, dataset.PatientID = PATIENT_NAME, PATIENT_ID
    dataset.Modality, dataset.BodyPartExamined = "CR", "CHEST"
    bits = tags.get("BitsStored", 8 if stored.itemsize == 1 else 12)
    dataset.set_pixel_data(stored, photometric, bits, generate_instance_uid=False)
    dataset.update(tags)
    return dataset


def dicom_bytes(dataset: Dataset, syntax: str | None = None) -> bytes:
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def dicom(stored: np.ndarray, photometric: str = "MONOCHROME2", syntax: str | None = None, **tags) -> bytes:
    return dicom_bytes(dicom_dataset(stored, photometric, **tags), syntax)


def encapsulated(stored: np.ndarray, frame: bytes, syntax: str, **tags) -> bytes:
    dataset = dicom_dataset(stored, **tags)
    dataset.PixelData = encapsulate([frame])
    dataset["PixelData"].VR = "OB"
    return dicom_bytes(dataset, syntax)


def compressed_by_gdcm(content: bytes, syntax: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "film.dcm")
        path.write_bytes(content)
        reader = gdcm.ImageReader()
        reader.SetFileName(str(path))
        assert reader.Read()
        change = gdcm.ImageChangeTransferSyntax()
        change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(str.__str__(syntax))))
        change.SetInput(reader.GetImage())
        assert change.Change()
        writer = gdcm.ImageWriter()
        writer.SetFileName(str(path))
        writer.SetFile(reader.GetFile())
        writer.SetImage(change.GetOutput())
        assert writer.Write()
        return path.read_bytes()


def twelve_bit(pixels: np.ndarray) -> np.ndarray:
    return pixels.astype(np.uint16) * 16


def signed(pixels: np.ndarray) -> np.ndarray:
    return twelve_bit(pixels).astype(np.int16) - 2048


def rgb(pixels: np.ndarray) -> np.ndarray:
    return np.dstack([pixels] * 3)


def exif(orientation: int) -> Image.Exif:
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def lookup_table(entries: np.ndarray, first: int = 0) -> list[Dataset]:
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries), first, 16])
    item.add_new("LUTData", "OW", entries.astype("<u2").tobytes())
    return [item]


def _shuffle(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices that mean nothing without their table, and the table."""
    table = np.random.default_rng(0).permutation(256).astype(np.uint8)
    return np.argsort(table).astype(np.uint8)[pixels], table


def _palette_png(pixels: np.ndarray) -> bytes:
    indices, table = _shuffle(pixels)
    image = Image.fromarray(indices)
    image.putpalette(np.repeat(table, 3).tobytes())
    return raster(image)


def _palette_dicom(pixels: np.ndarray) -> bytes:
    indices, table = _shuffle(pixels)
    dataset = dicom_dataset(indices, "PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", (table.astype("<u2") * 257).tobytes())
    return dicom_bytes(dataset)


def _table_dicom(pixels: np.ndarray, keyword: str) -> bytes:
    indices, table = _shuffle(pixels)
    return dicom(indices.astype(np.uint16) + 100, **{keyword: lookup_table(twelve_bit(table), first=100)})


def _bare_dicom(pixels: np.ndarray, *, implicit_vr: bool) -> bytes:
    dataset = dicom_dataset(pixels)
    dataset.file_meta = FileMetaDataset()
    stream = io.BytesIO()
    dataset.save_as(stream, implicit_vr=implicit_vr, little_endian=True)
    return stream.getvalue()


def _big_endian_dicom(pixels: np.ndarray) -> bytes:
    stored = twelve_bit(pixels)
    return dicom(stored, syntax=uid.ExplicitVRBigEndian, PixelData=stored.astype(">u2").tobytes())


def _rle_dicom(pixels: np.ndarray) -> bytes:
    dataset = dicom_dataset(twelve_bit(pixels))
    dataset.compress(uid.RLELossless, encoding_plugin="pydicom", generate_instance_uid=False)
    return dicom_bytes(dataset)


def _dcm2niix(pixels: np.ndarray) -> bytes:
    image = nibabel.Nifti1Image(twelve_bit(pixels)[::-1].T[..., None], None)
    image.header["descrip"] = b"Time=101500.000"
    return image.to_bytes()


def _high_throughput_dicom(pixels: np.ndarray) -> bytes:
    stored = twelve_bit(pixels)
    return encapsulated(
        stored,
        imagecodecs.htj2k_encode(stored, reversible=True),
        uid.HTJ2KLossless,
        BitsStored=16,
    )


def _windowed_dicom(pixels: np.ndarray) -> bytes:
    stored = np.where(pixels == 255, 4095, 1000 + 4 * pixels.astype(np.uint16)).astype(np.uint16)
    stored[pixels == 0] = 0
    return dicom(stored, WindowCenter=[1510.5, 100], WindowWidth=[1021, 50])


def _without_pixels(pixels: np.ndarray) -> bytes:
    dataset = dicom_dataset(pixels)
    del dataset.PixelData
    return dicom_bytes(dataset)


def _colour_scene(pixels: np.ndarray) -> bytes:
    patches = np.random.default_rng(0).integers(0, 256, (5, 5, 3), dtype=np.uint8)
    return raster(cv2.resize(patches, pixels.shape[::-1], interpolation=cv2.INTER_CUBIC), "JPEG")


def _cut(content: bytes) -> bytes:
    return content[: len(content) * 6 // 10]


LOSSLESS_FORMS: dict[str, Encoder] = {
    "rgb.png": lambda p: raster(rgb(p)),
    "rgba.png": lambda p: raster(Image.fromarray(p).convert("RGBA")),
    "grey_alpha.png": lambda p: raster(Image.fromarray(p).convert("LA")),
    "palette.png": _palette_png,
    "16bit.png": lambda p: raster(p.astype(np.uint16) * 257),
    "12in16bit.png": lambda p: raster(twelve_bit(p)),
    "12in16bit_rgb.png": lambda p: cv2.imencode(".png", rgb(twelve_bit(p)))[1].tobytes(),
    "16bit.tif": lambda p: raster(p.astype(np.uint16) * 257, "TIFF"),
    "12in16bit_rgb.tif": lambda p: cv2.imencode(".tif", rgb(twelve_bit(p)))[1].tobytes(),
    "white_is_zero.tif": lambda p: raster(4095 - twelve_bit(p), "TIFF", tiffinfo={262: 0}),
    "rotated.tif": lambda p: raster(np.rot90(p), "TIFF", exif=exif(6)),
    "float.tiff": lambda p: raster(p.astype(np.float32) / 255, "TIFF"),
    "grey.bmp": lambda p: raster(p, "BMP"),
    "lossless.webp": lambda p: raster(p, "WEBP", lossless=True, method=0),
    "lossless.jp2": lambda p: raster(p, "JPEG2000"),
    "png_named.jpg": raster,
    "UPPER.PNG": raster,
    "radiografía tórax día 1.png": raster,
    "2d.nii": lambda p: nifti(twelve_bit(p).T),
    "2d.nii.gz": lambda p: gzip.compress(nifti(twelve_bit(p).T), 1),
    "ras.nii": lambda p: nifti(p[::-1, ::-1].T[..., None], np.eye(4)),
    "coronal.nii": lambda p: nifti(p[::-1].T[:, None], np.diag([-1.0, 1, 1, 1])),
    "rows_first.nii": lambda p: nifti(p, LPS[:, [1, 0, 2, 3]]),
    "unoriented.nii": lambda p: nifti(p.T, None),
    "dcm2niix.nii": _dcm2niix,
    "version2.nii": lambda p: nifti(p.T.astype(np.float64), LPS, nibabel.Nifti2Image),
    "mono2.dcm": lambda p: dicom(twelve_bit(p)),
    "mono1.dcm": lambda p: dicom(4095 - twelve_bit(p), "MONOCHROME1"),
    "mono1_inverse.dcm": lambda p: dicom(4095 - twelve_bit(p), "MONOCHROME1", PresentationLUTShape="INVERSE"),
    "mono2_inverse.dcm": lambda p: dicom(4095 - twelve_bit(p), PresentationLUTShape="INVERSE"),
    "rescale.dcm": lambda p: dicom(
        p.astype(np.uint16) * 8 + 500,
        RescaleSlope=2,
        RescaleIntercept=-1000,
        WindowCenter=2040.5,
        WindowWidth=4081,
    ),
    "negative_slope.dcm": lambda p: dicom(
        4080 - twelve_bit(p), RescaleSlope=-1, RescaleIntercept=4080, WindowCenter=2040.5, WindowWidth=4081
    ),
    "empty_tags.dcm": lambda p: dicom(
        p, Modality="", BodyPartExamined="", RescaleSlope=None, WindowCenter=None
    ),
    "signed.dcm": lambda p: dicom(signed(p)),
    "window.dcm": _windowed_dicom,
    "voi_lut.dcm": lambda p: _table_dicom(p, "VOILUTSequence"),
    "modality_lut.dcm": lambda p: _table_dicom(p, "ModalityLUTSequence"),
    "palette.dcm": _palette_dicom,
    "implicit.dcm": lambda p: dicom(twelve_bit(p), syntax=uid.ImplicitVRLittleEndian),
    "big_endian.dcm": _big_endian_dicom,
    "deflated.dcm": lambda p: dicom(twelve_bit(p), syntax=uid.DeflatedExplicitVRLittleEndian),
    "rle.dcm": _rle_dicom,
    "j2k.dcm": lambda p: compressed_by_gdcm(dicom(twelve_bit(p)), uid.JPEG2000Lossless),
    "htj2k.dcm": _high_throughput_dicom,
    "jpeg_lossless.dcm": lambda p: compressed_by_gdcm(dicom(twelve_bit(p)), uid.JPEGLosslessSV1),
    "jpeg_lossless_signed.dcm": lambda p: compressed_by_gdcm(dicom(signed(p)), uid.JPEGLosslessSV1),
    "jpeg_lossless_rgb.dcm": lambda p: compressed_by_gdcm(dicom(rgb(p), "RGB"), uid.JPEGLosslessSV1),
    "jpeg_ls.dcm": lambda p: compressed_by_gdcm(dicom(twelve_bit(p)), uid.JPEGLSLossless),
    "IM000001": dicom,
    "no_preamble.dcm": lambda p: _bare_dicom(p, implicit_vr=True),
    "no_preamble_explicit.dcm": lambda p: _bare_dicom(p, implicit_vr=False),
    "meta_without_preamble.dcm": lambda p: dicom(p)[132:],
    "sc_rgb_ot.dcm": lambda p: dicom(
        rgb(p), "RGB", Modality="OT", SOPClassUID=uid.SecondaryCaptureImageStorage
    ),
}
LOSSY_FORMS: dict[str, Encoder] = {
    "q95.jpg": lambda p: raster(p, "JPEG", quality=95),
    "progressive.jpg": lambda p: raster(rgb(p), "JPEG", quality=95, progressive=True),
    "cmyk.jpg": lambda p: raster(Image.fromarray(p).convert("CMYK"), "JPEG", quality=95),
    "exif_rotated.jpg": lambda p: raster(np.rot90(p), "JPEG", quality=95, exif=exif(6)),
    "jpeg_baseline.dcm": lambda p: encapsulated(p, raster(p, "JPEG", quality=95), uid.JPEGBaseline8Bit),
}
FORMS = LOSSLESS_FORMS | LOSSY_FORMS


class Refused(NamedTuple):
    cause: str  # words that the message must hold
    encode: Encoder


REFUSED = {
    "empty.png": Refused("empty", lambda p: b""),
    "text.png": Refused("not an image", lambda p: b"This is not a radiograph.\n" * 9),
    "truncated.png": Refused("cut short", lambda p: _cut(raster(p))),
    "truncated.jpg": Refused("cut short", lambda p: _cut(raster(p, "JPEG", quality=95))),
    "truncated.dcm": Refused("cut short", lambda p: _cut(dicom(p))),
    "truncated.nii": Refused("cut short", lambda p: _cut(nifti(p.T))),
    "truncated.nii.gz": Refused("cut short", lambda p: _cut(gzip.compress(nifti(p.T), 1))),
    "no_pixels.dcm": Refused("no pixel data", _without_pixels),
    "ct_multiframe.dcm": Refused("CT", lambda p: dicom(np.stack([p] * 3), Modality="CT")),
    "ct_slice.dcm": Refused("CT", lambda p: dicom(p, Modality="CT")),
    "mr_by_class.dcm": Refused("MR", lambda p: dicom(p, Modality="", SOPClassUID=uid.MRImageStorage)),
    "multiframe.dcm": Refused("3 frames", lambda p: dicom(np.stack([p] * 3))),
    "lateral.dcm": Refused("side view", lambda p: dicom(p, ViewPosition="LL")),
    "knee.dcm": Refused("KNEE", lambda p: dicom(p, BodyPartExamined="KNEE")),
    "video.dcm": Refused("not supported", lambda p: encapsulated(p, b"\0" * 64, uid.MPEG2MPML)),
    "volume.nii": Refused("3 frames", lambda p: nifti(rgb(p.T))),
    "sagittal.nii": Refused("side view", lambda p: nifti(p.T[None])),
    "two_pages.tif": Refused(
        "2 frames", lambda p: raster(p, "TIFF", save_all=True, append_images=[Image.fromarray(p)])
    ),
    "constant.png": Refused("one grey level", lambda p: raster(np.full_like(p, 128))),
    "thumbnail.png": Refused("too small", lambda p: raster(cv2.resize(p, (16, 16)))),
    "strip.png": Refused("narrow", lambda p: raster(cv2.resize(p, (400, 80)))),
    "mask.png": Refused("only black and white", lambda p: raster(p > np.median(p))),
    "noise.png": Refused(
        "noise", lambda p: raster(np.random.default_rng(0).integers(0, 256, p.shape, np.uint8))
    ),
    "colour_photo.jpg": Refused("colour photograph", _colour_scene),
}


def write_forms(folder: Path, pixels: np.ndarray) -> list[Path]:
    """Write every file that must be read as `pixels`. Those named in `LOSSY_FORMS` come only close."""
    return _write(folder, {name: encode(pixels) for name, encode in FORMS.items()})


def write_refused(folder: Path, pixels: np.ndarray) -> list[Path]:
    """Write every file that must be refused. `REFUSED[path.name].cause` is part of its message."""
    return _write(folder, {name: form.encode(pixels) for name, form in REFUSED.items()})


def _write(folder: Path, contents: dict[str, bytes]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return [folder / name for name in contents]
