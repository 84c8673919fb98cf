import gzip
import itertools
import time

import pytest

from spiders.robots import rules as robots_rules
from tests.support.crawled import Crawled, links
from tests.support.web import Web, response

RULES = "User-agent: *\nDisallow: /private\n"
HOME = links("/private", "/public") + "<img src=/private.png>"
OBEYED = {"/robots.txt", "/", "/public"}
ALL = OBEYED | {"/private", "/private.png"}


def add(web, name, robots):
    web.answer(f"http://{name}.pt/robots.txt", robots)
    web.page(f"http://{name}.pt/", HOME)


def text(body, status=200):
    return response(body, status, "text/plain")


def moved(target):
    return response(status=301, headers={"Location": target})


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    with Web() as web:
        add(web, "plain", text(RULES))
        add(web, "untidy", text(RULES.replace("\n", "\r").lower().encode("utf-8-sig")))
        add(web, "huge", text("#" * 500_000 + "\n" + RULES + "#" * 500_000))
        add(web, "not-found", text("User-agent: *\nDisallow: /", 404))
        add(web, "forbidden", text("", 403))
        add(web, "down", text("", 500))
        add(web, "mute", lambda request: iter(()))
        answers = itertools.chain([text("", 503)], itertools.repeat(text(RULES)))
        add(web, "recovers", lambda request: next(answers))
        add(web, "moved", moved("http://host.com/1"))
        for step in range(1, 5):
            web.redirect(f"http://host.com/{step}", f"/{step + 1}")
        web.answer("http://host.com/5", text(RULES))
        add(web, "loop", moved("/robots.txt"))
        add(web, "slow", text("User-agent: pt-webarchive\nCrawl-delay: 0.4"))
        add(web, "crowded", text(RULES))
        web.page("http://meta.pt/", "<meta name=ROBOTS content='noindex, NOFOLLOW'>" + HOME)
        web.page("http://tag.pt/", HOME, headers={"X-Robots-Tag": "nofollow"})
        web.page("http://rel.pt/", "<a rel=nofollow href=/public>")
        web.page("https://plain.pt/private")
        seeds = [url for url in web.answers if url.endswith(".pt/")]
        seeds += ["https://plain.pt/private", *(f"http://crowded.pt/private{n}" for n in range(10))]
        settings = {"crawl.retries": 1}
        with Crawled(tmp_path_factory.mktemp("a"), web, *seeds, settings=settings) as crawled:
            yield crawled


def asked(crawl, name):
    origin = f"http://{name}.pt"
    paths = {url.removeprefix(origin) for url in crawl.web.asked if url.startswith(origin)}
    return paths - {"/favicon.ico", "/sitemap.xml"}


@pytest.mark.parametrize("name", ["plain", "untidy", "huge", "moved", "recovers", "crowded"])
def test_the_rules_are_obeyed_from_the_first_request(crawl, name):
    assert crawl.asked(f"{name}.pt")[0] == "/robots.txt"
    assert asked(crawl, name) == OBEYED
    assert crawl.log[f"http://{name}.pt/private"][-1].outcome == "refused"


@pytest.mark.parametrize("name", ["not-found", "forbidden", "loop"])
def test_a_file_that_is_not_there_allows_everything(crawl, name):
    assert asked(crawl, name) == ALL


@pytest.mark.parametrize("name", ["down", "mute"])
def test_a_file_that_cannot_be_reached_forbids_everything(crawl, name):
    assert asked(crawl, name) == {"/robots.txt"}


def test_https_has_rules_of_its_own(crawl):
    assert "https://plain.pt/private" in crawl.captures


def test_the_file_is_asked_for_once_and_archived(crawl):
    assert crawl.web.asked.count("http://plain.pt/robots.txt") == 1
    assert crawl.captures["http://plain.pt/robots.txt"].scope == "support"


def test_crawl_delay_spaces_every_request(crawl):
    requests = [request for request in crawl.web.log if request.host == "slow.pt"]
    gaps = [after.started - before.finished for before, after in itertools.pairwise(requests)]
    assert len(gaps) >= 4 and min(gaps) >= 0.4


@pytest.mark.parametrize("name", ["meta", "tag"])
def test_nofollow_stops_links_but_not_embeds(crawl, name):
    assert asked(crawl, name) == {"/robots.txt", "/", "/private.png"}


def test_rel_nofollow_is_followed_by_default(crawl):
    assert "/public" in asked(crawl, "rel")


def test_rules_that_have_expired_are_read_again(tmp_path, web, monkeypatch):
    monkeypatch.setattr(robots_rules, "_MIN_LIFETIME", 1)
    brief = response("", type="text/plain", headers={"Cache-Control": "max-age=1"})
    add(web, "a", lambda request: text(RULES) if "http://a.pt/" in web.asked else brief)
    web.answer("http://a.pt/", lambda request: time.sleep(1.5) or response(HOME))
    with Crawled(tmp_path / "a", web, "http://a.pt/") as crawl:
        assert asked(crawl, "a") == OBEYED


@pytest.mark.parametrize(
    ("policy", "extra"),
    [("ignore-for-embeds", {"/private.png"}), ("ignore", {"/private.png", "/private"})],
)
def test_a_mandate_to_ignore_the_rules_is_used_and_recorded(tmp_path, web, policy, extra):
    add(web, "a", text(RULES))
    web.page("http://a.pt/public", "<a rel=nofollow href=/advert>")
    settings = {"crawl.robots": policy, "crawl.obey_rel_nofollow": True}
    with Crawled(tmp_path / "a", web, "http://a.pt/", settings=settings) as crawl:
        assert asked(crawl, "a") == OBEYED | extra
        assert f"robots: {policy}\r\n".encode() in gzip.decompress(crawl.warcs()[0].read_bytes())
