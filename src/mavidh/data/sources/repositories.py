"""The repositories that hold the public data, each at a pinned commit."""

from collections.abc import Mapping
from dataclasses import dataclass

from mavidh.data.sources.kaggle import KaggleSource


@dataclass(frozen=True)
class Source:
    """`paths` maps each place in the data folder to the repository's file or folder that fills it.

    They are fetched in order. A cohort's table comes last, so that half a cohort cannot be loaded.
    A .zip is unpacked beside itself.
    """

    name: str
    url: str
    commit: str
    paths: Mapping[str, str]


_PUBLISHED_TABLES = (
    "1-2_icu_18feat.csv",
    "1-2_not_icu_18feat.csv",
    "brescia_score.json",
    *(
        f"hanno_{group}_selected_preproc_last.{kind}"
        for group in ("icu", "non_icu")
        for kind in ("csv", "txt")
    ),
)
_PUBLISHED_IMAGES = {
    "icu": ("5c87a1d7", "b606e1d0", "d59d92b8"),
    "non_icu": ("006f3a8a", "27f5a41d", "8fc103ca"),
}

SOURCES: tuple[Source | KaggleSource, ...] = (
    Source(
        "cohen",
        "https://github.com/ieee8023/covid-chestxray-dataset.git",
        "78543292f8b01d5e0ed1d0e15dce71949f0657bb",
        {
            "cohen/images": "images",
            "ratings/extent-opacity.csv": "annotations/covid-severity-scores.csv",
            "cohen/metadata.csv": "metadata.csv",
        },
    ),
    Source(
        "hannover",
        "https://github.com/ml-workgroup/covid-19-image-repository.git",
        "ad7ab099b425f16e06bba22322336b7d6a732965",
        {"hannover/png": "png", "hannover/LICENSE": "LICENSE", "hannover/data.csv": "data.csv"},
    ),
    Source(
        "brixia",
        "https://github.com/BrixIA/Brixia-score-COVID-19.git",
        "770036d297b3c52a6789f134bd9d8c8953d33ec1",
        {"ratings/brixia.csv": "data/public-annotations.csv"},
    ),
    Source(
        "peers",
        "https://github.com/mlmed/covid-severity.git",
        "5571e45b49bdba69161268f8bfaea90d698f9f55",
        {
            "ratings/peer-bsnet.csv": "data/bsnet-singlemodel-cidc.csv",
            "ratings/peer-pxs.csv": "data/pxs-cidc.csv",
        },
    ),
    Source(
        "covidnet",
        "https://github.com/lindawangg/COVID-Net.git",
        "65999806546b55ab8adfc32b0cf8f70880c337dc",
        {"ratings/covidnet.csv": "annotations/severity_annotations.csv"},
    ),
    Source(
        "ralo",
        "https://github.com/mlmed/covid-severity.git",
        "5571e45b49bdba69161268f8bfaea90d698f9f55",
        {
            "ralo/peer-bsnet.csv": "data/bsnet-singlemodel.csv",
            "ralo/peer-pxs.csv": "data/pxs-stonybrook.csv",
            "ralo/peer-covidnet-s.csv": "data/covidnet-s.csv",
            "ralo/RALO-Dataset.zip": "RALO-Dataset.zip",
        },
    ),
    KaggleSource(
        "covid-qu-ex", "anasmohammedtahir/covidqu", "Infection Segmentation Data", "infection masks"
    ),
    Source(
        "published",
        "https://github.com/dougpsg/covid_mavidh_icufeatures_scoring.git",
        "76e622b64d4f492ce9d0340583fab64f751eddaa",
        {
            **{
                f"published/preprocessed/{image}.png": f"output/hanno_{group}_selected_preproc/{image}.png"
                for group, images in _PUBLISHED_IMAGES.items()
                for image in images
            },
            **{f"published/{table}": f"output/{table}" for table in _PUBLISHED_TABLES},
        },
    ),
)
