"""Arquivo.pt's API: full-text search, a URL's versions, and a capture's metadata and text."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from flask import Response, request

from archiver.errors import NotArchived
from archiver.extract import charset
from archiver.model.capture import Capture, Selection
from archiver.model.dates import to_datetime
from archiver.search import Hit, SearchQuery
from archiver.urls import key_ranges, site, typed_url
from replay.api import parameters
from replay.api.parameters import invalid
from replay.common.context import context

MAX_ITEMS = 500
#: The number of hits that paging can reach.
MAX_DEPTH = 10_000
#: The longest link that fits in a request's first line, and how much of a body shows its charset.
_MAX_LINK, _CHARSET_BYTES = 8170, 1 << 16
_FIELDS = (
    *("title", "originalURL", "tstamp", "date", "snippet", "mimeType", "statusCode", "language"),
    *("contentLength", "digest", "collection", "linkToArchive", "linkToNoFrame"),
    *("linkToOriginalFile", "linkToExtractedText", "linkToMetadata", "linkToScreenshot"),
)
#: Given only if `fields` names them, since each hit's capture must be looked up or opened.
_RECORD_FIELDS = ("fileName", "offset", "encoding")

Item = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _ResultPage:
    items: list[Item]
    total: int
    has_more: bool = False


def textsearch() -> Response:
    offset = parameters.number("offset") or 0
    size = parameters.number("maxItems")
    size = min(50 if size is None else size, MAX_ITEMS)
    fields = parameters.items("fields") or _FIELDS
    known = (*_FIELDS, *_RECORD_FIELDS)
    if unknown := set(fields) - set(known):
        raise invalid("fields", f"there is no field {min(unknown)!r}. Use {', '.join(known)}.")
    if parameters.text("metadata"):
        page = _ResultPage([_capture_item(_requested_capture("metadata"), {})], 1)
    elif parameters.text("versionHistory"):
        page = _versions(offset, size)
    else:
        page = _search(offset, size)
    body = {
        "serviceName": "archiver",
        "linkToService": context().links.portal(),
        "next_page": _link_to(offset + size) if page.has_more and size else None,
        "previous_page": _link_to(max(offset - size, 0)) if offset else None,
        "estimated_nr_results": page.total,
        "request_parameters": request.args.to_dict() | {"offset": offset, "maxItems": size},
        "response_items": [
            {name: item[name] for name in (*fields, "missing_words") if name in item}
            for item in page.items
        ],
    }
    indent = 2 if parameters.flag("prettyPrint") else None
    return Response(json.dumps(body, indent=indent) + "\n", mimetype="application/json")


def textextracted() -> Response:
    text = context().view.search.text(_requested_capture("m"))
    return Response(text.encode(errors="replace"), content_type="text/plain; charset=utf-8")


def _search(offset: int, size: int) -> _ResultPage:
    if not parameters.text("q"):
        raise invalid("q", "give the words to search for, or else versionHistory or metadata.")
    if offset >= MAX_DEPTH:
        raise invalid("offset", f"only the first {MAX_DEPTH:,} hits can be had. Narrow the search.")
    size, query, searcher = min(size, MAX_DEPTH - offset), _search_query(), context().view.search
    field = parameters.choice("dedupField", ("url", "site", "title"))
    per_value = parameters.number("dedupValue", -1)
    if field is None and per_value is None and (per_value := parameters.number("itemsPerSite", -1)):
        field = "site"
    if per_value is None:
        per_value = 2 if field in ("site", "title") else 1
    if field == "site" or (field != "title" and per_value == 1):
        per_site = per_value if field == "site" and per_value > 0 else None
        found = searcher.search(query, offset=offset, limit=size or 1, per_site=per_site)
        hits, has_more = list(found.hits), found.more
        # Clients page by this figure, so it covers the partial matches that they have reached.
        total = max(found.total, offset + len(hits) + has_more if hits else 0)
    else:
        versions = field != "title"
        kept = _deduplicated(searcher.hits(query, versions=versions), field or "url", per_value)
        hits = list(islice(kept, offset, offset + size + 1))
        total, has_more = searcher.count(query, versions=versions), len(hits) > size
    items = [_item(hit, hit, status=200) for hit in hits[:size]]
    for item, hit in zip(items, hits, strict=False):
        if hit.missing_words:
            item["missing_words"] = hit.missing_words
    return _ResultPage(items, total, has_more and offset + size < MAX_DEPTH)


def _search_query() -> SearchQuery:
    since, until = parameters.date_range()
    with parameters.errors_for("siteSearch"):
        sites = tuple(site(typed_url(s.removeprefix("*."))) for s in parameters.items("siteSearch"))
    return SearchQuery(
        parameters.required("q"),
        since,
        until,
        sites=sites,
        types=parameters.items("type"),
        languages=parameters.items("language"),
        crawls=parameters.items("collection"),
    )


def _deduplicated(hits: Iterator[Hit], field: str, per_value: int) -> Iterator[Hit]:
    """The first `per_value` hits for each value of the field, or all if that is below 1."""
    seen: Counter[str] = Counter()
    for hit in islice(hits, MAX_DEPTH):
        value = getattr(hit, field) or hit.url
        seen[value] += 1
        if per_value < 1 or seen[value] <= per_value:
            yield hit


def _versions(offset: int, size: int) -> _ResultPage:
    """A URL's captures, the newest first."""
    since, until = parameters.date_range()
    url, crawl = parameters.required("versionHistory"), parameters.text("collection")
    with parameters.errors_for("versionHistory"):
        selection = Selection(keys=key_ranges(url), since=since, until=until, crawl=crawl)
    view, known = context().view, dict[str | None, Hit | None]()
    captures = list(islice(view.captures(selection, reverse=True, skip=offset), size))
    total = view.count(selection)
    return _ResultPage(
        [_capture_item(capture, known) for capture in captures], total, offset + size < total
    )


def _requested_capture(parameter: str) -> Capture:
    url, _, timestamp = parameters.required(parameter).rpartition("/")
    if not (url and len(timestamp) == 14 and timestamp.isdigit()):
        raise invalid(parameter, "write URL/TIMESTAMP, with a timestamp of 14 digits.")
    with parameters.errors_for(parameter):
        capture = context().view.find(url, timestamp)
    if capture.timestamp != timestamp:
        raise NotArchived(f"{url} has no capture of {timestamp}.")
    return capture


def _capture_item(capture: Capture, known: dict[str | None, Hit | None]) -> Item:
    """`known` caches the index's hit for each payload hash."""
    if capture.sha256 not in known:
        known[capture.sha256] = context().view.search.describe(capture)
    return _item(capture, known[capture.sha256], capture.status)


def _item(version: Capture | Hit, hit: Hit | None, status: int | None) -> Item:
    links, url, timestamp = context().links, version.url, version.timestamp
    # Clients insert the snippet into their pages, so it is HTML with the archived text escaped.
    parts = hit.snippet_parts() if hit else ()
    snippet = "".join(f"<em>{escape(p)}</em>" if is_match else escape(p) for p, is_match in parts)
    item: Item = {
        "title": hit.title if hit else "",
        "originalURL": url,
        "tstamp": timestamp,
        "date": f"{to_datetime(timestamp).timestamp():010.0f}",
        "snippet": snippet,
        "mimeType": version.mime,
        "statusCode": status,
        "language": hit.language if hit else None,
        "contentLength": version.size,
        "digest": version.digest,
        "collection": version.crawl,
        "linkToArchive": links.replay(url, timestamp),
        "linkToNoFrame": links.replay(url, timestamp, "mp_"),
        "linkToOriginalFile": links.replay(url, timestamp, "id_"),
        "linkToExtractedText": links.portal("/textextracted", m=f"{url}/{timestamp}"),
        "linkToMetadata": links.portal("/textsearch", metadata=f"{url}/{timestamp}"),
        "linkToScreenshot": None,
    }
    at = version.at if isinstance(version, Capture) else timestamp
    if context().view.has_screenshot(url, at):
        item["linkToScreenshot"] = links.portal("/screenshot", url=url, timestamp=at)
    for name, link in item.items():
        if name.startswith("linkTo") and len(str(link)) > _MAX_LINK:
            item[name] = None
    if wanted := set(parameters.items("fields")) & set(_RECORD_FIELDS):
        capture = version if isinstance(version, Capture) else context().view.find(url, timestamp)
        item |= {"fileName": capture.file, "offset": capture.offset}
        item["encoding"] = _encoding(capture) if "encoding" in wanted else None
    return item


def _encoding(capture: Capture) -> str | None:
    if capture.is_waiting or not capture.mime.startswith(("text/", "application/xhtml")):
        return None
    start = b""
    with context().view.open(capture) as response:
        for piece in response.body():
            if len(start := start + piece) >= _CHARSET_BYTES:
                break
    label = charset.declared(start, response.head.charset, html="html" in capture.mime)
    return charset.real(start, label)


def _link_to(offset: int) -> str:
    query = request.args.to_dict(flat=False) | {"offset": [str(offset)]}
    query.pop("callback", None)
    return context().links.portal(f"/textsearch?{urlencode(query, doseq=True)}")
