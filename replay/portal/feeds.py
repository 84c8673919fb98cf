"""Atom feeds (RFC 4287): the changes of a page, and the new pages that match a query."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from xml.etree.ElementTree import Element, SubElement, tostring

from flask import Blueprint, Response, request
from markupsafe import Markup

from archiver.changes.comparison import PageChange
from archiver.changes.history import latest_changes
from archiver.model.dates import to_datetime
from archiver.model.display import readable_url
from archiver.search.results.types import Hit
from archiver.urls import surt_key
from replay.common.context import context
from replay.portal import parameters
from replay.portal.error_pages import find_or_abort
from replay.portal.parameters import InputError
from replay.portal.searching import requested_filters, requested_query
from replay.portal.theme import _, language, link, render

MAX_CHANGES, MAX_PAGES = 20, 50
_NOT_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_NEVER = "19700101000000"

pages = Blueprint("feeds", __name__)


@dataclass(frozen=True, slots=True)
class FeedEntry:
    """One entry of a feed."""

    #: What its id is made from. It is the same under any host name, and after a rebuild.
    name: str
    title: str
    timestamp: str
    link: str
    html: str


@pages.get("/feed")
def feed() -> Response:
    response = _changes() if parameters.text("url") else _new_pages()
    response.add_etag()
    response.make_conditional(request)
    return response


def _changes() -> Response:
    latest = find_or_abort(parameters.url(), None)
    found = latest_changes(context().view, latest.url, context().settings.index)
    return _atom(
        f"changes {latest.urlkey}",
        _("Changes of %(page)s") % {"page": readable_url(latest.url)},
        "/history",
        {"url": latest.url},
        [_change_entry(change) for change in islice(found, MAX_CHANGES)],
    )


def _change_entry(change: PageChange) -> FeedEntry:
    old, new = change.old, change.new
    return FeedEntry(
        f"change {new.urlkey} {new.at}",
        f"{change.title or readable_url(new.url)} ({language().moment(new.timestamp)})",
        new.timestamp,
        link("/compare", url=new.url, a=old.at, b=new.at),
        render("feed_change.html", change=change),
    )


def _new_pages() -> Response:
    query, filters = requested_query(), requested_filters()
    if not (query.text or filters):
        raise InputError(_("A feed needs words to search for, or a web address."))
    asked = {"q": query.text, "from": query.since, "to": query.until, **filters}
    label = " ".join(filter(None, (query.text, *filters.values())))
    return _atom(
        f"query {sorted(item for item in asked.items() if item[1])}",
        _("New pages: %(query)s") % {"query": label},
        "/search",
        asked,
        [_page_entry(hit) for hit in context().view.search.new_pages(query, MAX_PAGES)],
    )


def _page_entry(hit: Hit) -> FeedEntry:
    address = readable_url(hit.url)
    return FeedEntry(
        f"page {surt_key(hit.url)}",
        hit.title or address,
        hit.timestamp,
        context().links.replay(hit.url, hit.timestamp),
        Markup("<p>{}</p><p>{}</p>").format(hit.snippet, address),
    )


def _atom(
    name: str, title: str, page: str, query: dict[str, str | None], entries: Sequence[FeedEntry]
) -> Response:
    root = Element("feed", {"xmlns": "http://www.w3.org/2005/Atom", "xml:lang": language().code})
    updated = max((entry.timestamp for entry in entries), default=_NEVER)
    _describe(root, name, title, updated, link(page, **query))
    SubElement(root, "link", rel="self", href=link("/feed", **query))
    author = language().choose(context().settings.portal.name) or _("Web Archive")
    SubElement(SubElement(root, "author"), "name").text = author
    for entry in entries:
        element = SubElement(root, "entry")
        _describe(element, entry.name, entry.title, entry.timestamp, entry.link)
        SubElement(element, "content", type="html").text = str(entry.html)
    xml = _NOT_XML.sub("", tostring(root, "unicode"))
    return Response(
        f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n', mimetype="application/atom+xml"
    )


def _describe(element: Element, name: str, title: str, timestamp: str, address: str) -> None:
    SubElement(element, "id").text = uuid.uuid5(uuid.NAMESPACE_URL, ascii(name)).urn
    SubElement(element, "title").text = title
    SubElement(element, "updated").text = to_datetime(timestamp).isoformat()
    SubElement(element, "link", rel="alternate", type="text/html", href=address)
