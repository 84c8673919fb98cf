"""The headers of a replayed response. Archived headers are renamed, so browsers ignore them."""

import re

from archiver.http.head import ResponseHead
from archiver.urls import without_userinfo
from replay.wayback.reply import Headers
from replay.wayback.rewrite.html import PageRewriter
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

_SAME_ORIGIN_POLICY = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; "
    "base-uri 'self'"
)
#: For a rewritten page. It may not open windows, where no policy would apply.
_REWRITTEN_POLICY = (
    f"{_SAME_ORIGIN_POLICY}; sandbox allow-same-origin allow-scripts allow-forms allow-modals "
    "allow-downloads allow-top-navigation-by-user-activation"
)
#: For everything that is not rewritten, whose scripts and refreshes would reach the live web.
_NO_SCRIPT_POLICY = f"{_SAME_ORIGIN_POLICY}; sandbox allow-same-origin allow-downloads"
#: Browsers do not show a PDF in a sandbox.
_PDF_POLICY = _SAME_ORIGIN_POLICY
#: Stops what no content security policy does: preconnections, DNS prefetches and WebRTC.
_CONNECTIONS = ("Connection-Allowlist", "(response-origin);redirects=allow")

_KEPT = ("content-language", "content-disposition")
_NAME = re.compile(r"[A-Za-z0-9_.-]{1,100}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_FROM_START = re.compile(r"bytes 0-(\d{1,18})/(\d{1,18})", re.ASCII)
_MAX_VALUE = 1000
#: A reverse proxy refuses a head that overflows its buffer, which in nginx is 4 kB by default.
_MAX_ORIGINAL_BYTES = 2000


def status(head: ResponseHead) -> int:
    """A 206 that holds the whole file, as browsers get for a video, is replayed as a 200."""
    whole = head.status == 206 and _FROM_START.fullmatch(head.get("content-range") or "")
    if whole and int(whole[1]) + 1 == int(whole[2]):
        return 200
    return head.status if head.status and head.status >= 200 else 200


def replayed(
    head: ResponseHead,
    content_type: str | None = None,
    url_rewriter: ArchivalUrlRewriter | None = None,
) -> Headers:
    """The headers to send. `content_type` and `url_rewriter` are given for a rewritten body."""
    if content_type:
        policy = _REWRITTEN_POLICY if content_type.startswith("text/html") else _NO_SCRIPT_POLICY
    else:
        policy = _PDF_POLICY if head.mime == "application/pdf" else _NO_SCRIPT_POLICY
        content_type = _content_type(head)
    headers = [("Content-Security-Policy", policy), _CONNECTIONS]
    if content_type:
        headers.append(("Content-Type", content_type))
    for name in (*_KEPT, "content-range") if status(head) == 206 else _KEPT:
        if value := head.get(name):
            headers.append((name.title(), _clean(value)))
    if url_rewriter and (refresh := head.get("refresh")):
        headers.append(("Refresh", _clean(PageRewriter(url_rewriter, "").rewrite_refresh(refresh))))
    return headers + _original_headers(head)


def _content_type(head: ResponseHead) -> str | None:
    """The declared Content-Type, normalized if a browser could read another type from it."""
    declared = head.get_all("content-type")
    if len(declared) == 1 and "," not in declared[0] and declared[0].lower().startswith(head.mime):
        return _clean(declared[0])
    return head.mime + (f"; charset={head.charset}" if head.charset else "") if head.mime else None


def _original_headers(head: ResponseHead) -> Headers:
    shown, remaining = [], _MAX_ORIGINAL_BYTES
    for name, value in head.headers:
        size = len(name) + len(value) + 20
        if size <= remaining and len(value) <= _MAX_VALUE and _NAME.fullmatch(name):
            shown.append((f"X-Archive-Orig-{name}", _clean(without_userinfo(value))))
            remaining -= size
    return shown


def _clean(value: str) -> str:
    return _CONTROL.sub(" ", value[:_MAX_VALUE])
