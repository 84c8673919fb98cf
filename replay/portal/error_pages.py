"""The portal's error pages, with suggestions for a URL that is not archived or is blocked."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from urllib.parse import quote

from flask import Response, abort

from archiver.errors import ArchiverError, Blocked, NotArchived, UsageError
from archiver.model import dates
from archiver.model.capture import Capture, Selection
from archiver.model.versions import with_variants
from archiver.search.results.listing import ListedPage
from archiver.urls import Match, key_ranges, typed_url
from replay.common.context import context
from replay.common.errors import ErrorResponse, log
from replay.portal import other_archives
from replay.portal.theme import render

_SUGGESTIONS = 8


@dataclass(frozen=True, slots=True)
class Alternatives:
    """Suggestions for a URL that cannot be shown: other dates, pages and archives."""

    dates: list[Capture] = field(default_factory=list)
    pages: list[Capture] = field(default_factory=list)
    #: Other archives' names, and their addresses for this URL.
    archives: list[tuple[str, str]] = field(default_factory=list)


def error_page(error: ErrorResponse, url: str | None = None, at: str | None = None) -> str:
    """The page for an error, without suggestions if finding them fails too."""
    try:
        return _render_error(error, url, at)
    except Exception as cause:
        log.warning("The page for a %d could not be made: %s", error.status, cause)
        return _render_error(error)


def missing_frame_page(error: ErrorResponse, url: str) -> str:
    """A short notice, in place of a frame within an archived page."""
    return render("missing_frame.html", failure=error, url=url)


def _render_error(
    error: ErrorResponse, url: str | None = None, at: str | None = None, words: str = ""
) -> str:
    """`url` and `at` name the capture that is missing or hidden.

    `words` is a query that was treated as a URL, and could be searched for instead.
    """
    try:
        url = url and typed_url(url)
    except UsageError:
        url = None
    status, alternatives = error.status, Alternatives()
    if url and status in (404, 451):
        alternatives = _alternatives(url, at, with_other_archives=status == 404)
    return render(
        "problem.html",
        status=status,
        message=error.message,
        is_reading_room=error.is_reading_room,
        listed=_listed(url) if url and error.is_reading_room else [],
        url=url,
        alternatives=alternatives,
        words=words,
        choice=other_archives.history_choice() if url and status == 404 else None,
        held=other_archives.held(url) if url and status == 404 else [],
    )


def find_or_abort(url: str, at: str | None, words: str = "") -> Capture:
    """The capture that a page is about. If there is none, abort with an error page."""
    try:
        return context().view.find(url, at)
    except (NotArchived, Blocked) as error:
        failure = ErrorResponse.of(error)
        abort(Response(_render_error(failure, url, at, words), failure.status))


def _listed(url: str) -> list[ListedPage]:
    with suppress(ArchiverError):
        return context().view.listed.of_url(url)
    return []


def _alternatives(url: str, at: str | None, *, with_other_archives: bool) -> Alternatives:
    view = context().view
    archives = _other_archives(url, at) if with_other_archives else []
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
    for name, address in context().settings.portal.other_archives.items():
        if "{url}" not in address:
            address = address.rstrip("/") + "/{timestamp}/{url}"
        in_query = "?" in address.partition("{url}")[0]
        target = quote(url, safe="") if in_query else url
        archives.append((name, address.replace("{timestamp}", timestamp).replace("{url}", target)))
    return archives
