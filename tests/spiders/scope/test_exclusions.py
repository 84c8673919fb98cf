"""An exclusion does what was meant or says why not, and holds for its whole series."""

import re

import pytest

from archiver.errors import UsageError
from archiver.model.crawl import Crawl, CrawlKind
from archiver.model.progress import Exclusion
from archiver.urls import Match, key_ranges, surt_key
from spiders.frontier import exclusions
from spiders.scope.exclusion_input import parse_address, parse_pattern
from tests.support.cli import run
from tests.support.crawled import links
from tests.support.crawling import crawl, kept

URLS = {
    1: "http://guia.pt/",
    2: "https://www.guia.pt/images/a.png",
    3: "http://porto.guia.pt:8080/images/b.pdf",
    4: "http://a.pt/images/c.png",
    5: "http://a.pt/news/images/d.png",
    6: "http://aguia.pt/imagesets",
    7: "http://a.pt/a%C3%A7%C3%A3o/print",
}


def excluded(exclusion):
    if exclusion.match is None:
        return [n for n, url in URLS.items() if re.search(exclusion.text, url)]
    ranges = key_ranges(exclusion.text, exclusion.match)
    return [n for n, url in URLS.items() if any(surt_key(url) in keys for keys in ranges)]


# The console's form sends the match "prefix" unless another is chosen.
@pytest.mark.parametrize("match", [None, Match.PREFIX])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/images/", [2, 3, 4]),
        ("/images/*", [2, 3, 4]),
        ("*/images/*", [2, 3, 4, 5]),
        ("/*.pdf", [3]),
        ("/ação/", [7]),
        ("*.guia.pt", [1, 2, 3]),
        (".guia.pt", [1, 2, 3]),
        ("https://*.guia.pt/*", [1, 2, 3]),
        ("*.guia.pt/images/", [2, 3]),
        ("guia.pt", [1, 2]),
        ("guia.pt/images/*", [2]),
        ("a.pt/*/print", [7]),
        ("www.a.pt/*/images/*.png", [5]),
        ("*.pt", list(URLS)),
    ],
)
def test_an_address_excludes_what_was_meant(text, match, expected):
    assert excluded(parse_address(text, match, ["pt"])) == expected


@pytest.mark.parametrize(
    ("text", "match", "cause"),
    [
        *((text, None, "names no site") for text in ("*.pdf", "images/", "index.php", "a.png")),
        ("guia*.pt", None, "subdomains"),
        (r"a.pt/.*\.pdf", None, "regular expression"),
        ("/", None, "every URL"),
        ("/images/", Match.HOST, "is a path"),
        ("*.guia.pt", Match.EXACT, "whole domain"),
    ],
)
def test_an_address_that_cannot_do_what_it_says_is_refused(text, match, cause):
    with pytest.raises(UsageError, match=cause):
        parse_address(text, match, ["pt"])


@pytest.mark.parametrize("text", ["^/images/", r"^www\.a\.pt", "/ação/"])
def test_a_pattern_that_no_url_can_match_is_refused(text):
    with pytest.raises(UsageError, match="would match nothing"):
        parse_pattern(text)


@pytest.mark.slow
def test_an_exclusion_on_an_older_crawl_holds_until_it_is_lifted_there(archive, web):
    web.page("http://a.pt/", links("/images/1", "/news"))
    for path in ("images/1", "news"):
        web.page(f"http://a.pt/{path}", path)
    for name in ("first", "second"):
        crawl(archive, "http://a.pt/", name=name)
    run(archive, "exclude", "/images/", "--crawl=first")
    crawl(archive, "http://a.pt/", name="third")
    crawl(archive, "http://a.pt/", name="other", series="other")
    assert set(kept(archive, "third")) == {"http://a.pt/", "http://a.pt/news"}
    assert kept(archive, "other") == kept(archive, "first")
    run(archive, "exclude", "/images/", "--remove", "--crawl=first")
    crawl(archive, "http://a.pt/", name="fourth")
    assert kept(archive, "fourth") == kept(archive, "first")


def test_refreshes_inherit_from_refreshes_and_keep_what_another_series_excludes():
    shop = Exclusion("http://shop.pt/", Match.HOST)
    news, domain, refresh, later = (
        Crawl.new(name, series, kind, started="20200101000000")
        for name, series, kind in (
            ("n", "news", CrawlKind.CRAWL),
            ("d", "domain", CrawlKind.CRAWL),
            ("r1", "refresh", CrawlKind.REFRESH),
            ("r2", "refresh", CrawlKind.REFRESH),
        )
    )
    refresh = exclusions.recorded(refresh, (shop,))
    assert exclusions.inherited([news, refresh], later) == (shop,)
    assert exclusions.affected([domain, news, refresh], news, shop) == [news, refresh]
    domain = exclusions.recorded(domain, (shop,))
    assert exclusions.affected([domain, news, refresh], news, shop) == [news]
