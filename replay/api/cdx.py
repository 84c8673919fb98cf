"""The CDX API, in pywb's dialect and in the Internet Archive's."""

import json
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from flask import Response, jsonify, request

from archiver.errors import NotArchived
from replay.api import counters, parameters
from replay.api.counters import CdxLine, Column
from replay.api.fields import Filter, field, pywb_filter, wayback_filter
from replay.api.listing import CdxListing
from replay.common.context import context

_PYWB_FIELDS = (
    *("urlkey", "timestamp", "url", "mime", "status", "digest", "length", "offset", "filename"),
    "crawl",
)
_WAYBACK_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest", "length")
_LINES_PER_WRITE = 500


def pywb_dialect() -> Response:
    listing = _listing(pywb_filter, _PYWB_FIELDS)
    output = parameters.choice("output", ("json", "cdxj", "text")) or "cdxj"
    columns = _columns(_PYWB_FIELDS)
    if parameters.flag("showNumPages"):
        pages = listing.count_pages()
        return jsonify(pages=pages, pageSize=listing.page_size, blocks=pages)
    lines = _start_lines(listing, columns)
    # pywb sends an empty reply, which cdx_toolkit treats as an error. It accepts a 404.
    if lines is None and "cdx_toolkit" in request.user_agent.string:
        raise NotArchived("No captures found.")
    write = {"json": _json_line, "cdxj": _cdxj_line, "text": _text_line}[output]
    mime = "text/x-ndjson" if output == "json" else "text/plain"
    return _stream((write(line, columns) for line in lines or ()), mime)


def wayback_dialect() -> Response:
    listing = _listing(wayback_filter, _WAYBACK_FIELDS)
    is_json = parameters.choice("output", ("json", "text", "txt")) == "json"
    columns = _columns([*_WAYBACK_FIELDS, *counters.requested_columns()])
    if parameters.flag("showNumPages"):
        return Response(f"{listing.count_pages()}\n", mimetype="text/plain")
    shows_key, resume_key = parameters.flag("showResumeKey"), parameters.text("resumeKey")
    if shows_key or resume_key:
        listing.resume(resume_key)
    lines = _start_lines(listing, columns) or iter(())

    def encoded_next_key() -> str | None:
        return listing.next_key.encode() if shows_key and listing.next_key else None

    if is_json:
        return _stream(_array(lines, columns, encoded_next_key), "application/json")
    return _stream(_table(lines, columns, encoded_next_key), "text/plain")


def _listing(
    read_filter: Callable[[str, Sequence[str]], Filter], line: Sequence[str]
) -> CdxListing:
    max_rows = context().settings.serve.max_rows
    return CdxListing(context().view, max_rows, lambda text: read_filter(text, line))


def _columns(default_fields: Sequence[str]) -> dict[str, Column]:
    parameter = "fields" if parameters.items("fields") else "fl"
    return {
        name: _column(name, parameter) for name in parameters.items(parameter) or default_fields
    }


def _column(name: str, parameter: str) -> Column:
    if name in counters.COUNTERS:
        return counters.COUNTERS[name]
    value = field(name, parameter)
    return lambda line: value(line.capture)


def _start_lines(listing: CdxListing, columns: dict[str, Column]) -> Iterator[CdxLine] | None:
    """The lines, or None if there are none. Reads the first, so errors precede the reply."""
    listing.counts_skipped = bool(columns.keys() & counters.GROUP_COUNTERS.keys())
    lines = counters.with_duplicates(listing) if "dupecount" in columns else iter(listing)
    if first := next(lines, None):
        return chain([first], lines)
    if listing.is_later_page:
        # Clients ask for page after page until they are refused.
        raise parameters.invalid("page", "it is past the last page. The first page is 0.")
    return None


def _stream(lines: Iterator[str], mime: str) -> Response:
    batches = iter(lambda: "".join(islice(lines, _LINES_PER_WRITE)), "")
    return Response(batches, mimetype=mime)


def _json_line(line: CdxLine, columns: dict[str, Column]) -> str:
    return json.dumps({name: value(line) for name, value in columns.items()}) + "\n"


def _cdxj_line(line: CdxLine, columns: dict[str, Column]) -> str:
    rest = {name: value for name, value in columns.items() if name not in ("urlkey", "timestamp")}
    return f"{line.capture.urlkey} {line.capture.timestamp} {_json_line(line, rest)}"


def _text_line(line: CdxLine, columns: dict[str, Column]) -> str:
    return " ".join("%20".join(value(line).split()) for value in columns.values()) + "\n"


def _table(
    lines: Iterator[CdxLine], columns: dict[str, Column], next_key: Callable[[], str | None]
) -> Iterator[str]:
    for line in lines:
        yield _text_line(line, columns)
    if key := next_key():
        yield f"\n{key}\n"


def _array(
    lines: Iterator[CdxLine], columns: dict[str, Column], next_key: Callable[[], str | None]
) -> Iterator[str]:
    """An array of arrays, the header first. With no rows there is no header either."""
    opening = header = f"[{json.dumps(list(columns))}"
    for line in lines:
        yield f"{opening},\n{json.dumps([value(line) for value in columns.values()])}"
        opening = ""
    if key := next_key():
        yield f"{opening},\n[],\n{json.dumps([key])}]\n"
    else:
        yield "[]\n" if opening == header else "]\n"
