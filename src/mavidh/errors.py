"""Errors that users can act on. The command line prints them as one message, with no traceback."""

import re

# The first form lets a password hold a `/` or an `@` that should have been escaped.
_LOGIN = re.compile(r"""(?<=://)(?:[^\s/:"]*:(?!\d+/)[^\s"]*|[^\s/"]+)(?=@)""")
_SECRET_PARAMETER = re.compile(r"""(?i)([?&][\w-]*(?:password|token|secret|signature|sig|key)=)[^\s&"']+""")


class MavidhError(Exception):
    """Something that the user gave is wrong; the message names the cause."""

    def __str__(self) -> str:
        return redact(super().__str__())


class Refusal(MavidhError):
    """An image gets no score. The message never holds its pixels or anyone's identity."""


def redact(text: str) -> str:
    """With `***` for the credentials inside its URIs."""
    return _SECRET_PARAMETER.sub(r"\1***", _LOGIN.sub("***", text))
