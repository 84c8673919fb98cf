"""Which bodies are rewritten for replay, and by what."""

import codecs
import re
from dataclasses import dataclass
from enum import Enum
from html import escape

from archiver.extract import charset
from archiver.http.head import ResponseHead
from archiver.model.capture import Capture
from archiver.urls import typed_url
from replay.common.urls import header_safe
from replay.wayback import assets
from replay.wayback.address import IDENTITY, MAIN, ReplayUrl
from replay.wayback.rewrite.css import StyleRewriter
from replay.wayback.rewrite.html import PageRewriter
from replay.wayback.rewrite.scripts import ScriptRewriter, for_worker
from replay.wayback.rewrite.urls import ArchivalUrlRewriter

_XHTML = "application/xhtml+xml"
_STARTS_AS_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?!\?xml|svg)[a-z!]", re.I)
_STARTS_WITH_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|head|body)", re.I)
_PICTURES = (b"GIF8", b"\x89PNG", b"\xff\xd8\xff", b"RIFF", b"\0\0\1\0")
_UNTYPED = ("", "unk", "unknown/unknown", "application/unknown", "*/*")
#: Types under which old servers sent style sheets and scripts too.
_VAGUE = (*_UNTYPED, "text/html", "text/plain", "application/octet-stream")


class RewriteType(Enum):
    HTML = "text/html"
    CSS = "text/css"
    SCRIPT = "text/javascript"


@dataclass(frozen=True, slots=True)
class RewriteContext:
    """All but the capture on which a rewritten body depends."""

    address: ReplayUrl
    #: The path of replay's public address; usually empty.
    folder: str
    #: A script asked for it, and will read it as data.
    is_fetched: bool
    #: The origin of the page with the banner.
    portal: str = ""

    @property
    def pointer(self) -> ArchivalUrlRewriter:
        address = self.address
        return ArchivalUrlRewriter(
            f"{self.folder}/web/", address.timestamp, header_safe(typed_url(address.url))
        )


def language_of(
    mime: str, occasion: RewriteContext, start: bytes | None = None
) -> RewriteType | None:
    """What a body must be rewritten as. Without its `start`, what it could turn out to be."""
    mode = occasion.address.mode
    if mode in (IDENTITY, "wkrf_"):
        return None
    if mime == "text/css":
        return RewriteType.CSS
    if occasion.is_fetched:
        return None
    if "javascript" in mime or "ecmascript" in mime:
        return RewriteType.SCRIPT
    if mode in ("cs_", "js_") and mime in _VAGUE and not _STARTS_WITH_TAG.match(start or b""):
        return RewriteType.CSS if mode == "cs_" else RewriteType.SCRIPT
    if mime in _UNTYPED:
        return RewriteType.HTML if start is None or _STARTS_AS_MARKUP.match(start) else None
    # A picture that is labelled as a page still shows in a browser, unless it is written into.
    is_page = mime in ("text/html", _XHTML) and not (start or b"").startswith(_PICTURES)
    return RewriteType.HTML if is_page else None


def rewrite(
    body: bytes,
    language: RewriteType,
    head: ResponseHead,
    capture: Capture,
    occasion: RewriteContext,
) -> tuple[bytes, str]:
    """The body with its links in the archive, and its Content-Type."""
    label = charset.declared(body, head.charset, html=language is RewriteType.HTML)
    if label in ("utf-16le", "utf-16be", "iso-2022-jp"):
        body, label = charset.to_utf8(body, label), charset.UTF8
    elif label is None and language is RewriteType.HTML:
        label = charset.real(body, None)
    # Every other charset writes markup in ASCII, so its other bytes can pass through unread.
    mark = codecs.BOM_UTF8 if body.startswith(codecs.BOM_UTF8) else b""
    text = body[len(mark) :].decode("ascii", "surrogateescape")
    pointer, mode = occasion.pointer, occasion.address.mode
    if language is RewriteType.HTML:
        insert = _insert(capture, occasion)
        text = PageRewriter(pointer, insert, is_xhtml=head.mime == _XHTML).rewrite_page(text)
    elif language is RewriteType.CSS:
        text = StyleRewriter(pointer).rewrite_complete(text)
    elif mode == "wkr_":
        prefix = f"{occasion.folder}/web/{occasion.address.timestamp}"
        text = for_worker(text, capture.url, prefix, occasion.folder + assets.FOLDER)
    else:
        text = ScriptRewriter(pointer).rewrite_complete(text)
    content_type = f"{language.value}; charset={label}" if label else language.value
    return mark + text.encode("ascii", "surrogateescape"), content_type


def _insert(capture: Capture, occasion: RewriteContext) -> str:
    folder, address = occasion.folder, occasion.address
    facts = {
        "url": header_safe(capture.url),
        "timestamp": capture.timestamp,
        "requested": address.timestamp,
        "prefix": f"{folder}/web/",
        "portal": occasion.portal,
    }
    data = " ".join(f'data-{name}="{escape(value)}"' for name, value in facts.items())
    # With no script to follow the frame, each link must bring a new banner with it.
    links = '<noscript><base target="_top"></noscript>' if address.mode == MAIN else ""
    return (
        f'<script src="{folder}{assets.path("wombat.js")}"></script>'
        f'<script src="{folder}{assets.path("page.js")}" {data}></script>{links}'
    )
