"""The files in a request to /invocations. MLflow parses it, once it is known to fit in memory."""

import io
from typing import Any

import pandas as pd
from mlflow.models import Model
from mlflow.pyfunc import PyFuncModel, scoring_server
from starlette.exceptions import HTTPException

from mavidh.imaging.memory import DECODING
from mavidh.serving.model import MAX_IMAGES, Upload, decode_images
from mavidh.serving.server.limits import MAX_TABLE_VALUES
from mavidh.serving.signature import SIGNATURE

_USAGE = (
    'The request could not be scored. Send {"dataframe_records": [{"image": "BASE64 OF A FILE"}]}'
    " with Content-Type: application/json."
)
_COPIES = 7  # of the body, at most: one wide character makes Python's whole text four times as large
_METADATA = Model(signature=SIGNATURE)


class _Collector:
    """Stands in for the model, so that MLflow's copies of the body are gone before any picture is decoded."""

    def __init__(self) -> None:
        self.uploads: list[Upload] = []

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> list[Any]:
        self.uploads = decode_images(model_input["image"])
        return []


def read_table(body: bytes, *, content_type: str, max_bytes: int) -> list[Upload]:
    """Raises `HTTPException`, with none of MLflow's messages, which quote the request."""
    collector, kind = _Collector(), content_type.partition(";")[0].strip()
    is_packed = kind == scoring_server.CONTENT_TYPE_PARQUET
    with DECODING.take(_COPIES * (max_bytes if is_packed else len(body))):
        try:
            _check_size(body, kind, max_bytes)
            model = PyFuncModel(_METADATA, collector)
            status = scoring_server.invocations(body, content_type, model, SIGNATURE.inputs).status
        except HTTPException, MemoryError:
            raise
        except Exception:  # besides MLflow's own, RecursionError and whatever pandas raises
            status = 400
    if status != 200:
        raise HTTPException(status, _USAGE)
    return collector.uploads


def _check_size(body: bytes, kind: str, max_bytes: int) -> None:
    """A value of three bytes takes a hundred once it is parsed, and a record's refusal more still."""
    match kind:
        case scoring_server.CONTENT_TYPE_JSON:
            _check_count(_occurrences(body, b",[{"))  # base64 has none of these
        case scoring_server.CONTENT_TYPE_CSV:
            _check_count(_occurrences(body, b","))
            if _occurrences(body, b"\n\r") > MAX_TABLE_VALUES:  # base64 may come in lines
                _check_count(len(pd.read_csv(io.BytesIO(body), nrows=MAX_TABLE_VALUES + 1)))
        case scoring_server.CONTENT_TYPE_PARQUET:
            _check_parquet(body, max_bytes)


def _occurrences(body: bytes, characters: bytes) -> int:
    """Counted no further than just over the limit. `bytes.count` takes a millisecond a megabyte."""
    count = 0
    for character in characters:
        place = -1
        while count <= MAX_TABLE_VALUES and (place := body.find(character, place + 1)) >= 0:
            count += 1
    return count


def _check_parquet(body: bytes, max_bytes: int) -> None:
    from pyarrow.parquet import ParquetFile  # the base install lacks it, and so takes no Parquet

    too_large = HTTPException(413, f"The table unpacks to more than the limit of {max_bytes / 1e6:g} MB.")
    table = ParquetFile(io.BytesIO(body))
    groups = [table.metadata.row_group(index) for index in range(table.num_row_groups)]
    _check_count(
        sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    )
    if sum(group.total_byte_size for group in groups) > max_bytes:
        raise too_large
    size = 0
    for row in table.iter_batches(1):  # the file holds a repeated value only once
        if (size := size + row.nbytes) > max_bytes:
            raise too_large


def _check_count(values: int) -> None:
    if values > MAX_TABLE_VALUES:
        raise HTTPException(
            400,
            f"The request has over {MAX_TABLE_VALUES:,} values. Send up to {MAX_IMAGES} images at a time.",
        )
