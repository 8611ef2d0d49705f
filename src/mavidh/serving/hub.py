"""Exported models on the Hugging Face Hub: `hf://OWNER/NAME[@REVISION][/FILE.zip]`."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mavidh.errors import MavidhError
from mavidh.serving.archive import check_size

SCHEME = "hf://"
DEFAULT_FILE = "model.zip"
_URI = re.compile(
    rf"{SCHEME}(?P<repository>[\w.-]+/[\w.-]+)(@(?P<revision>[\w.-]+))?(/(?P<file>(\w[\w.-]*/)*\w[\w.-]*\.zip))?/?",
    re.ASCII,
)


class Download(NamedTuple):
    file: Path  # in the Hub's own cache
    pinned: str  # the URI with its commit, which will name the same file later


def download(uri: str) -> Download:
    """The Hub's client reads `HF_TOKEN`, `HF_ENDPOINT` and `HF_HUB_OFFLINE`, and fetches each file once."""
    if not (parts := _URI.fullmatch(uri)):
        raise MavidhError(f"{uri} is not {SCHEME}OWNER/NAME, which @REVISION and /FILE.zip may follow.")
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

    repository, revision, name = parts["repository"], parts["revision"], parts["file"] or DEFAULT_FILE
    size = None
    with suppress(Exception):  # the download falls back on the cache, or says what is wrong
        size = get_hf_file_metadata(hf_hub_url(repository, name, revision=revision)).size
    check_size(size or 0, uri)
    try:
        file = Path(hf_hub_download(repository, name, revision=revision))
    except errors.RepositoryNotFoundError as error:
        raise MavidhError(
            f"Cannot load {uri}: the Hub has no {repository}, or it needs a token in HF_TOKEN."
        ) from error
    except errors.RevisionNotFoundError as error:
        raise MavidhError(f"Cannot load {uri}: {repository} has no revision {revision}.") from error
    except errors.RemoteEntryNotFoundError as error:
        raise MavidhError(f"Cannot load {uri}: it has no {name}, which `mavidh export` writes.") from error
    except Exception as error:  # the client lets the errors of its HTTP library through
        raise MavidhError(f"Cannot load {uri}: {' '.join(str(error).split())}") from error
    commit = file.parents[name.count("/")].name  # the cache's layout is snapshots/COMMIT/FILE
    return Download(file, f"{SCHEME}{repository}@{commit}/{name}")
