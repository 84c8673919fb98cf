"""The web report, on a web small enough for every figure to be worked out on paper."""

import csv
import tomllib
from xml.etree import ElementTree

import pytest
from pytest import approx

from archiver import Archive
from archiver.errors import NotArchived, UsageError
from reports.common import crawls
from reports.common.contents import ContentFilter
from tests.support.cli import run
from tests.support.reports import web_report_of
from tests.support.warcs import Page, add_pages

PORTUGUESE = (
    "O arquivo guarda as páginas do país para que todos as possam ler daqui a muitos anos, "
    "mesmo quando os sítios já tiverem desaparecido da rede e ninguém se lembrar deles."
)
ENGLISH = (
    "The archive keeps the pages of the country so that anyone can read them many years from "
    "now, even when the sites have vanished from the network and nobody remembers them."
)
PNG = b"\x89PNG\r\n\x1a\n" + bytes(492)
APACHE, NGINX = {"Server": "Apache/2.4 (Debian)"}, {"Server": "nginx"}
NOON = "20200110120000"


def html(size, text, *links, start="<!DOCTYPE html><html lang=pt><title>T</title>", more=""):
    anchors = "".join(f'<a href="{link}"></a>' for link in links)
    return f"{start}<p>{text}</p>{anchors}{more}".encode().ljust(size)


def at_noon(url, body=b"", **details):
    return Page(url, body, NOON, **details)


DUPLICATE = html(2000, PORTUGUESE)
ORIGINAL = at_noon("http://www.a.pt/twin", DUPLICATE, headers=APACHE)
#: Nine contents on four sites. The comments give each URL's length.
PAGES = [
    at_noon(  # 16
        "http://www.a.pt/",
        html(
            *(1000, PORTUGUESE, "http://b.pt/", "http://b.pt/", "http://c.com/deep"),
            *("http://abroad.es/", "/twin", "/gone"),
            more='<img src="http://d.pt/logo.png" alt=""><img src="x"><img src="y"><img src="z">',
        ),
        headers=APACHE | {"Last-Modified": "Tue, 07 Jan 2020 12:00:00 GMT"},
    ),
    ORIGINAL,  # 20
    at_noon("http://www.a.pt/twin?copy=1", revisit_of=ORIGINAL, headers=APACHE),  # 27
    at_noon("http://www.a.pt/photo.gif", PNG, mime="image/gif", headers=NGINX),  # 25
    at_noon(  # 13
        "https://b.pt/",
        html(3000, ENGLISH, "http://www.a.pt/", "http://c.com/", start="<html>"),
        mime="text/html",
        headers=NGINX | {"Last-Modified": "never"},
    ),
    at_noon("https://b.pt/mirror", DUPLICATE, headers=NGINX),  # 19
    Page("http://c.com/deep", "Down for repairs", "20200110110000", status=503),
    at_noon(  # 17
        "http://c.com/deep",
        html(20_000, PORTUGUESE, "https://b.pt/"),
        mime="text/html; charset=iso-8859-1",
        headers=APACHE,
    ),
    at_noon("http://c.com/notes.txt", ENGLISH.ljust(500), mime="text/plain", headers=APACHE),  # 22
    at_noon("http://d.pt/logo.png", PNG + bytes(500), mime="image/png"),  # 20
    # None of these is a content.
    Page("http://www.a.pt/gone", html(900, ENGLISH, "http://d.pt/"), "20200110110000"),
    at_noon("http://www.a.pt/gone", "Gone", status=404),
    at_noon("http://www.a.pt/robots.txt", "User-agent: *", mime="text/plain"),
    at_noon("http://e.pt/", status=301, headers={"Location": "http://www.a.pt/"}),
]
EXPECTED = {
    "contents": 9,
    "sites": 4,
    "contents_per_site": 9 / 4,
    "single_content_sites": 1 / 4,
    "small_sites": 1,
    "tlds": {"pt": 3 / 4, "com": 1 / 4},
    "www_sites": 1 / 4,
    "servers": {"Apache": 2 / 4, "nginx": 1 / 4, "unknown": 1 / 4},
    "url_length": (16 + 20 + 27 + 25 + 13 + 19 + 17 + 22 + 20) / 9,
    "dynamic": 1 / 9,
    "last_modified": 2 / 9,
    "size": (1000 + 3 * 2000 + 500 + 3000 + 20_000 + 500 + 1000) / 9,
    "languages": {"pt": 4 / 5, "en": 1 / 5},
    "duplicates": 1 - 7 / 9,
    "duplicates_within_sites": 1 / 9,
    "duplicates_across_sites": 1 / 9,
    # Of six pages, the home pages of a and b have two each, and c.com/deep has one.
    "outlinks_per_page": 5 / 6,
    "pages_without_outlinks": 3 / 6,
    "national_links": 5 / 6,
    "links_to_home": 4 / 5,
    "contents_with_inlinks": 3 / 9,
    "sites_with_inlinks": 3 / 4,
    "https": 2 / 9,
    "https_sites": 1 / 4,
    # Asked for: the two home pages, /deep, /twin and /gone.
    "broken_links": 1 / 5,
    "pages_with_broken_links": 1 / 6,
    "images_without_alt": 3 / 4,
    "pages_without_language": 1 / 6,
    "pages_without_title": 1 / 6,
    "pages_without_doctype": 1 / 6,
    "doctypes": {"HTML 5": 5 / 6, "none": 1 / 6},
    "pages_without_charset": 1 / 6,
    "wrong_charset": 1 / 6,
    "wrong_media_type": 1 / 9,
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("web") / "a", "pt", "t@example.org", {}) as made:
        add_pages(made, "2020", PAGES)
        older = [Page("http://old.pt/", html(700, PORTUGUESE), "20030501000000")]
        add_pages(made, "2003", older, index=True)
        yield made


@pytest.fixture(scope="module")
def written(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    result = run(archive, "report", "web", "--json", "--against", "2003", "--csv", folder)
    return result.rows[0], folder


@pytest.fixture
def values(written):
    return written[0]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_measure_equals_the_value_worked_out_on_paper(values, name):
    assert values[name] == approx(EXPECTED[name])


def test_the_default_is_the_latest_crawl_by_its_captures_not_the_last_imported(values):
    assert (values["crawl"], values["timestamp"]) == ("2020", NOON)


def test_measures_have_their_distributions(values):
    found = {
        name: {label: count for label, count in counts.items() if count}
        for name, counts in values["distributions"].items()
    }
    assert found["contents_per_site"] == {"1": 1, "2–10": 3}
    assert found["url_length"] == {"1–20": 6, "21–40": 3}
    assert found["last_modified"] == {"≤1 week": 1, "no date": 8}
    assert found["size"] == {"≤1": 4, "1–4": 4, "16–64": 1}
    assert found["duplicates"] == {"0": 6, "2": 1}
    assert found["outlinks_per_page"] == {"0": 3, "1": 1, "2": 2}
    assert found["contents_with_inlinks"] == {"0": 6, "1": 2, "2": 1}
    assert found["sites_with_inlinks"] == {"0": 1, "1": 1, "2": 2}
    assert found["national_links"] == {"a home page": 4, "a deeper page": 1, "outside the crawl": 1}


def test_each_media_type_has_its_size_and_that_of_its_text(values):
    kinds = {kind["type"]: kind for kind in values["media_types"]}
    assert (kinds["text/html"]["contents"], kinds["text/html"]["size"]) == (6, 5000)
    assert kinds["text/plain"]["text_size"] == len(ENGLISH)
    assert kinds["text/plain"]["text_ratio"] == approx(len(ENGLISH) / 500)
    assert kinds["image/png"]["text_size"] is None


def test_sites_are_ranked(values):
    # Solved by substitution for a→b, a→c, b→a, b→c, c→b, with d linking nowhere.
    assert {site["site"]: site["pagerank"] for site in values["top_sites"]} == approx(
        {"b.pt": 0.41214, "c.com": 0.31746, "www.a.pt": 0.22278, "d.pt": 1 / 21}, abs=1e-5
    )
    assert values["hubs"][0]["site"] == "www.a.pt"
    assert values["authorities"][0]["site"] == "c.com"


def test_the_column_beside_the_study_counts_texts_alone(archive, values):
    texts = values["texts_only"]
    assert (texts["contents"], texts["sites"], texts["size"]) == (7, 3, approx(30_500 / 7))
    alone = web_report_of(
        archive, archive.storage.crawl("2020"), ContentFilter(texts_only=True)
    ).values
    assert {name: alone[name] for name in texts} == texts
    assert values["study"]["duplicates"] == 0.155


def test_a_compared_crawl_has_none_for_what_it_cannot_measure(values):
    other = values["against"]
    assert (other["crawl"], other["contents"], other["size"]) == ("2003", 1, 700)
    assert other["national_links"] is other["images_without_alt"] is None


def test_a_crawl_is_filtered_by_top_level_domain(archive):
    crawl = archive.storage.crawl("2020")
    found = web_report_of(archive, crawl, ContentFilter.typed(False, [".PT"])).values
    assert (found["contents"], found["tlds"], found["national_links"]) == (7, {"pt": 1}, 2 / 5)
    with pytest.raises(NotArchived, match=r"no contents \(under \.ro\)"):
        web_report_of(archive, crawl, ContentFilter.typed(False, ["ro"]))
    with pytest.raises(UsageError, match="not a top-level domain"):
        ContentFilter.typed(False, ["p't"])


def test_the_tables_hold_the_same_numbers_unrounded(written):
    with (written[1] / "web-figures.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["Measure"]: row for row in csv.DictReader(file)}
    assert float(rows["Duplicates"]["2020"]) == approx(2 / 9)
    assert rows["Sites"] == {
        **{"Measure": "Sites", "2020": "4", "2003": "1", "2020, texts only": "3"},
        "Portugal, 2003": "46457",
    }


def test_the_summary_ends_with_limits_that_the_settings_accept(make_archive):
    archive = make_archive()
    film = Page("http://a.pt/film", bytes(2_600_000), mime="video/mp4")
    add_pages(archive, "one", [film, Page("http://a.pt/", "<p>Olá")], index=True)
    out = run(archive, "report", "web").out
    pasted = tomllib.loads(out[out.index("\n[crawl]\n") :].partition("\n\n")[0])["crawl"]
    crawl = make_archive({f"crawl.{key}": value for key, value in pasted.items()}).settings.crawl
    assert crawl.max_pages_per_site == 1000
    assert crawl.max_bytes == {"video/mp4": 10**7, "text/html": 10**6, "*": 10**9}


def test_what_is_missing_is_named_with_the_command_that_makes_it(make_archive):
    archive = make_archive()
    with pytest.raises(NotArchived, match="no crawl yet"):
        crawls.named_or_latest(archive.tables, None, None)
    add_pages(archive, "one", [Page("http://a.pt/", "<p>Olá")], series="news")
    with pytest.raises(NotArchived, match=r"not indexed yet.* index"):
        crawls.named_or_latest(archive.tables, None, None)
    with pytest.raises(NotArchived, match="The archive has: news"):
        crawls.named_or_latest(archive.tables, None, "domain")


def test_the_site_graph_is_written_as_csv(archive):
    assert run(archive, "graph").out.split() == [
        "source,target,links",
        *("b.pt,c.com,1", "b.pt,www.a.pt,1", "c.com,b.pt,1", "www.a.pt,b.pt,1", "www.a.pt,c.com,1"),
    ]


@pytest.mark.slow
def test_the_site_graph_is_written_as_graphml(archive, tmp_path):
    run(archive, "graph", "-o", tmp_path / "sites.graphml")
    root = ElementTree.parse(tmp_path / "sites.graphml").getroot()
    assert root.tag == "{http://graphml.graphdrawing.org/xmlns}graphml"
    nodes = root.findall("{*}graph/{*}node")
    contents = {node.get("id"): node.findtext("{*}data[@key='contents']") for node in nodes}
    assert contents == {"www.a.pt": "4", "b.pt": "2", "c.com": "2", "d.pt": "1"}
    edges = [(edge.get("source"), edge.get("target")) for edge in root.iterfind(".//{*}edge")]
    assert len(edges) == 5 and ("c.com", "b.pt") in edges and ("c.com", "www.a.pt") not in edges
