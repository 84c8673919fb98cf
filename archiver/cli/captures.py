"""`archiver captures` and `archiver get`."""

import sys
from operator import attrgetter
from typing import Annotated

import typer

from archiver.cli.context import AsJson, CrawlFilter, MatchOption, Since, Until, open_archive
from archiver.cli.output import plain, print_json, say
from archiver.model.rules import Visitor
from archiver.storage.audit import audit

_FIELDS = (
    *("url", "timestamp", "status", "mime", "digest", "sha256", "revisit", "scope", "crawl"),
    *("file", "offset", "length", "urlkey", "size", "method", "redirect", "truncated"),
    *("original_url", "original_timestamp", "at"),
)
_values = attrgetter(*_FIELDS)


def captures(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(help="Without it, every capture.")] = None,
    match: MatchOption = None,
    crawl: CrawlFilter = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
) -> None:
    """List captures, by URL and then by time. Access rules hide nothing here."""
    archive = open_archive(context)
    capture = None
    for capture in archive.captures(url, match=match, crawl=crawl, since=since, until=until):
        if as_json:
            print_json(dict(zip(_FIELDS, _values(capture), strict=True)))
        else:
            kind = "revisit" if capture.revisit else "full"
            line = f"{capture.at}  {capture.status or '-':<3}  {kind:<7}  "
            print(plain(f"{line}{capture.scope or '-':<7}  {capture.mime:<16}  {capture.url}"))
    if capture is None and not as_json:
        wider = " To list all of its site, add --match host." if url and not match else ""
        say(f"No captures.{wider}")


def get(
    context: typer.Context,
    url: Annotated[str, typer.Argument(help="The address, with or without http://.")],
    at: Annotated[
        str | None, typer.Option(metavar="DATE", help="The date to be nearest to; else the latest.")
    ] = None,
) -> None:
    """Write the decoded body of the best capture near a date.

    Access rules hide nothing here. Reading a capture that they hide goes in the audit log.
    """
    archive = open_archive(context)
    view = archive.unrestricted
    capture = view.find(url, at)
    if not archive.view(Visitor()).access_filter.admits(capture):
        audit(archive.storage, "view restricted", f"{capture.at} {capture.url}")
    with view.open(capture) as response:
        sys.stdout.buffer.writelines(response.body())
    if capture.redirect:
        say(plain(f"This capture is a redirect to {capture.redirect}"))
    if (capture.status or 0) >= 400:
        say(f"This capture is an error page (status {capture.status}).")
    if capture.truncated:
        say(plain(f"This capture was truncated ({capture.truncated})."))
