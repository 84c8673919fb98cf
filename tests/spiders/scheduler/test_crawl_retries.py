"""Servers that fail for a while: what a patient visitor could have got is kept."""

import pytest

from spiders.worker.explain import why
from tests.spiders.scheduler.test_politeness import gaps, in_turn
from tests.support.crawled import links
from tests.support.crawling import PORTUGUESE, crawl, kept, log, progress, refused
from tests.support.web import response

CLOUDFLARE = response(links("/cdn-cgi/solve"), 403, headers={"cf-mitigated": "challenge"})
AWS = response(status=202, headers={"x-amzn-waf-action": "challenge", "Set-Cookie": "token=1"})
QUICK = {"crawl.unreachable_seconds": 0.3, "crawl.max_delay": 0}


@pytest.fixture
def archive(make_archive):
    return make_archive(QUICK)


def statuses(archive, url):
    return [entry.status for entry in log(archive) if entry.url == url]


def test_a_challenge_is_no_capture_and_is_tried_again_at_the_end(make_archive, web, catalog_url):
    archive = make_archive(QUICK | {"catalog.url": catalog_url})
    web.answer("http://a.pt/", in_turn(AWS, response(links("/1"))))
    web.page("http://a.pt/1")
    web.answer(
        "http://b.pt/robots.txt", in_turn(CLOUDFLARE, response("User-agent: *\nDisallow: /x"))
    )
    web.page("http://b.pt/", links("/x"))
    web.site("http://c.pt", CLOUDFLARE)
    web.answer("http://d.pt/", AWS)
    crawl(archive, *(f"http://{name}.pt/" for name in "abcd"), name="c")
    assert set(kept(archive)) == {"http://a.pt/", "http://a.pt/1", "http://b.pt/"}
    assert {capture.status for capture in archive.captures()} == {200, 404}
    assert refused(archive)["http://b.pt/x"] == "robots"
    for url in "http://c.pt/", "http://d.pt/":
        assert [(v.outcome, v.reason) for v in why(archive.storage, url)] == [
            ("failed", "challenge")
        ]
    assert [url for url in web.asked if "c.pt" in url] == ["http://c.pt/robots.txt"] * 2
    assert not any("cookie" in request.headers for request in web.log)
    assert min(gaps(web, "d.pt")[1:]) >= 0.25


def test_a_site_that_keeps_challenging_is_set_aside_with_that_reason(make_archive, web):
    archive = make_archive(QUICK | {"crawl.max_failures": 2})
    web.site("http://a.pt", CLOUDFLARE)
    web.page("http://a.pt/robots.txt", status=404)
    web.page("http://a.pt/", links(*range(30)))
    crawl(archive, "http://a.pt/", name="c")
    assert refused(archive) == {f"http://a.pt/{n}": "challenge" for n in range(30)}
    assert len(web.asked) == 2 + 2 + 2
    assert progress(archive, "c").counts.failed == 30


@pytest.mark.slow
def test_a_run_of_challenged_paths_does_not_cost_the_rest_of_the_site(archive, web):
    for number in range(6):
        web.answer(f"http://a.pt/login{number}", CLOUDFLARE)
    web.page("http://a.pt/", links(*(f"/login{number}" for number in range(6)), "/news"))
    web.page("http://a.pt/news")
    crawl(archive, "http://a.pt/")
    assert set(kept(archive)) == {"http://a.pt/", "http://a.pt/news"}


@pytest.mark.slow
def test_passing_errors_are_retried_and_once_more_at_the_end(make_archive, web):
    archive = make_archive(QUICK | {"crawl.retries": 1})
    errors = (429, 500, 503, 520, 521, 522, 523, 524)
    for status in errors:
        error = response(status=status)
        web.answer(f"http://s{status}.pt/", in_turn(error, error, response(links("/1"))))
        web.page(f"http://s{status}.pt/1")
    web.page("http://down.pt/", status=522)
    crawl(archive, "http://down.pt/", *(f"http://s{status}.pt/" for status in errors), max_pages=99)
    for status in errors:
        assert statuses(archive, f"http://s{status}.pt/") == [status, status, 200]
        assert f"http://s{status}.pt/1" in kept(archive)
    assert statuses(archive, "http://down.pt/") == [522] * 3


def test_the_last_try_waits_for_the_site_and_what_it_finds_has_a_last_try_too(make_archive, web):
    archive = make_archive({"crawl.retries": 0, "crawl.unreachable_seconds": 0.6})
    web.answer("http://a.pt/", in_turn(AWS, response(links("http://b.pt/"))))
    web.answer("http://b.pt/", in_turn(AWS, response()))
    crawl(archive, "http://a.pt/")
    assert set(kept(archive)) == {"http://a.pt/", "http://b.pt/"}
    assert gaps(web, "a.pt")[-1] >= 0.5


def test_a_foreign_page_that_gives_only_errors_is_not_refused_for_its_language(make_archive, web):
    archive = make_archive(QUICK | {"crawl.retries": 0})
    web.page("http://a.pt/", links("http://late.com/", "http://down.com/"))
    web.answer("http://late.com/", in_turn(response("Busy", 503), response(PORTUGUESE)))
    web.page("http://down.com/", "Busy", status=503)
    crawl(archive, "http://a.pt/")
    assert kept(archive)["http://late.com/"] == "linked"
    assert refused(archive) == {"http://down.com/": "server-error"}


def test_a_body_cut_short_is_fetched_again_and_all_its_links_are_followed(archive, web):
    body = links("/first") + " " * 200 + links("/last")
    whole, rules = response(body), response("User-agent: *\nDisallow: /first", type="text/plain")
    web.answer("http://a.pt/robots.txt", in_turn([rules[:-9]], rules))
    web.answer("http://a.pt/", in_turn([whole[:-100]], whole))
    web.page("http://a.pt/last")
    crawl(archive, "http://a.pt/")
    assert [bool(capture.truncated) for capture in archive.captures("http://a.pt/")] == [
        True,
        False,
    ]
    assert "http://a.pt/last" in kept(archive)
    assert refused(archive) == {"http://a.pt/first": "robots"}


@pytest.mark.parametrize("path", ["robots.txt", "1"])
def test_a_site_that_asks_for_an_hour_is_set_aside_and_the_crawl_ends(make_archive, web, path):
    archive = make_archive()
    web.page("http://a.pt/", links("/1", "/2"))
    web.page(f"http://a.pt/{path}", status=429, headers={"Retry-After": 3600})
    assert crawl(archive, "http://a.pt/", seconds=60).state == "complete"
    assert web.asked[-1] == f"http://a.pt/{path}"
    assert web.asked.count(web.asked[-1]) == 1
    assert set(refused(archive).values()) == {"wait-too-long"}


def test_shorter_waits_on_every_answer_add_up(make_archive, web):
    archive = make_archive(QUICK | {"crawl.max_wait": 2})
    web.site("http://a.pt", response(status=503, headers={"Retry-After": 1}))
    web.page("http://a.pt/robots.txt", status=404)
    web.page("http://a.pt/", links(*range(9)))
    crawl(archive, "http://a.pt/")
    assert web.asked[2:] == ["http://a.pt/0"] * 2
    assert refused(archive) == {f"http://a.pt/{n}": "wait-too-long" for n in range(1, 9)}


def test_a_picture_refused_to_another_site_is_asked_for_again_from_its_own(archive, web):
    web.page("http://a.pt/", "<img src=http://b.pt/x.png>" + links("http://b.pt/"))
    web.page("http://b.pt/", "<img src=/x.png>")
    web.answer("http://b.pt/x.png", in_turn(response(status=403), response(type="image/png")))
    crawl(archive, "http://a.pt/")
    tries = [(entry.status, entry.via) for entry in log(archive) if entry.url.endswith(".png")]
    assert tries == [(403, "http://a.pt/"), (200, "http://b.pt/")]


def test_a_site_that_is_always_busy_is_set_aside_and_not_called_down(make_archive, web):
    archive = make_archive(QUICK | {"crawl.retries": 0, "crawl.max_failures": 1})
    web.site("http://a.pt", response(status=429))
    web.page("http://a.pt/robots.txt", status=404)
    web.page("http://a.pt/", links(*range(5)))
    crawl(archive, "http://a.pt/")
    assert refused(archive) == {f"http://a.pt/{n}": "server-error" for n in (2, 3, 4)}
