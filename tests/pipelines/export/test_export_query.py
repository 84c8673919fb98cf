"""`export --query` judges each capture of a version by its own date and crawl."""

import json

import pytest

from archiver import Archive
from pipelines import indexing
from pipelines.export import ExportFilter
from tests.support.jobs import export
from tests.support.warcs import Page, add_pages

YEARS = ("2005", "2015", "2017")
WORDS = ("ponte", "rio")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Two pages that never change. The crawl `twin` saw one in the same second as `c2015`."""
    with Archive.create(tmp_path_factory.mktemp("source"), "pt", "a@b.pt") as archive:
        for year in YEARS:
            pages = [Page(f"http://a.pt/{w}", f"<p>{w}", f"{year}1231235959") for w in WORDS]
            add_pages(archive, f"c{year}", pages)
        add_pages(archive, "twin", [Page("https://a.pt/ponte", "<p>ponte", "20151231235959")])
        indexing.index(archive.storage, archive.settings)
        yield archive


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ("ponte", {}, "ponte:c2005 ponte:c2015 ponte:c2017 ponte:twin"),
        ("ponte date:2015", {}, "ponte:c2015 ponte:twin"),
        ("ponte from:2016", {}, "ponte:c2017"),
        ("ponte to:2014", {}, "ponte:c2005"),
        ("ponte to:9999", {"since": "2016"}, "ponte:c2017"),
        ("ponte crawl:c2015", {}, "ponte:c2015"),
        ("ponte crawl:twin OR crawl:c2005", {}, "ponte:c2005 ponte:twin"),
        ("rio (date:2005 OR date:2017)", {}, "rio:c2005 rio:c2017"),
        ("rio (date:2005 OR crawl:c2017)", {}, "rio:c2005 rio:c2017"),
        ("(ponte date:2005) OR (rio date:2017)", {}, "ponte:c2005 rio:c2017"),
        ("rio -date:2015", {}, "rio:c2005 rio:c2017"),
        ("rio -crawl:c2005", {"until": "2016"}, "rio:c2015"),
        ("ponte date:2010..2020", {"crawl": "twin"}, "ponte:twin"),
    ],
)
def test_only_the_captures_that_match_are_exported(source, tmp_path, query, options, expected):
    export(source, ExportFilter(query=query, **options), path := tmp_path / "texts.jsonl")
    rows = map(json.loads, path.read_text().splitlines())
    assert sorted(f"{row['text']}:{row['crawl']}" for row in rows) == expected.split()


def test_matches_that_are_read_in_many_partitions_come_once_each(source, monkeypatch):
    monkeypatch.setattr("archiver.search.results.sightings._PARTITION_SIZE", 1)
    found = source.unrestricted.search.sightings("ponte OR rio date:2017")
    assert sorted((each.urlkey, *each.timestamps) for each in found) == [
        ("pt,a)/ponte", "20171231235959"),
        ("pt,a)/rio", "20171231235959"),
    ]
