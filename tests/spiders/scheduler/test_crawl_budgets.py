"""What budgets and depth must not cut off."""

import pytest

from spiders.scope.blogs import is_blog
from tests.support.crawled import links
from tests.support.crawling import crawl, kept, refused
from tests.support.web import response


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("ana.blogs.sapo.pt", True),
        ("www.ana.blogs.sapo.pt", True),
        ("ana.wordpress.com", True),
        ("ana.blogspot.pt", True),
        ("x.ana.wordpress.com", False),
        ("blogs.sapo.pt", False),
        ("www.wordpress.com", False),
        ("noticias.sapo.pt", False),
        ("ana.blog", False),
    ],
)
def test_a_blog_is_a_name_directly_under_a_blog_host(host, expected):
    assert is_blog(host) is expected


@pytest.mark.slow
def test_each_blog_has_its_own_budget_and_wildcard_names_still_share_one(make_archive, web):
    limits = {"crawl.max_sites_per_domain": 3, "crawl.max_pages_per_domain": 8}
    archive = make_archive(limits | {"crawl.blog_hosts": "casa.pt", "crawl.active_sites": 2})
    parents = ("blogs.sapo.pt", "casa.pt", "wild.pt", "ana.blogs.sapo.pt")
    homes = [f"http://s{number}.{parent}/" for parent in parents for number in range(10)]
    for home in homes:
        web.page(home, links("/1"))
    web.page("http://portal.pt/", links(*homes))
    crawl(archive, "http://portal.pt/")
    found = [url.partition(".")[2].partition("/")[0] for url in kept(archive)]
    assert [found.count(parent) for parent in parents] == [20, 20, 6, 6]


@pytest.mark.parametrize("way", ["link", "redirect", "frame"])
def test_depth_starts_again_at_each_site(make_archive, web, way):
    archive = make_archive({"crawl.max_depth": 3})
    for number in range(4):
        here, onward = f"http://s{number}.pt", f"http://s{(number + 1) % 4}.pt/0"
        web.redirect(f"{here}/go", onward)
        ways = {"link": links(onward), "redirect": links("/go"), "frame": f"<iframe src={onward}>"}
        for step in range(5):
            web.page(f"{here}/{step}", links(f"/{step + 1}") + ways[way] * (step == 2))
    crawl(archive, "http://s0.pt/0")
    assert set(kept(archive)) >= {f"http://s{n}.pt/{step}" for n in range(4) for step in range(4)}
    assert refused(archive) == {f"http://s{n}.pt/4": "max-depth" for n in range(4)}


@pytest.fixture
def gallery(web):
    """A sitemap of three pages with four pictures each."""
    pictures = {
        page: "".join(
            f"<image:image><image:loc>http://a.pt/{page}-{n}.jpg</image:loc></image:image>"
            for n in range(4)
        )
        for page in "xyz"
    }
    urls = "".join(f"<url><loc>http://a.pt/{p}</loc>{each}</url>" for p, each in pictures.items())
    web.site("http://a.pt", lambda request: response(request.url))
    web.page("http://a.pt/robots.txt", "Sitemap: http://a.pt/map.xml", type="text/plain")
    web.page("http://a.pt/map.xml", f"<urlset>{urls}</urlset>", type="application/xml")
    return "http://a.pt/"


def test_a_sitemaps_pictures_use_no_page_budget(make_archive, gallery):
    archive = make_archive({"crawl.max_pages_per_site": 4})
    crawl(archive, gallery)
    assert refused(archive) == {}
    assert len(kept(archive)) == 1 + 1 + 3 + 12


def test_a_crawl_of_a_few_pages_does_not_fetch_all_of_a_sitemaps_pictures(archive, gallery):
    assert crawl(archive, gallery, max_pages=2).state == "bounded"
    assert not [url for url in kept(archive) if url.endswith(".jpg")]


def test_nofollow_is_obeyed_when_it_is_said_to_the_crawlers_own_name(make_archive, web):
    archive = make_archive({"crawl.user_agent": "Arquivo/1.0"})
    web.page("http://a.pt/", "<meta name=arquivo content=nofollow>" + links("/1"))
    web.page("http://b.pt/", links("/1"), headers={"X-Robots-Tag": "arquivo: nofollow"})
    web.page("http://c.pt/", links("/1"), headers={"X-Robots-Tag": "archiver: nofollow"})
    crawl(archive, "http://a.pt/", "http://b.pt/", "http://c.pt/")
    assert refused(archive) == {"http://a.pt/1": "nofollow", "http://b.pt/1": "nofollow"}
