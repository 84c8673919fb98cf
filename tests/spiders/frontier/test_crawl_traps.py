import secrets
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from reports.crawl.report import crawl_report
from tests.support.crawled import Crawled, links
from tests.support.web import Web, response

BUDGET = 1000


def repeating(request):
    return response(f"Level {request.url.count('/')}" + links("a/b/"))


def calendar(request):
    day = date.fromisoformat(request.url.partition("?dia=")[2] or "2020-01-01")
    others = (day + timedelta(step) for step in (-30, -1, 1, 30))
    return response(f"Nada em {day}" + links(*(f"/?dia={other}" for other in others)))


def known_session(request):
    token = secrets.token_hex(16)
    return response(links(f"/a?PHPSESSID={token}", f"/b;jsessionid={token}"))


def unknown_session(request):
    return response(links(*(f"/{name}?visita=1{secrets.token_hex(16)}" for name in "ab")))


def filters(request):
    chosen = dict(parse_qsl(urlsplit(request.url).query))
    choices = (sorted((chosen | {key: value}).items()) for key in "abcde" for value in "1234")
    return response(links(*(f"/?{urlencode(choice)}" for choice in choices)))


def soft_404(request):
    return response(f"Não há {urlsplit(request.url).path}" + links("ajuda/", "mapa/", "inicio/"))


def endless_redirects(request):
    number = int(request.url.rpartition("/")[2].removesuffix("robots.txt") or 0)
    return response(status=302, headers={"Location": f"/{number + 1}"})


TRAPS = [repeating, calendar, known_session, unknown_session, filters, soft_404, endless_redirects]


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    with Web() as web:
        for trap in TRAPS:
            origin = f"http://{trap.__name__.replace('_', '-')}.pt"
            web.site(origin, trap)
            web.page(f"{origin}/robots.txt", status=404)
        web.redirect("http://loop.pt/", "/a")
        web.redirect("http://loop.pt/a", "/")
        for domain in "wild.pt", "blogspot.com":
            for number in range(30):
                web.page(f"http://s{number}.{domain}/", f"<html lang=pt>Olá {number}")
        names = [url for url in web.answers if url.startswith("http://s") and url.endswith("/")]
        web.page("http://portal.pt/", links(*names))
        seeds = [f"http://{trap.__name__.replace('_', '-')}.pt/" for trap in TRAPS]
        settings = {
            "crawl.max_pages_per_site": BUDGET,
            "crawl.max_sites_per_domain": 10,
            "crawl.max_query_combinations": 50,
        }
        arguments = *seeds, "http://loop.pt/", "http://portal.pt/"
        with Crawled(tmp_path_factory.mktemp("a"), web, *arguments, settings=settings) as crawled:
            yield crawled


def words(crawl, host):
    entries = [e for url, found in crawl.log.items() if f"//{host}/" in url for e in found]
    return {word for e in entries for word in (e.reason, *(e.notes or "").split(","))}


@pytest.mark.parametrize(
    ("name", "rule", "most"),
    [
        ("repeating", "repeated-segments", 8),
        ("calendar", "calendar", 150),
        ("unknown-session", "session-id", 150),
        ("filters", "parameter-explosion", 200),
        ("soft-404", "soft-404", 100),
        ("endless-redirects", "too-many-redirects", 15),
    ],
)
def test_a_trap_is_left_long_before_the_budget_and_the_log_names_it(crawl, name, rule, most):
    assert 2 < len(crawl.asked(f"{name}.pt")) <= most
    assert rule in words(crawl, f"{name}.pt")


def test_known_session_ids_make_no_new_urls(crawl):
    assert sorted(crawl.asked("known-session.pt")) == ["/", "/a", "/b", "/robots.txt"]


def test_a_redirect_loop_is_walked_once(crawl):
    assert crawl.asked("loop.pt") == ["/robots.txt", "/", "/a"]


def test_wildcard_names_share_a_budget_but_blogs_on_one_platform_do_not(crawl):
    homes = [url for url in crawl.web.asked if url.endswith("/")]
    assert sum(url.endswith(".wild.pt/") for url in homes) == 10
    assert sum(url.endswith(".blogspot.com/") for url in homes) == 30


def test_the_report_names_a_domain_of_endless_subdomains_once(crawl):
    traps = crawl_report(crawl.archive.tables, crawl.archive.storage.crawls()[0]).values[
        "sites_traps"
    ]
    named = [(row["site"], row["urls"]) for row in traps if row["site"].endswith("wild.pt")]
    assert named == [("wild.pt", 20)]
