"""The pages that replay shows around a capture, or in its place."""

import re
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import quote

from flask import Response, abort

from archiver.errors import ArchiverError, Blocked, NotArchived, UsageError
from archiver.model import dates
from archiver.model.capture import Capture, Selection
from archiver.model.versions import with_variants
from archiver.urls import Match, key_ranges, typed_url
from replay.common.context import visit
from replay.portal.theme import asset, render

_SUGGESTIONS = 8


@dataclass(frozen=True, slots=True)
class Alternatives:
    """What a visitor could try in place of a URL that we cannot show."""

    dates: list[Capture] = field(default_factory=list)
    pages: list[Capture] = field(default_factory=list)
    #: Other archives' names, and their addresses for this URL.
    archives: list[tuple[str, str]] = field(default_factory=list)


def frame_page(capture: Capture, src: str) -> str:
    """The banner, above a frame that shows the capture from `src`."""
    previous, following = visit().view.neighbours(capture)
    script = asset("frame.js") + ("#pdf" if capture.mime == "application/pdf" else "")
    return render(
        "frame.html", capture=capture, src=src, script=script, previous=previous, next=following
    )


def problem_page(
    status: int, message: str, url: str | None = None, at: str | None = None, words: str = ""
) -> str:
    """The page for an error. `url` and `at` name the capture that is lacking or hidden.

    `words` is a query that was taken for an address, and could be searched for instead.
    """
    try:
        url = url and typed_url(url)
    except UsageError:
        url = None
    alternatives = Alternatives()
    if url and status in (404, 451):
        alternatives = _alternatives(url, at, elsewhere=status == 404)
    return render(
        "problem.html",
        status=status,
        message=message,
        url=url,
        alternatives=alternatives,
        words=words,
    )


def nearest_or_problem(url: str, at: str | None, words: str = "") -> Capture:
    """The capture that a page is about. Without one, the request ends with what else to try."""
    try:
        return visit().view.find(url, at)
    except (NotArchived, Blocked) as error:
        status = 451 if isinstance(error, Blocked) else 404
        abort(Response(problem_page(status, str(error), url, at, words), status))


def _alternatives(url: str, at: str | None, *, elsewhere: bool) -> Alternatives:
    view = visit().view
    archives = _other_archives(url, at) if elsewhere else []
    try:
        latest = view.captures(Selection(keys=key_ranges(url)), reverse=True)
        shown = (capture for capture in islice(latest, 200) if not capture.is_waiting)
        captures = list(islice(view.without_challenges(with_variants(shown)), _SUGGESTIONS))
        folder = url.partition("?")[0].rstrip("/").rpartition("/")[0] + "/"
        nearby = key_ranges(folder, Match.PREFIX) if folder.count("/") > 3 else ()
        pages = {
            page.urlkey: page
            for keys in filter(None, (nearby, key_ranges(url, Match.HOST)))
            for page in view.pages(Selection(keys=keys), _SUGGESTIONS)
        }
    except ArchiverError:
        # The error being shown matters more than the suggestions that go with it.
        return Alternatives(archives=archives)
    return Alternatives(captures, list(pages.values())[:_SUGGESTIONS], archives)


def _other_archives(url: str, at: str | None) -> list[tuple[str, str]]:
    timestamp = re.sub(r"[^0-9]", "", at or "")[:14] or dates.now()
    archives = []
    for name, address in visit().settings.portal.other_archives.items():
        if "{url}" not in address:
            address = address.rstrip("/") + "/{timestamp}/{url}"
        in_query = "?" in address.partition("{url}")[0]
        target = quote(url, safe="") if in_query else url
        archives.append((name, address.replace("{timestamp}", timestamp).replace("{url}", target)))
    return archives
