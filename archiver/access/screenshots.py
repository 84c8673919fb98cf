"""The two screenshots of a site's worst page in QA, for the operator alone."""

from contextlib import suppress
from dataclasses import dataclass

from archiver.access.view import CaptureView
from archiver.errors import Damaged, Missing
from archiver.model.qa import SiteCheck
from archiver.storage.qa import QaResults

_IMAGE_TYPES = ("image/jpeg", "image/png")


@dataclass(frozen=True, slots=True)
class Screenshot:
    """An image and its media type."""

    data: bytes
    mime: str


def at_capture(view: CaptureView, check: SiteCheck) -> Screenshot | None:
    page = check.worst_page
    capture = view.exactly(page.url, page.timestamp)
    if capture and (record := view.screenshot(capture)) and record.mime in _IMAGE_TYPES:
        with suppress(Damaged, Missing), view.open(record) as response:
            return Screenshot(b"".join(response.body()), record.mime)
    return None


def in_replay(results: QaResults, check: SiteCheck) -> Screenshot | None:
    data = results.screenshot(check.site)
    return Screenshot(data, "image/jpeg") if data else None
