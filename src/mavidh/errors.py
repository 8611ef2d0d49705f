"""Errors that users can act on. The command line prints them as one message, with no traceback."""


class MavidhError(Exception):
    """Something that the user gave is wrong; the message names the cause."""


class Refusal(MavidhError):
    """An image gets no score. The message never holds its pixels or anyone's identity."""
