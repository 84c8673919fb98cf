"""Counters, JSONP, short dates and item fields, as at the Internet Archive and Arquivo.pt."""

import json

import pytest

from archiver import Archive
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

HISTORY = [
    *(("200901", "A", 200), ("201001", "A", 200), ("201002", "B", 200), ("201003", "A", 200)),
    *(("201004", "gone", 404), ("201901", "B", 200), ("202001", "C", 200)),
]
GREEK = Page("http://b.pt/a b?x=%2F&y=é", "<p>ponte γέφυρα".encode("cp1253"))
GREEK.mime = "text/html; charset=windows-1253"
PAGES = [
    *(Page("http://a.pt/", body, f"{month}01000000", status) for month, body, status in HISTORY),
    GREEK,
    Page("http://b.pt/long?" + "a=/&" * 1500, "<p>A ponte comprida"),
    Page("http://b.pt/logo.png", b"\x89PNG\r\n\x1a\n", mime="image/png"),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("apis") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES, index=True)
        with Served(archive) as served:
            yield served


def table(served, **query):
    answer = served.get("/cdx/search/cdx", url="a.pt", output="json", **query)
    assert answer.status == 200, answer.text
    return answer.json


def test_dupecount_counts_the_earlier_rows_with_a_digest(served):
    header, *rows = table(served, showDupeCount="true")
    assert header[7:] == ["dupecount"]
    assert [row[7] for row in rows] == list("0102010")


def test_a_row_counts_what_was_passed_over_after_it(served):
    flags = dict.fromkeys(("showSkipCount", "lastSkipTimestamp", "showUniqCount"), "true")
    header, *rows = table(served, collapse="timestamp:4", **flags)
    assert header[7:] == ["skipcount", "groupcount", "endtimestamp", "uniqcount"]
    assert [row[7:] for row in rows[:2]] == [
        ["0", "1", "20090101000000", "1"],
        ["3", "4", "20100401000000", "3"],
    ]


@pytest.mark.parametrize("limit", [None, -3])
def test_filtered_captures_count_as_skipped(served, limit):
    query = {"fl": "skipcount", "filter": "statuscode:200"} | ({"limit": limit} if limit else {})
    assert [count for (count,) in table(served, **query)[1:]] == list("000100")[limit:]


def test_a_group_is_whole_at_the_end_of_a_reply_and_the_next_follows_it(served):
    query = {"fl": "groupcount", "collapse": "timestamp:4", "limit": 2, "showResumeKey": "true"}
    _, *rows, _, (key,) = table(served, **query)
    assert rows + table(served, resumeKey=key, **query)[1:] == [["1"], ["4"], ["1"], ["1"]]


@pytest.mark.parametrize(
    ("since", "until", "count"),
    [("201", "201", 5), ("1", "2", 7), ("0", "200", 1), ("20", "9", 7), ("20100000", "201099", 4)],
)
def test_a_date_is_any_start_of_a_timestamp(served, since, until, count):
    dates = {"from": since, "to": until}
    assert len(table(served, **dates)[1:]) == count
    assert len(served.get("/cdx", url="a.pt", **dates).text.splitlines()) == count
    history = served.get("/textsearch", versionHistory="a.pt", **dates).json
    assert history["estimated_nr_results"] == count
    assert served.get("/textsearch", q="ponte", **dates).status == 200


@pytest.mark.parametrize(("date", "year"), [("1", "2009"), ("2", "2020"), ("199", "2009")])
def test_a_short_date_can_be_one_to_be_near(served, date, year):
    answer = served.get("/wayback/available", url="a.pt", timestamp=date).json
    assert answer["timestamp"] == date
    assert answer["archived_snapshots"]["closest"]["timestamp"][:4] == year
    assert table(served, closest=date, limit=1)[1][1][:4] == year


@pytest.mark.parametrize("path", ["/wayback/available", "/cdx/search/cdx", "/textsearch"])
def test_callback_wraps_the_same_json(served, path):
    query = {"url": "a.pt", "output": "json", "q": "ponte"}
    script = served.get(path, callback="jQuery1.calls[0]", **query)
    assert script.headers.get_content_type() == "application/javascript"
    wrapped = json.loads(script.text.removeprefix("jQuery1.calls[0](").removesuffix(");\n"))
    if path == "/textsearch":
        del wrapped["request_parameters"]["callback"]
    assert wrapped == served.get(path, **query).json
    for name in ("alert(1);f", "<b>", "f" * 129):
        refusal = served.get(path, callback=name, **query)
        assert refusal.status == 400 and "callback" in refusal.json["error"]


@pytest.mark.parametrize("query", [{"q": "ponte"}, {"versionHistory": "b.pt/logo.png"}], ids=str)
def test_no_link_of_an_item_leads_to_an_error(served, query):
    items = served.get("/textsearch", **query).json["response_items"]
    assert len(items) == (2 if "q" in query else 1)
    for item in items:
        assert item["linkToScreenshot"] is None and item["linkToArchive"]
        for name, link in item.items():
            if name.startswith("linkTo") and link:
                assert served.get(link, follow=True).status == 200, name


def test_every_described_field_can_be_asked_for(served):
    described = served.get("/openapi.json").json["components"]["schemas"]["Item"]["properties"]
    answer = served.get("/textsearch", q="γέφυρα", fields=",".join(described))
    (item,) = answer.json["response_items"]
    (capture,) = served.archive.captures(GREEK.url)
    assert (item["fileName"], item["offset"]) == (capture.file, capture.offset)
    assert item["encoding"] == "windows-1253"


def test_items_per_site(served):
    assert len(served.get("/textsearch", q="ponte", itemsPerSite=1).json["response_items"]) == 1
