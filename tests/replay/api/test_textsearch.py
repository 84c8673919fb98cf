"""Arquivo.pt's API."""

import pytest

from archiver import Archive
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages


def article(url, title, text, timestamp):
    return Page(url, f'<html lang="pt"><title>{title}</title><p>{text}</p>', timestamp)


OLD = article("http://a.pt/?id=1&x=2", "Eleições", "O resultado da votação.", "20100101000000")
PAGES = [
    OLD,
    Page(OLD.url, timestamp="20150101000000", revisit_of=OLD),
    article(OLD.url, "Novas eleições", "Outra votação, anos depois.", "20180101000000"),
    article("http://b.pt/", "&lt;b&gt;", "A votação &lt;script&gt; do dia.", "20120101000000"),
    *(article(f"http://c.pt/{n}", "Igual", f"A votação {n}.", "20120101000000") for n in range(4)),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("text") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "first", PAGES)
        notes = Page("http://d.pt/notes.txt", "Notas da votação", mime="text/plain; charset=utf-8")
        add_pages(archive, "second", [notes], index=True)
        with Served(archive) as served:
            yield served


def items(served, **query):
    answer = served.get("/textsearch", **query)
    assert answer.status == 200, answer.text
    return answer.json["response_items"]


def test_a_hit_leads_to_its_capture_within_the_dates(served):
    (item,) = items(served, q="resultado", **{"from": "2015", "to": "2015"})
    expected = {"title": "Eleições", "originalURL": OLD.url, "tstamp": "20150101000000"}
    expected |= {"mimeType": "text/html", "contentLength": len(OLD.payload), "collection": "first"}
    assert (expected | {"date": "1420070400"}).items() <= item.items()
    assert "<em>resultado</em>" in item["snippet"]
    assert served.get(item["linkToOriginalFile"]).body == OLD.payload
    assert "<iframe" in served.get(item["linkToArchive"]).text
    assert "O resultado" in served.get(item["linkToNoFrame"]).text
    assert "O resultado da votação." in served.get(item["linkToExtractedText"]).text
    (described,) = served.get(item["linkToMetadata"]).json["response_items"]
    assert (expected | {"digest": item["digest"]}).items() <= described.items()


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({}, 7),
        ({"siteSearch": "http://www.a.pt/,b.pt"}, 2),
        ({"type": "html"}, 6),
        ({"collection": "second"}, 1),
        ({"language": "ja"}, 0),
        ({"dedupField": "site"}, 5),
        ({"dedupField": "site", "dedupValue": 1}, 4),
        ({"dedupField": "title", "dedupValue": 1}, 4),
        ({"dedupField": "url", "dedupValue": 2}, 8),
        ({"maxItems": 0}, 0),
    ],
)
def test_filters_and_limits(served, query, count):
    assert len(items(served, q="votação", **query)) == count


def test_next_page_leads_through_every_hit_once(served):
    pages = [served.get("/textsearch", q="votação", maxItems=3, fields="originalURL").json]
    while pages[-1]["next_page"]:
        pages.append(served.get(pages[-1]["next_page"]).json)
    found = [item for page in pages for item in page["response_items"]]
    assert len(found) == len({item["originalURL"] for item in found}) == 7
    assert {len(item) for item in found} == {1}
    assert [page["estimated_nr_results"] for page in pages] == [7, 7, 7]
    assert pages[0]["previous_page"] is None
    assert served.get(pages[1]["previous_page"]).json["response_items"] == found[:3]


def test_markup_in_a_page_is_escaped_in_its_snippet(served):
    (item,) = items(served, q="votação", siteSearch="b.pt")
    assert item["title"] == "<b>" and "&lt;script&gt;" in item["snippet"]


def test_version_history_lists_captures_from_the_newest(served):
    versions = items(served, versionHistory=OLD.url)
    assert [(item["tstamp"][:4], item["title"]) for item in versions] == [
        *(("2018", "Novas eleições"), ("2015", "Eleições"), ("2010", "Eleições"))
    ]
    assert items(served, versionHistory=OLD.url, offset=1, maxItems=1) == versions[1:2]
    assert items(served, versionHistory="nowhere.pt") == []


def test_a_capture_that_is_not_archived_has_no_text(served):
    assert served.get("/textextracted", m=f"{OLD.url}/20110101000000").status == 404
