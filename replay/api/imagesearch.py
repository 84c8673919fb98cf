"""Arquivo.pt's image search API, and the thumbnails of pictures."""

import json
import threading
from typing import Any
from urllib.parse import urlencode

from flask import Response, request

from archiver.model.pictures import SVG, PictureSize
from archiver.search import SearchQuery, SortOrder
from archiver.search.pictures.searcher import MOST_PICTURES
from archiver.search.pictures.types import PictureHit
from archiver.urls import site, typed_url
from replay.api import parameters
from replay.api.parameters import invalid
from replay.common.context import context

MAX_ITEMS = 200
_FIELDS = (
    *("imgSrc", "imgTstamp", "imgMimeType", "imgWidth", "imgHeight", "imgTitle", "imgAlt"),
    *("imgCaption", "imgLinkToArchive", "imgLinkToThumbnail", "imgDigest", "collection"),
    *("pageURL", "pageTstamp", "pageTitle", "pageLinkToArchive"),
)
_MORE_FIELDS = "pageHost,matchingImages,matchingPages"
_SIZES = dict(zip(("sm", "md", "lg"), PictureSize, strict=True)) | {s.value: s for s in PictureSize}
_ORDERS = {"imgtstamp,desc": SortOrder.NEWEST, "imgtstamp,asc": SortOrder.OLDEST}
#: An archived SVG comes from the portal's origin, so it may run and load nothing.
_SVG_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; "
    "img-src data:; frame-ancestors 'none'",
    "Content-Disposition": "attachment",
}
#: Decoding a large picture takes some 300 MB.
_decoding = threading.Semaphore(2)


def imagesearch() -> Response:
    """As there, an unknown size, order or field is ignored."""
    offset, wanted = parameters.number("offset") or 0, parameters.number("maxItems")
    if offset >= MOST_PICTURES:
        raise invalid("offset", f"only the first {MOST_PICTURES:,} hits can be had.")
    limit = min(50 if wanted is None else wanted, MAX_ITEMS, MOST_PICTURES - offset)
    found = context().view.pictures.search(
        _query(),
        sizes=[_SIZES[size] for size in parameters.items("size") if size in _SIZES],
        offset=offset,
        limit=limit,
        order=_ORDERS.get((parameters.text("sort") or "").lower(), SortOrder.RELEVANCE),
    )
    fields = (*(parameters.items("fields") or _FIELDS), *parameters.items("more"))
    body = {
        "serviceName": "archiver",
        "linkToService": context().links.portal("/images"),
        "linkToMoreFields": _link_with(more=_MORE_FIELDS),
        "nextPage": _link_with(offset=offset + limit) if found.more and limit else None,
        "previousPage": _link_with(offset=max(offset - limit, 0)) if offset else None,
        "totalItems": found.total,
        "numberOfResponseItems": len(found.hits),
        "offset": offset,
        "responseItems": [
            {name: item[name] for name in fields if name in item} for item in map(_item, found.hits)
        ],
    }
    indent = 2 if parameters.flag("prettyPrint") else None
    return Response(json.dumps(body, indent=indent) + "\n", mimetype="application/json")


def thumbnail() -> Response:
    view, url = context().view, parameters.required("url")
    with parameters.errors_for("url"):
        typed_url(url)
    with parameters.errors_for("timestamp"):
        capture = view.find(url, parameters.text("timestamp"))
    if capture.digest in request.if_none_match:
        response = Response(status=304)
    else:
        with _decoding:
            data, mime = view.pictures.thumbnail(capture)
        response = Response(data, content_type=mime, headers=_SVG_HEADERS if mime == SVG else None)
    response.set_etag(capture.digest)
    return response


def _query() -> SearchQuery:
    since, until = parameters.date_range()
    with parameters.errors_for("siteSearch"):
        sites = tuple(site(typed_url(s.removeprefix("*."))) for s in parameters.items("siteSearch"))
    types, crawls = parameters.items("type"), parameters.items("collection")
    return SearchQuery(parameters.text("q") or "", since, until, sites, types, crawls=crawls)


def _item(hit: PictureHit) -> dict[str, Any]:
    """A field that a picture lacks is left out."""
    links = context().links
    item: dict[str, Any] = {
        "imgSrc": hit.url,
        "imgTstamp": hit.timestamp,
        "imgMimeType": hit.mime,
        "imgWidth": hit.width,
        "imgHeight": hit.height,
        "imgDigest": hit.sha256,
        "imgLinkToArchive": links.replay(hit.url, hit.timestamp, "im_"),
        "collection": [hit.crawl],
        "matchingImages": len(hit.dates),
        "matchingPages": len(hit.pages),
    }
    if hit.has_thumbnail:
        address = links.portal("/thumbnail", url=hit.url, timestamp=hit.timestamp)
        item["imgLinkToThumbnail"] = address
    for name, texts in (
        ("imgTitle", (page.tooltip for page in hit.pages)),
        ("imgAlt", (page.alt for page in hit.pages)),
        ("imgCaption", (page.caption or page.nearby for page in hit.pages)),
    ):
        if distinct := list(dict.fromkeys(filter(None, texts))):
            item[name] = distinct
    if page := hit.page:
        item |= {"pageURL": page.url, "pageTstamp": page.timestamp, "pageTitle": page.title}
        item["pageHost"] = site(page.url)
        item["pageLinkToArchive"] = links.replay(page.url, page.timestamp)
    return item


def _link_with(**changes: object) -> str:
    query = {**request.args.to_dict(flat=False), **changes}
    query.pop("callback", None)
    return context().links.portal(f"/imagesearch?{urlencode(query, doseq=True)}")
