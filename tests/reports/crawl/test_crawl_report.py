"""The crawl report, the log and the causes of loss, against a real server's own log."""

import gzip
import re
from collections import Counter

import pytest
from pytest import approx

from archiver.errors import NotArchived
from archiver.model.crawl_log import FetchOutcome, LogEntry
from reports.crawl import heritrix
from reports.crawl.report import crawl_report, site_report
from reports.persistence.report import persistence_report
from tests.support.cli import run
from tests.support.reports import web_report_of
from tests.support.warcs import Page, add_pages


@pytest.fixture(scope="module")
def archive(crawled):
    return crawled[0]


@pytest.fixture(scope="module")
def served(crawled):
    return crawled[1]


@pytest.fixture(scope="module")
def first(archive):
    return crawl_report(archive.tables, archive.storage.crawl("first")).values


def rows(values, name, *columns):
    return [tuple(row[column] for column in ("site", *columns)) for row in values[name]]


@pytest.mark.slow
def test_the_totals_are_those_of_the_servers_log_and_of_the_store(archive, served, first):
    captures = list(archive.captures(crawl="first"))
    assert first["requests"] == first["progress"][-1]["requests"] == len(served["first"])
    assert first["sites"] == len({request.host for request in served["first"]})
    assert first["captures"] == first["progress"][-1]["captures"] == len(captures)
    assert {kind["type"]: kind["captures"] for kind in first["types"]} == Counter(
        capture.mime for capture in captures
    )
    stored = (
        archive.storage.stores.primary.size(key) for key in {capture.file for capture in captures}
    )
    assert first["stored_bytes"] == sum(stored)


def test_two_copies_of_the_duplicate_page_are_saved(first):
    assert first["duplicates"] == 2
    assert 800 <= first["duplicate_bytes"] < 1000


def test_the_summary_status_and_the_report_give_one_saving(make_archive, web):
    archive, body = make_archive(), b"x" * 7000
    seeds = [f"http://a.pt/{number}" for number in range(3)]
    for url in seeds:
        web.page(url, gzip.compress(body, mtime=0), headers={"Content-Encoding": "gzip"})
    assert "2 duplicates saved 14.0 kB" in run(archive, "crawl", *seeds, "--no-index").err
    assert run(archive, "status", "--json").rows[0]["saved_bytes"] == 2 * len(body)
    assert crawl_report(archive.tables, archive.storage.crawls()[0]).values[
        "saved_bytes"
    ] == 2 * len(body)


def test_sites_are_admitted_and_refused_with_their_language(first):
    admitted = rows(first, "sites_admitted", "reason", "language")
    assert admitted[0] == ("aldeia.com", "linked", "pt")
    assert len(admitted) == 7
    assert rows(first, "sites_refused", "reason", "language") == [
        ("pueblo.com", "language", "es"),
        ("abroad.es", "foreign-tld", None),
    ]


def test_traps_limits_and_sites_built_by_scripts_are_named(archive, first):
    assert rows(first, "sites_traps", "reason") == [("a.pt", "repeated-segments")]
    assert rows(first, "sites_scripted", "example") == [("app.pt", "http://app.pt/")]
    latest = run(archive, "report", "crawl").out
    assert re.search(r"^big\.pt +site-budget +3 ", latest, re.M)


def test_a_crawl_is_reported_before_it_is_indexed(crawled, first):
    early = crawled[2]
    assert "not all indexed" in early["notes"][0]
    for name in ("requests", "outcomes", "progress", "sites_refused", "sites_traps"):
        assert early[name] == first[name]


def test_a_site_report_lists_every_request_of_the_last_crawl_of_the_site(archive, served):
    for site, crawl in (("a.pt", "second"), ("forgotten.pt", "first")):
        found = site_report(archive.tables, f"https://WWW.{site}/page").values
        assert found["crawl"] == crawl
        # A request that dies on a kept connection is sent again on a new one, as one fetch.
        asked = {request.url for request in served[crawl] if request.host == site}
        assert {entry["url"] for entry in found["log"]} == asked
    with pytest.raises(NotArchived, match=r"No crawl has asked anything of never\.pt"):
        site_report(archive.tables, "never.pt")


def test_an_imported_crawl_is_reported_from_its_captures(make_archive):
    archive = make_archive()
    page = Page("http://a.pt/", "12345", "20030101000000")
    again = Page("http://a.pt/copy", timestamp="20030301000000", revisit_of=page)
    add_pages(archive, "old", [page, again], index=True)
    found = crawl_report(archive.tables, archive.storage.crawl("old")).values
    assert [found[name] for name in ("captures", "duplicates", "saved_bytes")] == [2, 1, 5]
    assert found["progress"][-1]["timestamp"] >= "20030301000000"
    assert "no log" in found["notes"][0]


def test_the_log_has_heritrixs_twelve_fields(archive, served):
    lines = [line.split() for line in run(archive, "log", "--site", "a.pt").out.splitlines()]
    assert {len(fields) for fields in lines} == {12}
    by_url = {fields[3].removeprefix("http://a.pt"): fields for fields in lines}
    codes = {"/moved": "301", "/deleted": "410", "/drops": "-3", "/forbidden": "-9998"}
    assert {path: by_url[path][1] for path in codes} == codes
    (capture,) = archive.captures("http://a.pt/stays", crawl="second")
    time, _, _, _, hop, via, mime, _, timing, digest, _, notes = by_url["/stays"]
    assert re.fullmatch(r"2020-03-01T\d\d:\d\d:\d\d\.\d{3}Z", time)
    assert re.fullmatch(rf"{capture.timestamp}\d{{3}}\+\d+", timing)
    assert (hop, via, mime, digest) == ("L", "http://a.pt/", "text/html", f"sha1:{capture.digest}")
    assert notes.startswith("duplicate:digest")


def test_nothing_that_a_server_sends_can_add_a_field_or_a_line_to_the_log():
    entry = LogEntry(
        **{
            "url": "http://a.pt/é b",
            "time": 1500,
            "outcome": FetchOutcome.CAPTURED,
            "reason": "core",
        },
        **{"status": 200, "size": 7, "duration": 600, "mime": "text/html\n\x1b[2J x"},
    )
    assert heritrix.line(entry) == (
        "1970-01-01T00:00:02.100Z   200          7 http://a.pt/%C3%A9%20b - - "
        "text/html%0A%1B[2J%20x #000 19700101000001500+600 - - scope:core"
    )


def test_each_missing_url_gets_its_cause_and_the_unknown_are_not_dead(archive):
    found = persistence_report(archive.tables).values
    (deaths,), (pair,) = found["deaths"], found["pairs"]
    counts = {
        **{"site_gone": 1, "redirect": 1, "http_error": 1, "network_failure": 1, "replaced": 1},
        # Forbidden by robots.txt (two), on a site that hit its limit, and on a site never tried.
        "unknown": 4,
    }
    assert {cause: deaths[cause] * deaths["missing"] for cause in counts} == approx(counts)
    assert (pair["urls"], pair["urls_upper"]) == approx((5 / 14, 9 / 14))
    assert (pair["sites"], pair["sites_upper"]) == approx((4 / 7, 6 / 7))


def test_embeds_and_support_are_no_contents_of_our_own_crawl(archive):
    found = web_report_of(archive, archive.storage.crawl("first")).values
    assert (found["contents"], found["tlds"]) == (14, approx({"pt": 6 / 7, "com": 1 / 7}))
