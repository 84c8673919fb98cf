"""Patching a crawl's failures, and the resources that stored QA results name."""

import pytest

from archiver.model.crawl import CrawlKind
from archiver.model.qa import MissingCause, MissingResource, PageCheck, SiteCheck
from archiver.storage.qa import QaResults
from spiders.recrawl.history import read_history
from tests.support.cli import run
from tests.support.crawling import ENGLISH, PORTUGUESE, crawl, kept
from tests.support.web import response

BROKEN = response("Try later", 500)


@pytest.fixture
def archive(make_archive):
    return make_archive({"crawl.retries": 0})


def patch(archive, *arguments, name="first"):
    return run(archive, "patch", "--crawl", name, "--json", "--no-index", *arguments).rows[0]


def known_to_refresh(archive):
    return {each.url: each for part in read_history(archive.storage.catalog) for each in part.known}


def lacks(archive, *urls):
    missing = tuple(MissingResource(url, MissingCause.NOT_ARCHIVED) for url in urls)
    page = PageCheck(url="http://a.pt/", timestamp="2020", text_match=1, missing=missing)
    check = SiteCheck(site="a.pt", run="", checked="20200101000000", pages=(page,))
    QaResults(archive.storage.stores, archive.storage.crawl("first").uid).save(check, None)


@pytest.mark.slow
def test_it_fetches_what_failed_and_what_only_that_leads_to(web, archive):
    links = ("/late", "/fine", "/gone", "http://b.com/", "http://c.com/", "http://down.pt/")
    web.page("http://a.pt/", '<img src="/a.png">' + "".join(f'<a href="{x}">x</a>' for x in links))
    web.page("http://a.pt/fine", "fine")
    for url in ("http://a.pt/late", "http://a.pt/a.png", "http://b.com/", "http://c.com/"):
        web.answer(url, BROKEN)
    first = crawl(archive, "http://a.pt/", name="first")
    before = known_to_refresh(archive)

    web.page("http://a.pt/late", '<a href="/fine">x</a><a href="/deep">x</a><img src="/b.png">')
    web.page("http://a.pt/deep", '<a href="http://other.pt/">x</a>')
    web.page("http://a.pt/b.png", "b", type="image/png")
    web.page("http://b.com/", PORTUGUESE)
    web.page("http://c.com/", ENGLISH)
    web.page("http://down.pt/", '<a href="/inside">x</a>')
    web.page("http://down.pt/inside", "inside")
    web.log.clear()
    assert patch(archive) == {
        "crawl": "first",
        "patches": ["first-patch-1"],
        "missing": ["http://a.pt/a.png"],
    }

    assert {
        url: why for url, why in kept(archive, "first-patch-1").items() if why != "support"
    } == {
        **{f"http://a.pt/{name}": "core" for name in ("late", "deep", "a.png", "b.png")},
        **{"http://down.pt/": "core", "http://down.pt/inside": "core", "http://b.com/": "linked"},
    }
    assert not {"http://a.pt/", "http://a.pt/fine", "http://a.pt/gone"} & set(web.asked)
    assert not [url for url in web.asked if "other.pt" in url]
    made = archive.storage.crawl("first-patch-1")
    assert (made.kind, made.series, made.patch_of) == (CrawlKind.PATCH, "patch", first.uid)

    # A refresh learns of the new pages, and its view of the others is unchanged.
    known = known_to_refresh(archive)
    assert "http://down.pt/inside" in known
    assert all(known[url] == each for url, each in before.items() if "late" not in url)

    web.page("http://a.pt/a.png", "a", type="image/png")
    web.log.clear()
    assert patch(archive, name="first-patch-1")["missing"] == []
    assert [url for url in web.asked if "robots" not in url] == ["http://a.pt/a.png"]
    assert patch(archive)["patches"] == []


@pytest.mark.slow
def test_it_keeps_the_crawls_rules(web, make_archive):
    archive = make_archive()
    web.page("http://a.pt/", "home")
    web.page("http://a.pt/robots.txt", "User-agent: *\nDisallow: /private", type="text/plain")
    web.page("http://a.pt/a.css", "p { background: url(/b.png) }", type="text/css")
    strict = "-s", 'scope.exclude=["secret"]', "-s", "crawl.min_delay=0.3"
    run(archive, *strict, "crawl", "http://a.pt/", "--crawl", "first", "--no-index")
    run(archive, "exclude", "http://a.pt/asked/", "--crawl", "first")
    names = ("private.js", "secret.js", "asked/a.js", "a.css")
    lacks(archive, *(f"http://a.pt/{name}" for name in names), f"http://127.0.0.1:{web.port}/a.js")
    web.log.clear()

    patch(archive)

    assert web.asked == [f"http://a.pt/{name}" for name in ("robots.txt", "a.css", "b.png")]
    assert web.log[2].started - web.log[1].finished >= 0.29
    assert web.log[1].headers["referer"] == "http://a.pt/"


@pytest.mark.slow
def test_a_patch_is_no_part_of_a_series(web, archive):
    web.page("http://a.pt/", PORTUGUESE + '<a href="/late">x</a>')
    web.answer("http://a.pt/late", BROKEN)
    crawl(archive, "http://a.pt/", name="zero", scope="site")
    crawl(archive, "http://a.pt/", name="first", scope="site")
    run(archive, "index")
    before = run(archive, "report", "persistence", "--json").rows
    web.page("http://a.pt/late", "late")

    run(archive, "patch", "--crawl", "first")

    assert run(archive, "report", "persistence", "--json").rows == before
    assert run(archive, "report", "crawl", "--json").rows[0]["crawl"] == "first"
    refused = run(archive, "report", "persistence", "--crawl", "first-patch-1", status=2)
    assert "is a patch" in refused.err


@pytest.mark.slow
def test_a_stopped_patch_is_resumed(web, make_archive):
    archive = make_archive({"crawl.retries": 0})
    web.page("http://a.pt/", "".join(f'<img src="/{n}.png">' for n in range(2)))
    for number in range(2):
        web.answer(f"http://a.pt/{number}.png", BROKEN)
    crawl(archive, "http://a.pt/", name="first")
    for number in range(2):
        web.page(f"http://a.pt/{number}.png", str(number), type="image/png")
    slow = "-s", "crawl.min_delay=20"
    stopped = run(archive, *slow, "patch", "--crawl", "first", "--max-time", "2s", "--no-index")
    assert "patch --crawl first-patch-1" in stopped.err

    assert patch(archive) == {"crawl": "first", "patches": ["first-patch-1"], "missing": []}
