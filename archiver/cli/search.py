"""`archiver search`."""

import re
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from archiver.archive import Archive
from archiver.cli.context import AsJson, CrawlFilter, Since, Until, open_archive
from archiver.cli.output import counted, plain, print_json, print_table, say, suggestion
from archiver.cli.pictures import search_pictures
from archiver.errors import UsageError
from archiver.model.capture import Capture
from archiver.model.dates import readable
from archiver.model.display import readable_url
from archiver.model.pictures import PictureSize
from archiver.search import Hit, Searcher, SearchQuery, SearchResults, SortOrder
from archiver.search.query.syntax import MAX_WORDS, parse
from archiver.search.searcher import MOST_HITS
from archiver.urls import Match

_FIELDS = (
    *("url", "timestamp", "title", "snippet", "score", "versions", "first", "last", "dates"),
    *("highlights", "site", "mime", "type", "language", "size", "digest", "sha256", "crawl"),
    "missing_words",
)
_CAPTURE_FIELDS = "url", "timestamp", "status", "mime", "digest", "sha256", "crawl"
_DEFAULT_LIMIT = 10


class SearchCommand(TyperCommand):
    """Parses `-word` as part of the query, since the only short option is `-h`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spaced = [f" {arg}" if re.match(r"-(?!-|h$)|--[^=]*\s", arg) else arg for arg in args]
        return super().parse_args(ctx, spaced)


COMMAND_CLASS = SearchCommand


def _flag(name: str, help_text: str) -> Any:
    return typer.Option(name, help=help_text)


def search(
    context: typer.Context,
    query: Annotated[list[str], typer.Argument(help="Words, with any operators; or a URL.")],
    since: Since = None,
    until: Until = None,
    crawl: CrawlFilter = None,
    limit: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="At most N hits; 10.")
    ] = None,
    offset: Annotated[int, typer.Option(min=0, metavar="N", help="Skip the first N.")] = 0,
    every: Annotated[bool, _flag("--all", "Every hit, streamed.")] = False,
    versions: Annotated[bool, _flag("--versions", "Every matching version, streamed.")] = False,
    count: Annotated[bool, _flag("--count", "Only the exact number of pages or versions.")] = False,
    sort: Annotated[SortOrder, typer.Option(help="The order of the hits.")] = SortOrder.RELEVANCE,
    explain: Annotated[bool, _flag("--explain", "Show the parts of each score.")] = False,
    facets: Annotated[
        bool, _flag("--facets", "Only counts by year, site, type, language.")
    ] = False,
    images: Annotated[bool, _flag("--images", "Pictures: one hit for each content.")] = False,
    sizes: Annotated[
        list[PictureSize] | None, _flag("--size", "With --images: only pictures of this size.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find pages by their words: one hit for each, best first. Access rules hide nothing here.

    \b
    All words must match, in any case, accent or inflection. Also:
      "a phrase"   a OR b   NOT a   -a   (a OR b) c   "a b"~5   a NEAR/5 b
      site:a.pt   type:pdf   lang:pt   title:word   inurl:word   link:a.pt/page
      crawl:NAME   category:NAME   from:2010   to:2015-06   date:2010..2015
      place:Braga   near:LAT,LON,KM

    A URL lists that URL's history. With --images, a picture's URL lists where it appears.
    """
    archive = open_archive(context)
    searcher = archive.unrestricted.search
    crawls = (archive.storage.crawl(crawl).name,) if crawl else ()
    request = SearchQuery(" ".join(query), since, until, crawls=crawls)
    url = searcher.url_meant(request.text)
    if limit is None and not (every or versions or url):
        limit = _DEFAULT_LIMIT
    offset = min(offset, sys.maxsize)
    end = None if limit is None else min(offset + limit, sys.maxsize)
    if (versions or explain or facets) if images else sizes:
        raise UsageError("--size needs --images, which takes no --versions, --explain or --facets.")
    for typed in searcher.unknown_places(request.text):
        say(plain(f"{typed} is no known place. Write it like place:Lisbon or near:38.72,-9.14,25."))
    if images:
        search_pictures(
            archive.unrestricted,
            request,
            url,
            sizes=sizes or (),
            order=sort,
            span=(offset, end),
            count=count,
            as_json=as_json,
        )
    elif url and not facets:
        history = archive.captures(url, match=Match.EXACT, crawl=crawl, since=since, until=until)
        if count:
            _print_count(sum(1 for _ in history), as_json)
        elif not _print_history(searcher, islice(history, offset, end), as_json):
            say(plain(f"No captures of {url}. To search for its words, put it in quotes."))
    elif count:
        if not (total := searcher.count(request, versions=versions)):
            _warn_if_unindexed(archive, searcher)
        _print_count(total, as_json)
    elif facets:
        if not (found := searcher.search(request, limit=0, facets=True)).total:
            _warn_if_unindexed(archive, searcher)
        _print_facets(found, as_json)
    elif versions or end is None or end > MOST_HITS:
        hits = searcher.hits(request, versions=versions, order=sort, explain=explain)
        if not (_print_hits(islice(hits, offset, end), as_json) or searcher.count(request)):
            _report_no_hits(archive, searcher, request)
    else:
        size = end - offset
        found = searcher.search(request, offset=offset, limit=size, order=sort, explain=explain)
        _print_hits(found.hits, as_json)
        if any(hit.missing_words for hit in found.hits):
            say(f"Pages with all of the words: {found.total}. The others lack some or all.")
        elif not found.total:
            _report_no_hits(archive, searcher, request)
        elif not as_json:
            about, more = "" if found.exact else "About ", " For all of them, add --all."
            say(f"{about}{counted(found.total, 'page')}.{more if found.more else ''}")
    parsed = parse("" if url else request.text)
    for typed in parsed.invalid_dates:
        say(f"{typed} is not a date, and was searched as words. Write it like date:2015-06.")
    if parsed.shortened:
        say(f"The query is too long: only its first {MAX_WORDS} words were searched.")


def _print_history(searcher: Searcher, captures: Iterable[Capture], as_json: bool) -> bool:
    """Each capture, with its title and opening words if it is indexed."""
    capture, versions = None, 0
    for capture in captures:
        hit = searcher.describe(capture)
        title, snippet, versions = (
            (hit.title, hit.snippet, hit.versions) if hit else ("", "", versions)
        )
        if as_json:
            row = {name: getattr(capture, name) for name in _CAPTURE_FIELDS}
            print_json(
                row | {"title": title, "snippet": snippet, "score": 0.0, "versions": versions}
            )
        else:
            print(plain(f"{capture.timestamp}  {capture.status or '-':<3}  {capture.url}  {title}"))
    return capture is not None


def _print_count(count: int, as_json: bool) -> None:
    print_json({"count": count}) if as_json else print(count)


def _print_hits(hits: Iterable[Hit], as_json: bool) -> bool:
    hit = None
    for hit in hits:
        if as_json:
            parts = {"explanation": hit.explanation} if hit.explanation else {}
            places = {"places": [place._asdict() for place in hit.places]}
            print_json({name: getattr(hit, name) for name in _FIELDS} | places | parts)
        else:
            _print_hit(hit)
    return hit is not None


def _print_hit(hit: Hit) -> None:
    span = " to ".join(dict.fromkeys(readable(end)[:10] for end in (hit.first, hit.last)))
    kind = "" if hit.type == "html" else f"[{hit.type}] "
    url = readable_url(hit.url)
    typer.echo(typer.style(plain(kind + (hit.title or url)), bold=True))
    print(plain(f"  {hit.timestamp}  {url}  ({counted(hit.versions, 'version')}, {span})"))
    if hit.snippet:
        parts = hit.snippet_parts()
        typer.echo(
            "  " + "".join(typer.style(plain(text), reverse=marked) for text, marked in parts)
        )
    if hit.missing_words:
        print(plain(f"  Missing: {', '.join(hit.missing_words)}"))
    if hit.explanation:
        terms = " + ".join(f"{name} {part:.3f}" for name, part in hit.explanation.items())
        print(f"  score {hit.score:.3f} = {terms}")
    print()


def _print_facets(found: SearchResults, as_json: bool) -> None:
    facets = {
        name: getattr(found.facets, name) for name in ("years", "sites", "types", "languages")
    }
    if as_json:
        counts = {name: {v.value: v.count for v in values} for name, values in facets.items()}
        print_json({"total": found.total, "exact": found.exact} | counts)
        return
    rows = [(name[:-1], v.value, v.count) for name, values in facets.items() for v in values]
    print_table(("facet", "value", "pages" if found.exact else "pages (estimated)"), rows)


def _warn_if_unindexed(archive: Archive, searcher: Searcher) -> bool:
    if searcher.count("", versions=True):
        return False
    # A store restored from a backup has no catalog either: this then fails, and names `rebuild`.
    if archive.storage.crawls():
        say(f"Nothing is indexed yet. To index what is stored: {suggestion(archive, 'index')}")
    else:
        say("Nothing is indexed yet: the archive has no crawl.")
    return True


def _report_no_hits(archive: Archive, searcher: Searcher, request: SearchQuery) -> None:
    if _warn_if_unindexed(archive, searcher):
        return
    if correction := searcher.did_you_mean(request.text):
        say(plain(f"No pages match. Did you mean: {correction}"))
    elif shorter := searcher.with_fewer_words(request):
        say(plain(f"No pages match. With a word less, some do: {'; '.join(shorter)}"))
    else:
        say("No pages match.")
