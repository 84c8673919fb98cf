"""What a request's headers show of its origin: a navigation, a link or an embed."""

from wsgiref.types import WSGIEnvironment

from archiver.access.view import LookupPurpose
from replay.common.context import KEY
from replay.wayback.replay_url import EMBED_MODES, IDENTITY_MODE, MAIN_MODE, PREFIX, ReplayUrl


def is_navigation(environ: WSGIEnvironment) -> bool:
    """Whether a browser will display the reply. Over plain HTTP it sends only the second header."""
    is_marked = environ.get("HTTP_SEC_FETCH_MODE") == "navigate"
    return is_marked or "HTTP_UPGRADE_INSECURE_REQUESTS" in environ


def lookup_purpose(environ: WSGIEnvironment, address: ReplayUrl) -> LookupPurpose:
    """A relative link keeps its page's mode, so the mode alone does not identify an embed."""
    if address.mode in EMBED_MODES:
        return LookupPurpose.EMBED
    if environ.get("HTTP_SEC_FETCH_SITE") == "same-origin" or referring_page(environ):
        return LookupPurpose.LINK if is_navigation(environ) else LookupPurpose.EMBED
    return (
        LookupPurpose.DIRECT
        if address.mode in ("", MAIN_MODE, IDENTITY_MODE)
        else LookupPurpose.LINK
    )


def referring_page(environ: WSGIEnvironment) -> ReplayUrl | None:
    """The archived page, style sheet or script in the request's Referer."""
    referrer, prefix = environ.get("HTTP_REFERER", ""), environ[KEY].links.replay_base + PREFIX
    address = (
        ReplayUrl.parse(referrer.removeprefix(prefix)) if referrer.startswith(prefix) else None
    )
    return address if address and address.mode else None


def has_left_its_frame(environ: WSGIEnvironment) -> bool:
    """Whether a link in an archived page was opened as a whole window, which needs a banner."""
    fetched = environ.get("HTTP_SEC_FETCH_DEST"), environ.get("HTTP_SEC_FETCH_SITE")
    return fetched == ("document", "same-origin")
