"""Which capture answers an address, and where an archived redirect should lead."""

from contextlib import suppress

from archiver.access.view import LookupPurpose
from archiver.catalog.lookup import CaptureKind
from archiver.errors import Blocked, NotArchived, UsageError
from archiver.model.capture import Capture
from archiver.model.versions import CaptureQuality, grade
from archiver.urls import typed_url
from archiver.view import View
from replay.wayback.address import IDENTITY, ReplayUrl

_MAX_HOPS = 20
_MOVED = (301, 302, 303, 307, 308)


def choose(
    view: View,
    address: ReplayUrl,
    method: str = "GET",
    purpose: LookupPurpose = LookupPurpose.DIRECT,
) -> Capture:
    """Raises `NotArchived` or `Blocked`."""
    if method == "POST":
        with suppress(NotArchived):
            return view.nearest(address.url, address.timestamp, CaptureKind.FORM_REPLY)
    capture = view.nearest(address.url, address.at, purpose=purpose)
    if address.mode == IDENTITY:
        if len(address.timestamp) == 14 and not _is_named(capture, address):
            return view.exactly(address.url, address.at) or capture
    elif capture.is_waiting or capture.status == 304:
        raise NotArchived(
            f"The content of {capture.url} is not archived: the archive only records that it "
            "had not changed since an earlier visit."
        )
    elif capture.status in _MOVED and not leads_on(capture):
        raise NotArchived(f"{capture.url} was a redirect to something that is no web address.")
    return capture


def linked_date(view: View, address: ReplayUrl) -> str:
    """The date for the address of a link, which must not name a poor capture by chance."""
    with suppress(NotArchived, Blocked, UsageError):
        # A relative link keeps its page's variant, which then names nothing.
        if address.variant and view.exactly(address.url, address.at):
            return address.at
        named = view.nearest(address.url, address.timestamp)
        if named.timestamp == address.timestamp and grade(named) is not CaptureQuality.WHOLE:
            return view.nearest(
                address.url, address.timestamp, purpose=LookupPurpose.LINK
            ).timestamp
    return address.timestamp


def leads_on(capture: Capture) -> bool:
    return (capture.redirect or "").startswith(("http://", "https://"))


def destination(view: View, address: ReplayUrl, redirect: Capture) -> tuple[str, str]:
    """The URL and date to send a visitor on to.

    Redirects that were captured at different moments, or that set a cookie, can form a loop. The
    way out is the nearest real page at any of the loop's URLs.
    """
    assert redirect.redirect
    onward = redirect.redirect, address.timestamp or redirect.timestamp
    loop = _loop_from(view, redirect, onward[1], address.mode)
    for capture in loop:
        with suppress(NotArchived):
            page = view.nearest(capture.url, onward[1], CaptureKind.NO_REDIRECT)
            return page.url, page.timestamp
    is_asked_for = address.mode == IDENTITY and _is_named(redirect, address)
    if loop and not (is_asked_for and redirect.redirect != redirect.url):
        raise NotArchived(f"{redirect.redirect} is not archived: only a redirect to it is.")
    return onward[0], linked_date(view, ReplayUrl(*onward))


def _loop_from(view: View, capture: Capture, timestamp: str, mode: str) -> list[Capture]:
    """The redirects on the way, if following them never ends."""
    way: list[Capture] = []
    while capture.redirect and len(way) < _MAX_HOPS:
        if capture in way:
            return way[::-1]
        way.append(capture)
        try:
            capture = choose(
                view, ReplayUrl(capture.redirect, timestamp, mode), purpose=LookupPurpose.LINK
            )
        except (NotArchived, Blocked, UsageError):
            break
    return []


def _is_named(capture: Capture, address: ReplayUrl) -> bool:
    if capture.timestamp != address.timestamp:
        return False
    return capture.url == address.url or capture.url == typed_url(address.url)
