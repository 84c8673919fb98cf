"""What another archive answered, or why it did not."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar

import ada_url

from archiver.access.other_archives import RemoteCapture
from archiver.urls import without_userinfo

_MAX_LINK = 8000
_Capture = TypeVar("_Capture", bound=RemoteCapture)


class AnswerProblem(StrEnum):
    """Why an archive's answer is missing or incomplete."""

    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    #: An HTTP status other than success.
    ERROR = "error"
    #: To another origin, or too many times.
    REDIRECT = "redirect"
    INVALID = "invalid"
    TOO_LONG = "too-long"
    #: Only the beginning of its TimeMap was read.
    PARTIAL = "partial"
    #: It was not asked, because too many of our own threads are waiting for other archives.
    BUSY = "busy"


@dataclass(frozen=True, slots=True)
class RawAnswer:
    """An HTTP response of another archive, or as much of it as may be read."""

    problem: AnswerProblem | None = None
    status: int = 0
    body: bytes = b""
    #: After any redirects. Relative links start from it.
    address: str = ""


@dataclass(frozen=True, slots=True)
class ArchiveAnswer(Generic[_Capture]):
    """One archive's captures that the visitor may see."""

    archive: str
    captures: list[_Capture]
    problem: AnswerProblem | None = None


def web_link(text: object, base: str | None = None) -> str | None:
    """The link as a browser would read it, or None unless it is http or https."""
    if not (isinstance(text, str) and text.strip() and len(text) <= _MAX_LINK):
        return None
    try:
        link = ada_url.join_url(base, text) if base else ada_url.normalize_url(text)
    except ValueError:
        return None
    return without_userinfo(link) if link.startswith(("http://", "https://")) else None
