"""`crawl`, `why` and `exclude` as an operator runs them, and the records that a crawl writes."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from archiver import Archive
from archiver.catalog import runs
from archiver.errors import UsageError
from archiver.model.crawl_log import FetchFailure, Refusal, Trap
from spiders.worker.explain import why
from spiders.worker.reason_texts import REASON_TEXTS
from tests.support.cli import run
from tests.support.crawled import links
from tests.support.crawling import ENGLISH, country, crawl, kept, records, refused
from tests.support.warcs import Page, add_pages


@pytest.fixture
def explained(archive, web):
    web.page("http://a.pt/robots.txt", "User-agent: *\nDisallow: /private", type="text/plain")
    web.page("http://a.pt/", links("/news"))
    web.page("http://a.pt/news", links("/private", "http://english.com/", "/later"))
    web.page("http://english.com/", ENGLISH)
    add_pages(archive, "old", [Page("http://a.pt/later", "old", "20010101000000")])
    crawl(archive, "http://a.pt/", name="short", max_pages=2)
    crawl(archive, "http://a.pt/", name="whole")
    return archive


@pytest.mark.slow
def test_why_gives_each_crawls_outcome_rule_and_chain(explained):
    rows = run(explained, "why", "a.pt/later", "--json").rows
    assert [(row["crawl"], row["outcome"], row["reason"], row["via"]) for row in rows] == [
        ("old", "captured", "imported", None),
        ("short", "queued", "crawl-bounded", "http://a.pt/news"),
        ("whole", "captured", "core", "http://a.pt/news"),
    ]
    assert rows[1]["chain"] == ["http://a.pt/", "http://a.pt/news", "http://a.pt/later"]
    said = run(explained, "why", "http://english.com/", "--crawl", "whole").out
    assert all(part in said for part in ("refused (language)", "language en", "from http://a.pt/"))
    assert why(explained.storage, "http://a.pt/private")[-1].reason == "robots"
    assert why(explained.storage, "http://a.pt/unknown") == []

    twin = why(explained.storage, "https://a.pt/news")[-1]
    assert twin.explanation.startswith("The crawl did not meet https://a.pt/news. This is about")
    run(explained, "exclude", "a.pt/later", "--crawl=short")
    queued = why(explained.storage, "a.pt/later")[1]
    assert (queued.outcome, queued.reason) == ("queued", "excluded")


def test_every_reason_has_a_meaning_and_is_in_the_manual():
    manual = "".join(
        page.read_text() for page in (Path(__file__).parents[3] / "docs").rglob("*.md")
    )
    for reason in (*Refusal, *Trap, *FetchFailure):
        assert REASON_TEXTS[reason]
        assert f"`{reason}`" in manual


@pytest.mark.slow
def test_an_exclusion_outlives_the_catalog_and_binds_the_next_crawl_until_lifted(archive, web):
    seed = country(web, sites=3, pages=1)
    crawl(archive, seed, name="first")
    run(archive, "exclude", "s1.pt", "--crawl=first")
    archive.close()
    for path in archive.root.glob("catalog.sqlite*"):
        path.unlink()
    run(archive, "rebuild", "--no-index")
    crawl(archive, seed, name="second")
    assert not any("s1.pt" in url for url in kept(archive, "second"))
    run(archive, "exclude", "s1.pt", "--remove", "--crawl=second")
    crawl(archive, seed, name="third")
    assert kept(archive, "third") == kept(archive, "first")


@pytest.mark.slow
def test_scrapys_own_command_runs_the_same_crawl_from_the_archives_folder(make_archive, web):
    seed, ours, theirs = country(web, sites=2, pages=3), make_archive(), make_archive()
    crawl(ours, seed)
    (theirs.root / "seeds.txt").write_text(seed)
    command = [sys.executable, "-m", "scrapy", "crawl", "national", "-a", "crawl=c", "-a"]
    subprocess.run([*command, "seeds=seeds.txt"], cwd=theirs.root, check=True)
    assert kept(theirs, "c") == kept(ours)
    assert refused(theirs) == refused(ours)
    wrong = subprocess.run([*command, "seeds=no.txt"], cwd=theirs.root, capture_output=True)
    assert wrong.returncode == 2
    assert wrong.stderr.startswith(b"Cannot read the seed list")


def test_a_terminal_sees_live_progress_and_standard_output_only_the_result(archive, web):
    terminal, end = pty.openpty()
    command = archive.command("crawl", country(web, sites=2, pages=3), "--no-index", "--json")
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=end, env=os.environ | {"TERM": "xterm"}
    )
    shown = os.read(terminal, 2**16).decode()
    os.close(terminal)
    os.close(end)
    assert "Scope: national" in shown
    assert "\r\x1b[K10 fetched" in shown
    assert b'"state": "complete", "fetched": 10, "pages": 6' in done.stdout


def test_repeats_become_revisits_across_urls_and_crawls_at_simulated_dates(make_archive, web):
    seed = country(web, sites=2, pages=2)
    archive = make_archive({"crawl.simulated_date": "2015-03-01"})
    crawl(archive, seed, name="first")
    crawl(archive, seed, name="second")
    first, second = (list(archive.captures(crawl=name)) for name in ("first", "second"))
    assert sorted(c.url.rpartition("/")[2] for c in first if c.revisit) == [
        "logo.png",
        "robots.txt",
    ]
    assert {c.original for c in second} == {c.place for c in first if not c.revisit}
    assert {capture.timestamp[:8] for capture in first} == {"20150301"}
    kinds = [header["WARC-Type"] for header in records(archive)]
    assert [kinds.count(kind) for kind in ("warcinfo", "request", "response")] == [2, 16, 6]


def test_a_complete_crawl_leaves_no_frontier_and_keeps_its_counts(make_archive, web, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    done = crawl(archive, country(web, sites=3, pages=3))
    with archive.storage.catalog.read() as connection:
        counts = runs.progress(connection, done.uid).counts
        assert not connection.exec_driver_sql("SELECT * FROM frontier_urls").all()
    assert (counts.fetched, counts.pages, counts.sites, counts.queued) == (len(web.log), 9, 3, 0)


@pytest.mark.parametrize(
    ("key", "value", "hint"),
    [
        ("scope.exclude", "(", "not a regular expression"),
        ("crawl.quiet_hours", "9-17", "09:00-17:30"),
        ("crawl.simulated_date", "yesterday", "not a date"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, key, value, hint):
    with pytest.raises(UsageError, match=f"{key}.*{hint}"):
        Archive.create(tmp_path, "pt", "tests@example.org", {key: value})
