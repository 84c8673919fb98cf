"""Which capture answers an address, and where an archived redirect should lead."""

import re
from contextlib import suppress

from archiver.capture import Capture
from archiver.catalog.lookup import Kind
from archiver.errors import Blocked, NotArchived, UsageError
from archiver.urls import typed_url
from archiver.view import View
from replay.wayback.address import IDENTITY, Address

_MAX_HOPS = 20
_MOVED = (301, 302, 303, 307, 308)
#: Parameters that scripts and links add to defeat caches or to track readers.
_NOISE = re.compile(r"(?:_|cb|nocache|uncache|cachebust\w*|utm_\w+|fbclid|gclid)=.*|\d{10,}", re.I)


def choose(view: View, address: Address, method: str = "GET") -> Capture:
    """Raises `NotArchived` or `Blocked`."""
    if method == "POST":
        with suppress(NotArchived):
            return view.nearest(address.url, address.timestamp, Kind.FORM_REPLY)
    try:
        capture = view.nearest(address.url, address.timestamp)
    except NotArchived:
        path, _, query = address.url.partition("?")
        kept = "&".join(pair for pair in query.split("&") if not _NOISE.fullmatch(pair))
        if kept == query:
            raise
        capture = view.nearest(f"{path}?{kept}" if kept else path, address.timestamp)
    if address.mode == IDENTITY:
        if len(address.timestamp) == 14 and not _is_named(capture, address):
            return view.exactly(address.url, address.timestamp) or capture
    elif capture.is_waiting or capture.status == 304:
        raise NotArchived(
            f"The content of {capture.url} is not archived: the archive only records that it "
            "had not changed since an earlier visit."
        )
    elif capture.status in _MOVED and not leads_on(capture):
        raise NotArchived(f"{capture.url} was a redirect to something that is no web address.")
    return capture


def leads_on(capture: Capture) -> bool:
    return (capture.redirect or "").startswith(("http://", "https://"))


def destination(view: View, address: Address, redirect: Capture) -> tuple[str, str]:
    """The URL and date to send a visitor on to.

    Redirects that were captured at different moments, or that set a cookie, can form a loop. The
    way out is the nearest real page at any of the loop's URLs.
    """
    assert redirect.redirect
    onward = redirect.redirect, address.timestamp or redirect.timestamp
    loop = _loop_from(view, redirect, onward[1], address.mode)
    for capture in loop:
        with suppress(NotArchived):
            page = view.nearest(capture.url, onward[1], Kind.NO_REDIRECT)
            return page.url, page.timestamp
    is_asked_for = address.mode == IDENTITY and _is_named(redirect, address)
    if loop and not (is_asked_for and redirect.redirect != redirect.url):
        raise NotArchived(f"{redirect.redirect} is not archived: only a redirect to it is.")
    return onward


def _loop_from(view: View, capture: Capture, timestamp: str, mode: str) -> list[Capture]:
    """The redirects on the way, if following them never ends."""
    way: list[Capture] = []
    while capture.redirect and len(way) < _MAX_HOPS:
        if capture in way:
            return way[::-1]
        way.append(capture)
        try:
            capture = choose(view, Address(capture.redirect, timestamp, mode))
        except (NotArchived, Blocked, UsageError):
            break
    return []


def _is_named(capture: Capture, address: Address) -> bool:
    if capture.timestamp != address.timestamp:
        return False
    return capture.url == address.url or capture.url == typed_url(address.url)
