"""One Memento TimeMap from this archive and the others that the operator has named."""

import heapq
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import groupby
from urllib.parse import quote

from flask import Blueprint, Response, request

from archiver.errors import NotArchived
from archiver.model.capture import Selection
from archiver.spill import batches
from archiver.urls import key_ranges, typed_url
from replay.common.context import RequestContext, context
from replay.common.urls import header_safe
from replay.federation import asking
from replay.wayback import memento
from replay.wayback.replay_url import url_from_path

PATH = "/aggregate/timemap/link/"
#: Names each archive whose answer is missing or incomplete, with the reason.
PROBLEMS_HEADER = "Archiver-Incomplete"

pages = Blueprint("aggregate", __name__)
#: A memento's timestamp, its link, and the other archive that holds it, if one does.
_Entry = tuple[str, str, str]


@pages.get(PATH + "<anything:_url>", merge_slashes=False)
def timemap(_url: str) -> Response:
    # The query belongs to the archived URL, and so do its escapes.
    url = typed_url(url_from_path(request.environ["RAW_URI"].partition(PATH)[2]))
    current = context()
    answers = asking.mementos(asking.offered("timemap"), url)
    headers = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": PROBLEMS_HEADER}
    problems = [
        f"{quote(each.archive, safe='')}={each.problem}" for each in answers if each.problem
    ]
    if problems:
        headers[PROBLEMS_HEADER] = ", ".join(problems)
    by_link = {c.link: (c.timestamp, c.link, a.archive) for a in answers[::-1] for c in a.captures}
    with closing(current.view.captures(Selection(keys=key_ranges(url)))) as captures:
        is_ours = next(memento.mementos(current.view, captures), None) is not None
    if not (is_ours or by_link):
        with suppress(NotArchived):
            # A blocked URL gets the refusal that our own TimeMap gives.
            current.view.nearest(url)
        if problems:
            message = f"No memento was found, but some archives failed: {', '.join(problems)}\n"
            return Response(message, 502, headers, mimetype="text/plain")
        return Response("No memento was found.\n", 404, headers, mimetype="text/plain")
    lines = _lines(current, url, sorted(by_link.values()))
    body = ("".join(some).encode() for some in batches(lines, 500))
    return Response(body, headers=headers, content_type=memento.LINK_FORMAT)


def _lines(current: RequestContext, url: str, theirs: list[_Entry]) -> Iterator[str]:
    """Ours are streamed, since a URL may have millions."""
    links, view = current.links, current.view
    yield f'<{header_safe(url)}>; rel="original",\n'
    yield f'<{links.portal(PATH + header_safe(url))}>; rel="self"; type="{memento.LINK_FORMAT}"'
    with closing(view.captures(Selection(keys=key_ranges(url)))) as captures:
        ours = ((c.timestamp, links.memento(c), "") for c in memento.mementos(view, captures))
        entries = (entry for entry, _ in groupby(heapq.merge(ours, theirs)))
        entry, first = next(entries, None), "first "
        while entry:
            (timestamp, link, archive), entry = entry, next(entries, None)
            relations = f"{first}{'' if entry else 'last '}memento"
            yield f',\n<{link}>; rel="{relations}"; datetime="{memento.http_date(timestamp)}"'
            if archive:
                yield f'; archive="{quote(archive, safe="")}"'
            first = ""
    yield "\n"
