"""One crawl whose seeds have different scopes."""

import pytest

from archiver.model.collection import SeedScope
from spiders.commands.console_output import run_and_report
from spiders.frontier.plan import CrawlPlan, SeedList, seed_candidate
from spiders.scope.claims import WIDER_SCOPES
from spiders.scope.rules import ScopeType
from spiders.seeds.lists import parse_seed
from tests.support.crawling import kept

PATHS = ("/", "/a/", "/a/one.html", "/b/two.html")


def serve(web, *hosts):
    everywhere = "".join(f'<a href="http://{h}{p}">x</a>' for h in hosts for p in PATHS)
    for host in hosts:
        for path in PATHS:
            web.page(f"http://{host}{path}", f'<img src="/logo.png">{everywhere}')
        web.page(f"http://{host}/logo.png", b"logo", type="image/png")


def whole(host):
    return {f"http://{host}{path}" for path in (*PATHS, "/logo.png")}


def test_each_seed_takes_its_own_scope(archive, web):
    hosts = ("page.pt", "folder.pt", "site.pt", "sub.site.pt", "domain.com", "sub.domain.com")
    serve(web, *hosts, "new.pt", "bare.pt", "unchosen.pt")
    web.redirect("http://old.pt/", "http://new.pt/a/")
    seeds = {
        "http://page.pt/": "page",
        "http://folder.pt/a/one.html": "folder",
        "http://site.pt/a/": "site",
        # The page is inside its site already when it comes to widen the scope to the domain.
        "http://domain.com/": "site",
        "http://domain.com/a/": "domain",
        "http://old.pt/": "folder",
        "bare.pt": "site",
    }
    candidates = (seed_candidate(parse_seed(u), WIDER_SCOPES[s]) for u, s in seeds.items())
    plan = CrawlPlan(seeds=SeedList(candidates), extent=ScopeType.PAGE)
    run_and_report(archive, plan, index=False)
    folders = {
        f"http://{h}{p}" for h in ("folder.pt", "new.pt") for p in (*PATHS[1:3], "/logo.png")
    }
    assert set(kept(archive)) == {
        *("http://page.pt/", "http://page.pt/logo.png", "http://old.pt/", *folders),
        *(url for host in ("site.pt", *hosts[4:], "bare.pt") for url in whole(host)),
    }


@pytest.mark.parametrize(
    ("url", "scope"),
    [
        ("https://a.pt/", "site"),
        ("https://a.pt/index.html", "site"),
        ("https://a.pt/eleicoes/", "folder"),
        ("https://a.pt/eleicoes/Default.aspx", "folder"),
        ("https://a.pt/2026/artigo.html", "page"),
        ("https://social.com/candidata", "page"),
        ("https://video.com/?v=1", "page"),
    ],
)
def test_an_address_implies_no_more_than_it_names(url, scope):
    assert SeedScope.implied_by(url) == scope
