"""Takes a login's secrets out of a response, before anything else reads or stores it."""

import html
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from urllib.parse import quote, quote_plus

from archiver.http.body import measure
from archiver.http.head import parse_head
from spiders.fetch.request import without_header_lines
from spiders.fetch.result import HttpExchange

_SET_COOKIE = frozenset({b"set-cookie", b"set-cookie2"})
_EARLY_COOKIE = re.compile(rb"^set-cookie.*\n", re.I | re.M)
_FRAMING = frozenset({b"content-length", b"content-encoding", b"transfer-encoding"})
_TEXT_TYPE = re.compile(r"^text/|^$|json|xml|script|mpegurl|urlencoded")
#: A longer text is a download, and is not held in memory to be searched.
_MAX_TEXT = 32 * 2**20
_MASK = b"withheld"


def spellings(secret: str) -> set[bytes]:
    """The forms in which a page, a script or a URL may repeat a secret."""
    raw = secret.encode(errors="surrogateescape")
    escaped = (quote(raw, safe=""), quote_plus(raw), html.escape(secret))
    return {raw, raw.replace(b"/", b"\\/"), *(x.encode(errors="surrogateescape") for x in escaped)}


def without_secrets(exchange: HttpExchange, secrets: Collection[bytes]) -> HttpExchange:
    """The exchange with no Set-Cookie, and with a word in place of each secret that it repeats."""
    withheld, head = [], exchange.head
    preamble = _EARLY_COOKIE.sub(b"", exchange.preamble)
    raw = without_header_lines(head.raw, _SET_COOKIE)
    if (preamble, raw) != (exchange.preamble, head.raw):
        withheld.append("Set-Cookie")
    if (masked := _masked(raw, secrets)) != raw:
        changed = (n for n, v in head.headers if any(x in v.encode("latin-1") for x in secrets))
        withheld, raw = [*withheld, *changed], masked
    if (body := _masked_body(exchange, secrets)) is not None:
        if raw:
            length = b"\nContent-Length: %d\r\n" % len(body)
            raw = without_header_lines(raw, _FRAMING).replace(b"\n", length, 1)
        exchange.payload.seek(0)
        exchange.payload.truncate()
        exchange.payload.write(body)
        digests = measure(parse_head(raw), [body], truncated=exchange.truncated is not None)
        exchange = replace(exchange, length=len(body), measure=digests)
        withheld.append("body")
    return replace(
        exchange,
        preamble=_masked(preamble, secrets),
        head=head if raw == head.raw else parse_head(raw),
        withheld_from_response=tuple(dict.fromkeys(withheld)),
    )


def _masked_body(exchange: HttpExchange, secrets: Collection[bytes]) -> bytes | None:
    """None if the body repeats no secret, as nearly all do not."""
    if not (secrets and _TEXT_TYPE.search(exchange.head.mime)) or exchange.measure.size > _MAX_TEXT:
        return None
    body = exchange.content(_MAX_TEXT)
    return masked if (masked := _masked(body, secrets)) != body else None


def _masked(data: bytes, secrets: Iterable[bytes]) -> bytes:
    for secret in sorted(secrets, key=len, reverse=True):
        data = data.replace(secret, _MASK)
    return data
