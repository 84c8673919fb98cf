"""Memento (RFC 7089): the TimeGate, the TimeMap, and the headers of a memento."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC
from email.utils import format_datetime, parsedate_to_datetime
from functools import lru_cache
from itertools import groupby, islice
from operator import attrgetter

from archiver.errors import NotArchived, UsageError
from archiver.model.capture import Capture, Selection
from archiver.model.dates import to_datetime, to_timestamp
from archiver.model.versions import with_variants
from archiver.urls import KeyRange, key_ranges, typed_url
from archiver.view import View
from replay.common.context import RequestContext
from replay.common.urls import PublicUrls, header_safe
from replay.wayback.replay_url import ReplayUrl
from replay.wayback.reply import Headers, Reply, Stream
from replay.wayback.selection import select_capture

LINK_FORMAT = "application/link-format"
_BATCH = 500
_identity = attrgetter("at", "url")


def headers(links: PublicUrls, capture: Capture, mode: str) -> Headers:
    return [
        ("Memento-Datetime", http_date(capture.timestamp)),
        (
            "Link",
            ", ".join([*_resource_links(links, capture.url), _memento_link(links, capture, mode)]),
        ),
    ]


def timegate(context: RequestContext, address: ReplayUrl, accept_datetime: str | None) -> Reply:
    """A redirect to the memento that is nearest to the date, or to the latest."""
    view, links, mode = context.view, context.links, address.mode
    at = _timestamp(accept_datetime) if accept_datetime else ""
    chosen = select_capture(view, ReplayUrl(address.url, at, mode))
    relations: dict[tuple[str, str], tuple[Capture, list[str]]] = {}
    for relation, capture in _navigation_captures(view, chosen):
        if capture:
            relations.setdefault(_identity(capture), (capture, []))[1].append(relation)
    near = [_memento_link(links, c, mode, "".join(names)) for c, names in relations.values()]
    return Reply(
        302,
        [
            ("Location", links.memento(chosen, mode)),
            ("Vary", "accept-datetime"),
            ("Link", ", ".join(_resource_links(links, typed_url(address.url)) + near)),
        ],
    )


def timemap(context: RequestContext, url: str) -> Reply:
    """Every memento of a URL, streamed."""
    url = typed_url(url)
    context.view.nearest(url)
    every_capture = Selection(keys=key_ranges(url))
    first, last = (
        _first_memento(context.view, every_capture),
        _first_memento(context.view, every_capture, reverse=True),
    )
    if not (first and last):
        raise NotArchived(f"The content of {url} is not archived.")
    span = Selection(keys=every_capture.keys, since=first.timestamp, until=last.timestamp)
    return Reply(
        200, [("Content-Type", LINK_FORMAT)], _timemap_lines(context, url, span, first, last)
    )


def _timemap_lines(
    context: RequestContext, url: str, span: Selection, first: Capture, last: Capture
) -> Stream:
    links = context.links
    original, timegate_link, _ = _resource_links(links, url)
    dates = f'from="{http_date(first.timestamp)}"; until="{http_date(last.timestamp)}"'
    self_link = f'<{links.timemap(url)}>; rel="self"; type="{LINK_FORMAT}"; {dates}'
    yield f"{original},\n{timegate_link},\n{self_link}".encode()
    with closing(context.view.captures(span)) as captures:
        # A crawl imported twice gives two records, but one memento.
        distinct = (next(same) for _, same in groupby(mementos(context.view, captures), _identity))
        ends = ((_identity(first), "first "), (_identity(last), "last "))
        lines = (
            _memento_link(links, c, "", "".join(name for end, name in ends if end == _identity(c)))
            for c in distinct
        )
        while batch := list(islice(lines, _BATCH)):
            yield ",\n".join(["", *batch]).encode()
    yield b"\n"


def _navigation_captures(view: View, chosen: Capture) -> list[tuple[str, Capture | None]]:
    keys, at = (KeyRange.exactly(chosen.urlkey),), chosen.timestamp
    return [
        ("first ", _first_memento(view, Selection(keys=keys))),
        (
            "prev ",
            _first_memento(view, Selection(keys=keys, until=f"{int(at) - 1:014}"), reverse=True),
        ),
        ("", chosen),
        ("next ", _first_memento(view, Selection(keys=keys, since=f"{int(at) + 1:014}"))),
        ("last ", _first_memento(view, Selection(keys=keys), reverse=True)),
    ]


def _first_memento(view: View, selection: Selection, *, reverse: bool = False) -> Capture | None:
    with closing(view.captures(selection, reverse=reverse)) as captures:
        return next(mementos(view, captures), None)


def mementos(view: View, captures: Iterable[Capture]) -> Iterator[Capture]:
    with_content = (capture for capture in captures if not capture.is_waiting)
    return view.without_challenges(with_variants(with_content))


def _resource_links(links: PublicUrls, url: str) -> list[str]:
    return [
        f'<{header_safe(url)}>; rel="original"',
        f'<{links.replay(url)}>; rel="timegate"',
        f'<{links.timemap(url)}>; rel="timemap"; type="{LINK_FORMAT}"',
    ]


def _memento_link(links: PublicUrls, capture: Capture, mode: str, relations: str = "") -> str:
    date = http_date(capture.timestamp)
    return f'<{links.memento(capture, mode)}>; rel="{relations}memento"; datetime="{date}"'


@lru_cache(maxsize=1024)
def http_date(timestamp: str) -> str:
    return format_datetime(to_datetime(timestamp), usegmt=True)


def _timestamp(text: str) -> str:
    try:
        moment = parsedate_to_datetime(text)
        return to_timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise UsageError(
            "Accept-Datetime is not a date. Write it like: Tue, 05 Mar 2019 12:00:00 GMT"
        ) from None
