"""The headers of a replayed response. An archived one never gets to instruct the browser."""

import re

from archiver.http.head import ResponseHead
from archiver.urls import without_userinfo
from replay.wayback.reply import Headers
from replay.wayback.rewrite.html import PageRewriter
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

_OWN_ORIGIN = (
    "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'; "
    "base-uri 'self'"
)
#: For a rewritten page. It may not open windows, where no policy would hold.
SCRIPTED = (
    f"{_OWN_ORIGIN}; sandbox allow-same-origin allow-scripts allow-forms allow-modals "
    "allow-downloads allow-top-navigation-by-user-activation"
)
#: For all that is not rewritten, whose scripts and refreshes would lead to the live web.
INERT = f"{_OWN_ORIGIN}; sandbox allow-same-origin allow-downloads"
#: Browsers do not show a PDF in a sandbox.
UNBOXED = _OWN_ORIGIN

_KEPT = ("content-language", "content-disposition")
_NAME = re.compile(r"[A-Za-z0-9_.-]{1,100}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_MAX_VALUE = 1000
#: A reverse proxy refuses a head that overflows its buffer, which in nginx is 4 kB by default.
_MAX_SHOWN = 2000


def replayed(
    head: ResponseHead, content_type: str | None = None, pointer: ArchivalUrlRewriter | None = None
) -> Headers:
    """`content_type` and `pointer` are given for a rewritten body."""
    if content_type:
        policy = SCRIPTED if content_type.startswith("text/html") else INERT
    else:
        policy = UNBOXED if head.mime == "application/pdf" else INERT
        content_type = _content_type(head)
    headers = [("Content-Security-Policy", policy)]
    if content_type:
        headers.append(("Content-Type", content_type))
    for name in (*_KEPT, "content-range") if head.status == 206 else _KEPT:
        if value := head.get(name):
            headers.append((name.title(), _clean(value)))
    if pointer and (refresh := head.get("refresh")):
        headers.append(("Refresh", _clean(PageRewriter(pointer, "").rewrite_refresh(refresh))))
    return headers + _originals(head)


def _content_type(head: ResponseHead) -> str | None:
    """As declared, unless it is so written that a browser could take another type from it."""
    declared = head.get_all("content-type")
    if len(declared) == 1 and "," not in declared[0] and declared[0].lower().startswith(head.mime):
        return _clean(declared[0])
    return head.mime + (f"; charset={head.charset}" if head.charset else "") if head.mime else None


def _originals(head: ResponseHead) -> Headers:
    shown, room = [], _MAX_SHOWN
    for name, value in head.headers:
        cost = len(name) + len(value) + 20
        if cost <= room and len(value) <= _MAX_VALUE and _NAME.fullmatch(name):
            shown.append((f"X-Archive-Orig-{name}", _clean(without_userinfo(value))))
            room -= cost
    return shown


def _clean(value: str) -> str:
    return _CONTROL.sub(" ", value[:_MAX_VALUE])
