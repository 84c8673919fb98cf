"""Selecting the capture for a replay URL, and the target of an archived redirect."""

from contextlib import suppress

from archiver.access.view import LookupPurpose
from archiver.catalog.lookup import CaptureKind
from archiver.errors import Blocked, NotArchived, UsageError
from archiver.model.capture import Capture
from archiver.model.versions import CaptureQuality, grade
from archiver.urls import typed_url
from archiver.view import View
from replay.wayback import fuzzy
from replay.wayback.replay_url import FRAME_MODES, IDENTITY_MODE, ReplayUrl

_MAX_HOPS = 20
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)


def select_capture(
    view: View,
    address: ReplayUrl,
    purpose: LookupPurpose = LookupPurpose.DIRECT,
) -> Capture:
    """The capture to replay for a GET. Raises `NotArchived` or `Blocked`."""
    try:
        capture = view.nearest(address.url, address.at, purpose=purpose)
    except NotArchived:
        if exact := _listed_capture(view, address):
            return exact
        is_embed = purpose is LookupPurpose.EMBED or address.mode in FRAME_MODES
        if address.mode != IDENTITY_MODE and (
            similar := fuzzy.similar_capture(
                view, address.url, address.timestamp, is_embed=is_embed
            )
        ):
            return similar
        raise
    if address.mode == IDENTITY_MODE:
        if not _is_exact_match(capture, address):
            return _listed_capture(view, address) or capture
    elif capture.is_waiting or capture.status == 304:
        raise NotArchived(
            f"The content of {capture.url} is not archived: the archive only records that it "
            "had not changed since an earlier visit."
        )
    elif capture.status in _REDIRECT_STATUSES and not is_redirect(capture):
        raise NotArchived(f"{capture.url} was a redirect to something that is no web address.")
    return capture


def _listed_capture(view: View, address: ReplayUrl) -> Capture | None:
    """The capture of any method that a program names by the URL and timestamp of its CDX line."""
    is_exact = address.mode == IDENTITY_MODE and len(address.timestamp) == 14
    return view.exactly(address.url, address.at) if is_exact else None


def select_response(
    view: View, address: ReplayUrl, body: fuzzy.RequestBody, *, is_navigation: bool
) -> Capture:
    """The capture to replay for a POST or the like. Raises `NotArchived` or `Blocked`."""
    if capture := fuzzy.response_to(view, address.url, address.timestamp, body):
        return capture
    # A form that was never sent leads to the page at its address, whose banner says what it is.
    if body.method == "POST" and (is_navigation or not body.data):
        return select_capture(view, address, LookupPurpose.LINK)
    raise NotArchived(f"The answer of {address.url} to this {body.method} is not archived.")


def link_timestamp(view: View, address: ReplayUrl) -> str:
    """The timestamp for a link's replay URL, which must not match a poor capture by chance."""
    with suppress(NotArchived, Blocked, UsageError):
        # A relative link inherits its page's variant, which then matches no capture.
        if address.variant and view.exactly(address.url, address.at):
            return address.at
        nearest = view.nearest(address.url, address.timestamp)
        if nearest.timestamp == address.timestamp and grade(nearest) is not CaptureQuality.WHOLE:
            return view.nearest(
                address.url, address.timestamp, purpose=LookupPurpose.LINK
            ).timestamp
    return address.timestamp


def is_redirect(capture: Capture) -> bool:
    return (capture.redirect or "").startswith(("http://", "https://"))


def redirect_target(view: View, address: ReplayUrl, redirect: Capture) -> tuple[str, str]:
    """The URL and timestamp to redirect a visitor to.

    Redirects that were captured at different times, or that set a cookie, can form a loop. The
    target is then the nearest capture that is not a redirect, at any of the loop's URLs.
    """
    assert redirect.redirect
    target = redirect.redirect, address.timestamp or redirect.timestamp
    loop = _redirect_loop(view, redirect, target[1], address.mode)
    for capture in loop:
        with suppress(NotArchived):
            page = view.nearest(capture.url, target[1], CaptureKind.NO_REDIRECT)
            return page.url, page.timestamp
    is_requested = address.mode == IDENTITY_MODE and _is_exact_match(redirect, address)
    if loop and not (is_requested and redirect.redirect != redirect.url):
        raise NotArchived(f"{redirect.redirect} is not archived: only a redirect to it is.")
    return target[0], link_timestamp(view, ReplayUrl(*target))


def _redirect_loop(view: View, capture: Capture, timestamp: str, mode: str) -> list[Capture]:
    """The chain of redirects from a capture, last first, if it loops. Otherwise empty."""
    chain: list[Capture] = []
    while capture.redirect and len(chain) < _MAX_HOPS:
        if capture in chain:
            return chain[::-1]
        chain.append(capture)
        try:
            capture = select_capture(
                view, ReplayUrl(capture.redirect, timestamp, mode), purpose=LookupPurpose.LINK
            )
        except (NotArchived, Blocked, UsageError):
            break
    return []


def _is_exact_match(capture: Capture, address: ReplayUrl) -> bool:
    if capture.timestamp != address.timestamp:
        return False
    return capture.url == address.url or capture.url == typed_url(address.url)


def corrected_base(address: ReplayUrl, capture: Capture) -> tuple[str, str] | None:
    """The URL and timestamp to redirect to, if relative links would resolve wrongly here.

    A SURT key is the same for /a and /a/, and for a bare host and its home page. A browser
    resolves links differently against each.
    """
    if address.mode == IDENTITY_MODE or (address.url == capture.url and address.url.count("/") > 2):
        return None
    requested, captured = typed_url(address.url), typed_url(capture.url)
    if _is_folder(requested) != _is_folder(captured):
        return captured, capture.at
    if address.mode and _is_folder(requested) and not _is_folder(address.url):
        return requested, address.at
    return None


def _is_folder(url: str) -> bool:
    return url.partition("?")[0].endswith("/")
