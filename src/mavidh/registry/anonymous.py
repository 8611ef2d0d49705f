"""Scored tables, cards and settings with nothing that names a patient, shows one, or lies on this machine."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from bs4 import BeautifulSoup, Tag

from mavidh.data.columns import Columns
from mavidh.evaluation.analyses.groups import NEAR
from mavidh.tasks.scale import Scale, known_scales
from mavidh.tracking.local_paths import map_text

HIDDEN = "(local path)"
_DAYS = ["icu_admission", "icu_release"]
# What the gate and `mavidh compare` read, beside ratings. A column that is added later stays behind.
_NEEDED = {"digest", "score", "label", "went_icu", "projection", "learnt", "fold_0", *_DAYS}
_SINGLE_PATIENTS = "figure, .films, .timeline"
_TABLE_NOTE = re.compile(": not read: ")  # it may quote a cell
_PATH_KEY = re.compile(r"(\w+_)?(csv|dir|file|folder|images|masks|opacities|path|patients|weights)")
_FULL_PATH = re.compile(r"""(?<![^\s=,(\['"])(~|\.\.?|[A-Za-z]:|file://|\\)?[/\\][\w.~][^\s,)\]'"]*""")


def patient_numbers(prefix: str, *tables: pd.DataFrame) -> dict[str, str]:
    """They sort as the patients' ids do, so that a bootstrap draws the same patients."""
    patients = sorted({patient for table in tables for patient in table["patient"]})
    return {patient: f"{prefix}-{number:07}" for number, patient in enumerate(patients, 1)}


def anonymous_table(films: pd.DataFrame, numbers: Mapping[str, str], scales: Iterable[Scale]) -> pd.DataFrame:
    """It gives the same figures. `numbers` take the place of the patients' ids."""
    columns = Columns.of(films)
    ratings = (rating for scale in known_scales(scales) for rating in scale.ranges)
    needed = {*_NEEDED, *ratings, *columns.predictions.values(), *columns.subsets.values()}
    needed |= {repeat for column in needed for repeat in columns.repeats.get(column, [])}
    table = films[[column for column in films if column in needed]]
    # Further from an event than this, the number of days changes no film's stage.
    days = {column: table[column].clip(-NEAR, NEAR) for column in _DAYS if column in table}
    names = [f"film-{number}" for number in range(1, len(films) + 1)]
    return table.assign(**days, name=names, patient=films["patient"].map(numbers))


def anonymous_card(page: bytes, paths: Sequence[str]) -> str:
    """Without single patients, or notes on a table. Its plots are PNG, and any other picture goes too."""
    card = BeautifulSoup(page, "html.parser")
    for shown in card.select(_SINGLE_PATIENTS):
        if not shown.decomposed:
            for element in _section_of(shown):
                element.decompose()
    for note in card.find_all("p", string=_TABLE_NOTE):
        note.decompose()
    for picture in card.select('img:not([src^="data:image/png"])'):
        picture.decompose()
    for text in card.find_all(string=True):
        if (cleaned := without_paths(str(text), paths)) != text:
            text.replace_with(cleaned)
    return str(card)


def local_paths(settings: Any, key: str = "") -> list[str]:
    """The paths among nested settings, longest first. In a card's text, a space would hide where one ends."""
    if isinstance(settings, Mapping):
        found = [path for name, value in settings.items() for path in local_paths(value, str(name))]
    elif isinstance(settings, list):
        found = [path for value in settings for path in local_paths(value, key)]
    elif isinstance(settings, str) and re.search(r"\w.*[/\\]|[/\\].*\w", settings):
        found = [settings] if _FULL_PATH.match(settings) or _PATH_KEY.fullmatch(key) else []
    else:
        found = []
    return sorted(found, key=len, reverse=True)


def without_paths(node: Any, paths: Sequence[str]) -> Any:
    """Text or nested settings, with `paths` and any other full path hidden."""

    def hide(text: str) -> str:
        for path in paths:
            text = re.sub(rf"{re.escape(path)}([/\\]\S*)?", HIDDEN, text)
        return _FULL_PATH.sub(HIDDEN, text)

    return map_text(node, hide)


def _section_of(element: Tag) -> list[Tag]:
    """From the heading above the element to the next such heading."""
    if (heading := element.find_previous("h2")) is None:
        return [element]

    def below() -> Iterator[Tag]:
        for sibling in heading.find_next_siblings():
            if sibling.name == "h2":
                return
            yield sibling

    return [element, heading, *below()]
