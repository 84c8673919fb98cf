"""The output of `archiver search --images`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import islice

import typer

from archiver.cli.output import counted, plain, print_json, say
from archiver.model.pictures import PictureSize
from archiver.search import SearchQuery, SortOrder
from archiver.search.pictures.types import PictureHit
from archiver.view import View

_PAGES_PRINTED = 3


def search_pictures(
    view: View,
    request: SearchQuery,
    url: str | None,
    *,
    sizes: Sequence[PictureSize],
    order: SortOrder,
    span: tuple[int, int | None],
    count: bool,
    as_json: bool,
) -> None:
    """Print the hits from one place up to another. A picture's URL gives its copies."""
    hits: Iterable[PictureHit]
    if url:
        within = SearchQuery("", request.since, request.until, crawls=request.crawls)
        capture = view.find(url, request.until or request.since)
        hits = view.pictures.copies(capture, None if within == SearchQuery() else within)
        total = len(hits)
    else:
        hits = view.pictures.hits(request, sizes=sizes, order=order)
        total = view.pictures.count(request, sizes=sizes) if count or not as_json else -1
    if count:
        print_json({"count": total}) if as_json else print(total)
        return
    for hit in islice(hits, *span):
        print_json(_fields(hit)) if as_json else _print(hit, None if url else _PAGES_PRINTED)
    if not as_json:
        more = " For all of them, add --all." if total > (span[1] or total) else ""
        say(f"{counted(total, 'picture')}.{more}" if total else "No pictures match.")


def _fields(hit: PictureHit) -> dict[str, object]:
    names = "url", "timestamp", "title"
    page = {f"page_{name}": getattr(hit.page, name, None) for name in names}
    words = {name: getattr(hit.page, name, "") for name in ("alt", "caption")}
    return asdict(hit) | page | words


def _print(hit: PictureHit, most_pages: int | None) -> None:
    typer.echo(typer.style(plain(hit.description[:200]), bold=True))
    print(plain(f"  {hit.timestamp}  {hit.url}  ({hit.width}×{hit.height}, {hit.mime})"))
    for url in hit.urls[1:most_pages]:
        print(plain(f"  also at {url}"))
    for page in hit.pages[:most_pages]:
        print(plain(f"  on {page.timestamp}  {page.url}  {page.title}"))
    if hit.more_pages or len(hit.pages[:most_pages]) < len(hit.pages):
        print("  and on other pages")
    print()
