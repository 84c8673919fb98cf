"""The quality of a capture, and variant ids for captures of one URL in the same second."""

import dataclasses
import hashlib
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from itertools import groupby
from operator import attrgetter

from archiver.model.capture import Capture

#: The statuses that show that a page is gone. Other errors do not show whether it exists.
GONE_STATUSES = (404, 410)
#: The statuses with which firewalls send their challenges.
CHALLENGE_STATUSES = (202, 401, 403, 405, 429, 503)

_WITH_VARIANT = re.compile(r"(\d{14})-([0-9a-f]{8})", re.ASCII)


class CaptureQuality(IntEnum):
    """How well a capture shows its page, best first."""

    #: A success or a redirect.
    WHOLE = auto()
    #: A 206, or a truncated success.
    PARTIAL = auto()
    GONE = auto()
    ERROR = auto()
    #: A 202, which is usually a bot challenge.
    ACCEPTED = auto()


def grade(capture: Capture) -> CaptureQuality:
    """A capture's quality. `archiver.catalog.nearest` has the same rules in SQL."""
    status = capture.status or 200
    if status >= 400:
        return CaptureQuality.GONE if status in GONE_STATUSES else CaptureQuality.ERROR
    if status == 202:
        return CaptureQuality.ACCEPTED
    return (
        CaptureQuality.PARTIAL
        if status == 206 or (capture.truncated and status < 300)
        else CaptureQuality.WHOLE
    )


def shows_a_page(capture: Capture) -> bool:
    """False for a redirect loop, an empty response, or a request other than GET."""
    is_empty = capture.status == 304 or capture.is_waiting
    return capture.method == "GET" and not (is_empty or capture.is_self_redirect)


def variant_of(capture: Capture) -> str:
    """Eight hex digits that depend only on the response, so that a cited URL stays valid."""
    response = f"{capture.method} {capture.status} {capture.sha256} {capture.redirect}"
    return hashlib.sha256(response.encode(errors="replace")).hexdigest()[:8]


def split_variant(date: str) -> tuple[str, str]:
    """`20190305120000-1a2b3c4d` as its timestamp and variant. Any other date has no variant."""
    found = _WITH_VARIANT.fullmatch(date)
    return (found[1], found[2]) if found else (date, "")


def best(captures: Iterable[Capture]) -> Capture:
    """Of the captures of one second, the one that the timestamp alone selects."""
    return min(
        captures, key=lambda c: (c.method != "GET", not shows_a_page(c), grade(c), c.file, c.offset)
    )


def with_variant(capture: Capture) -> Capture:
    return dataclasses.replace(capture, variant=variant_of(capture))


def with_variants(captures: Iterable[Capture]) -> Iterator[Capture]:
    """Captures in the catalog's order, with `variant` set wherever the timestamp is not enough."""
    for _, group in groupby(captures, attrgetter("timestamp", "url")):
        same = list(group)
        if len(same) == 1 and same[0].method == "GET":
            yield same[0]
        else:
            # The timestamp alone never selects the response to a POST.
            default = variant_of(first) if (first := best(same)).method == "GET" else None
            yield from (c if variant_of(c) == default else with_variant(c) for c in same)
