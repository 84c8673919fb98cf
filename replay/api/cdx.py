"""The CDX API, in pywb's dialect and in the Internet Archive's."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from flask import Response, jsonify, request

from archiver.capture import Capture
from archiver.errors import NotArchived
from replay.api import parameters
from replay.api.fields import Field, Filter, field, pywb_filter, wayback_filter
from replay.api.listing import Listing
from replay.visit import visit

_PYWB_FIELDS = (
    *("urlkey", "timestamp", "url", "mime", "status", "digest", "length", "offset", "filename"),
    "crawl",
)
_WAYBACK_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
_LINES_A_WRITE = 500


def pywb_dialect() -> Response:
    listing = _listing(pywb_filter, _PYWB_FIELDS)
    output = parameters.choice("output", ("json", "cdxj", "text")) or "cdxj"
    fields = _fields(_PYWB_FIELDS)
    if parameters.flag("showNumPages"):
        pages = listing.count_pages()
        return jsonify(pages=pages, pageSize=listing.page_size, blocks=pages)
    captures = _begun(listing)
    # pywb answers with nothing, which cdx_toolkit takes for a fault. It knows Common Crawl's 404.
    if captures is None and "cdx_toolkit" in request.user_agent.string:
        raise NotArchived("No captures found.")
    line = {"json": _json_line, "cdxj": _cdxj_line, "text": _text_line}[output]
    mime = "text/x-ndjson" if output == "json" else "text/plain"
    return _stream((line(capture, fields) for capture in captures or ()), mime)


def wayback_dialect() -> Response:
    listing = _listing(wayback_filter, _WAYBACK_FIELDS)
    is_json = parameters.choice("output", ("json", "text", "txt")) == "json"
    fields = _fields(_WAYBACK_FIELDS)
    if parameters.flag("showNumPages"):
        return Response(f"{listing.count_pages()}\n", mimetype="text/plain")
    shows_key, resume_key = parameters.flag("showResumeKey"), parameters.text("resumeKey")
    if shows_key or resume_key:
        listing.resume(resume_key)
    captures = _begun(listing) or iter(())

    def next_key() -> str | None:
        return listing.following.encode() if shows_key and listing.following else None

    if is_json:
        return _stream(_array(captures, fields, next_key), "application/json")
    return _stream(_table(captures, fields, next_key), "text/plain")


def _listing(read_filter: Callable[[str, Sequence[str]], Filter], line: Sequence[str]) -> Listing:
    max_rows = visit().settings.serve.max_rows
    return Listing(visit().view, max_rows, lambda written: read_filter(written, line))


def _fields(usual: Sequence[str]) -> dict[str, Field]:
    parameter = "fields" if parameters.items("fields") else "fl"
    return {name: field(name, parameter) for name in parameters.items(parameter) or usual}


def _begun(listing: Listing) -> Iterator[Capture] | None:
    """The captures, or None if there are none. Whatever fails, fails before the reply begins."""
    captures = iter(listing)
    if first := next(captures, None):
        return chain([first], captures)
    if listing.is_later_page:
        # Clients ask for page after page until they are refused.
        raise parameters.wrong("page", "it is past the last page. The first page is 0.")
    return None


def _stream(lines: Iterator[str], mime: str) -> Response:
    batches = iter(lambda: "".join(islice(lines, _LINES_A_WRITE)), "")
    return Response(batches, mimetype=mime)


def _json_line(capture: Capture, fields: dict[str, Field]) -> str:
    return json.dumps({name: value(capture) for name, value in fields.items()}) + "\n"


def _cdxj_line(capture: Capture, fields: dict[str, Field]) -> str:
    rest = {name: value for name, value in fields.items() if name not in ("urlkey", "timestamp")}
    return f"{capture.urlkey} {capture.timestamp} {_json_line(capture, rest)}"


def _text_line(capture: Capture, fields: dict[str, Field]) -> str:
    return " ".join("%20".join(value(capture).split()) for value in fields.values()) + "\n"


def _table(
    captures: Iterator[Capture], fields: dict[str, Field], next_key: Callable[[], str | None]
) -> Iterator[str]:
    for capture in captures:
        yield _text_line(capture, fields)
    if key := next_key():
        yield f"\n{key}\n"


def _array(
    captures: Iterator[Capture], fields: dict[str, Field], next_key: Callable[[], str | None]
) -> Iterator[str]:
    """An array of arrays, the header first. With no rows there is no header either."""
    opening = header = f"[{json.dumps(list(fields))}"
    for capture in captures:
        yield f"{opening},\n{json.dumps([value(capture) for value in fields.values()])}"
        opening = ""
    if key := next_key():
        yield f"{opening},\n[],\n{json.dumps([key])}]\n"
    else:
        yield "[]\n" if opening == header else "]\n"
