"""Small invented webs, indexed on either search engine."""

from collections import namedtuple

from archiver import Archive
from pipelines import indexing
from pipelines.indexing.run import IndexRun
from tests.support.warcs import Page

IndexUpdate = namedtuple("IndexUpdate", ["written", "removed"])


def page(url, text="", *, title="", when="2020", lang="pt", head="", **options):
    """An HTML page. `when` is the first digits of its timestamp."""
    html = f'<!doctype html><html lang="{lang}"><title>{title}</title>{head}<body>{text}</html>'
    url = url if "://" in url else f"http://{url}"
    return Page(url, html.encode(), timestamp(when), **options)


def timestamp(start):
    return start + "00000615120000"[len(start) :]


def update(archive):
    """Update the search index from the tables, without reading any file."""
    with IndexRun.start(archive.storage, archive.settings, lambda *_: None) as run:
        run.update_stages()
    return IndexUpdate(run.summary.search_written, run.summary.search_removed)


def clear(archive):
    indexing.clear_search(archive.root, archive.settings.search)


def on_engine(archive, request):
    """The indexed archive, searched by the engine that the fixture's parameter names."""
    if request.param == "tantivy":
        return archive
    url = request.getfixturevalue("opensearch").new_url()
    moved = Archive.open(archive.root, {"search.url": url, "search.shards": 2})
    request.addfinalizer(moved.close)
    update(moved)
    return moved


def names(hits):
    """The hits' URLs without `http://`."""
    return [hit.url.removeprefix("http://") for hit in hits]


def found(searcher, query, **options):
    return names(searcher.search(query, **{"limit": 100} | options).hits)
