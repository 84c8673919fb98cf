"""A module here gives its web as `CRAWLS`, and its tests run on both engines."""

import pytest

from archiver import Archive
from pipelines.indexing import index
from tests.support.searching import on_engine
from tests.support.warcs import add_pages


@pytest.fixture(scope="module")
def embedded(request, tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("search"), "pt", "tests@example.org") as archive:
        for name, pages in request.module.CRAWLS.items():
            series, _, _ = name.partition("-")
            add_pages(archive, name, pages, series=series)
        index(archive.storage, archive.settings)
        yield archive


@pytest.fixture(scope="module", params=["tantivy", "opensearch"])
def indexed(embedded, request):
    return on_engine(embedded, request)


@pytest.fixture
def searcher(indexed):
    return indexed.unrestricted.search


@pytest.fixture
def with_settings(indexed):
    def searcher(settings):
        return Archive.open(indexed.root, indexed.overrides | settings).unrestricted.search

    return searcher
