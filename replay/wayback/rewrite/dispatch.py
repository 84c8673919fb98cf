"""Choosing and running the rewriter for a body."""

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
from replay.wayback.replay_url import IDENTITY_MODE, MAIN_MODE, MODULE_MODE, ReplayUrl
from replay.wayback.rewrite.css import StyleRewriter
from replay.wayback.rewrite.html import PageRewriter
from replay.wayback.rewrite.scripts import ScriptRewriter, for_worker, is_module, module_entry
from replay.wayback.rewrite.urls import ArchivalUrlRewriter
from replay.wayback.rewrite.xml import may_have_links, rewrite_xml

_XHTML = "application/xhtml+xml"
_STARTS_AS_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?!\?xml|svg)[a-z!]", re.I)
_STARTS_WITH_TAG = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|head|body)", re.I)
_IMAGE_SIGNATURES = (b"GIF8", b"\x89PNG", b"\xff\xd8\xff", b"RIFF", b"\0\0\1\0")
_UNTYPED = ("", "unk", "unknown/unknown", "application/unknown", "*/*")
#: Types under which old servers sent style sheets and scripts too.
_GENERIC_TYPES = (*_UNTYPED, "text/html", "text/plain", "application/octet-stream")


class RewriteType(Enum):
    """The kinds of content that are rewritten, by the media type that they are sent with."""

    HTML = "text/html"
    CSS = "text/css"
    SCRIPT = "text/javascript"
    #: It keeps the type that it was archived with.
    XML = "application/xml"


@dataclass(frozen=True, slots=True)
class RewriteContext:
    """Everything except the capture that a rewritten body depends on."""

    address: ReplayUrl
    #: The path of replay's public address; usually empty.
    folder: str
    #: A script asked for it, and will read it as data.
    is_fetched: bool
    #: The origin of the page with the banner.
    portal: str = ""

    @property
    def url_rewriter(self) -> ArchivalUrlRewriter:
        address = self.address
        return ArchivalUrlRewriter(
            f"{self.folder}/web/", address.timestamp, header_safe(typed_url(address.url))
        )


def rewrite_type(
    mime: str, context: RewriteContext, start: bytes | None = None
) -> RewriteType | None:
    """The type to rewrite a body as. Without its `start`, the type that it could have."""
    mode = context.address.mode
    if mode in (IDENTITY_MODE, "wkrf_"):
        return None
    if mime == "text/css":
        return RewriteType.CSS
    if context.is_fetched:
        return None
    if "javascript" in mime or "ecmascript" in mime:
        return RewriteType.SCRIPT
    if mime.endswith(("/xml", "+xml", "/xsl")) and mime != _XHTML:
        # An SVG that is shown as a picture loads nothing.
        return RewriteType.XML if mode != "im_" and (not start or may_have_links(start)) else None
    if (
        mode in ("cs_", "js_")
        and mime in _GENERIC_TYPES
        and not _STARTS_WITH_TAG.match(start or b"")
    ):
        return RewriteType.CSS if mode == "cs_" else RewriteType.SCRIPT
    if mime in _UNTYPED:
        return RewriteType.HTML if start is None or _STARTS_AS_MARKUP.match(start) else None
    # A browser still shows an image that is labelled as HTML, unless it is rewritten.
    is_page = mime in ("text/html", _XHTML) and not (start or b"").startswith(_IMAGE_SIGNATURES)
    return RewriteType.HTML if is_page else None


def rewrite(
    body: bytes,
    kind: RewriteType,
    head: ResponseHead,
    capture: Capture,
    context: RewriteContext,
) -> tuple[bytes, str]:
    """The rewritten body and its Content-Type."""
    label = charset.declared(body, head.charset, html=kind is RewriteType.HTML)
    if label in ("utf-16le", "utf-16be", "iso-2022-jp"):
        body, label = charset.to_utf8(body, label), charset.UTF8
    elif label is None and kind is RewriteType.HTML:
        label = charset.real(body, None)
    # Every other charset writes markup in ASCII, so its other bytes can pass through unread.
    bom = codecs.BOM_UTF8 if body.startswith(codecs.BOM_UTF8) else b""
    text = body[len(bom) :].decode("ascii", "surrogateescape")
    url_rewriter, mode = context.url_rewriter, context.address.mode
    if kind is RewriteType.HTML:
        insert = _head_insert(capture, context)
        text = PageRewriter(url_rewriter, insert, is_xhtml=head.mime == _XHTML).rewrite_page(text)
    elif kind is RewriteType.CSS:
        text = StyleRewriter(url_rewriter).rewrite_complete(text)
    elif kind is RewriteType.XML:
        text = rewrite_xml(text, url_rewriter)
    elif mode == MODULE_MODE:
        text = ScriptRewriter(url_rewriter).rewrite_module(text)
    elif mode == "wkrm_" or (mode == "js_" and is_module(text)):
        text = module_entry(url_rewriter, is_worker=mode == "wkrm_")
    elif mode == "wkr_":
        prefix = f"{context.folder}/web/{context.address.timestamp}"
        text = for_worker(text, capture.url, prefix, context.folder)
    else:
        text = ScriptRewriter(url_rewriter).rewrite_complete(text)
    mime = head.mime if kind is RewriteType.XML else kind.value
    content_type = f"{mime}; charset={label}" if label else mime
    return bom + text.encode("ascii", "surrogateescape"), content_type


def _head_insert(capture: Capture, context: RewriteContext) -> str:
    folder, address = context.folder, context.address
    attributes = {
        "url": header_safe(capture.url),
        "timestamp": capture.timestamp,
        "requested": address.timestamp,
        "prefix": f"{folder}/web/",
        "portal": context.portal,
    }
    data = " ".join(f'data-{name}="{escape(value)}"' for name, value in attributes.items())
    # Without scripts the banner cannot follow the frame, so each link loads a new banner.
    links = '<noscript><base target="_top"></noscript>' if address.mode == MAIN_MODE else ""
    return (
        f'<script src="{folder}{assets.path("wombat.js")}"></script>'
        f'<script src="{folder}{assets.path("page.js")}" {data}></script>{links}'
    )
