"""Budgets and bounds, and what each order fits into them."""

import pytest

from archiver.errors import UsageError
from pipelines import indexing
from tests.support.crawled import links
from tests.support.crawling import country, crawl, kept, refused
from tests.support.web import response


def endless(request):
    number = int(request.url.rpartition("/")[2].removesuffix(".png") or 0)
    if request.url.endswith(".png"):
        return response(request.url, type="image/png")
    return response(f"<img src=/{number}.png>" + links(2 * number + 1, 2 * number + 2))


@pytest.fixture
def endless_site(web):
    web.site("http://a.pt", endless)
    web.page("http://a.pt/robots.txt", status=404)
    web.redirect("http://a.pt/start", "/0")
    return "http://a.pt/start"


def first(count):
    paths = [f"{number}{ending}" for number in range(count) for ending in ("", ".png")]
    return {f"http://a.pt/{path}" for path in ("start", *paths)}


def test_a_sites_budget_counts_neither_embeds_nor_redirects(make_archive, endless_site):
    archive = make_archive({"crawl.max_pages_per_site": 5})
    assert crawl(archive, endless_site).state == "complete"
    assert set(kept(archive)) == first(5)
    assert refused(archive) == {f"http://a.pt/{n}": "site-budget" for n in range(5, 11)}


def test_a_domains_budget_covers_all_its_sites(make_archive, web):
    archive = make_archive({"crawl.max_pages_per_domain": 7, "crawl.active_sites": 2})
    seeds = [f"http://{name}.a.pt/" for name in "wxyz"]
    for seed in seeds:
        web.page(seed, links(1, 2, 3))
    crawl(archive, *seeds)
    assert len(kept(archive)) == 7
    assert set(refused(archive).values()) == {"domain-budget"}


def test_a_crawl_bounded_by_pages_finishes_their_embeds_and_can_go_on(archive, web, endless_site):
    assert crawl(archive, endless_site, name="c", max_pages=4).state == "bounded"
    assert set(kept(archive)) == first(4)
    assert crawl(archive, endless_site, name="c", max_pages=4).state == "bounded"
    assert crawl(archive, name="c", max_pages=9).state == "bounded"
    assert set(kept(archive)) == first(9)
    assert len(web.asked) == len(set(web.asked))


def test_the_bound_on_pages_is_exact_over_many_sites(make_archive, web):
    archive = make_archive({"crawl.active_sites": 4})
    country(web, sites=12, pages=10)
    crawl(archive, *(f"http://s{n}.pt/" for n in range(12)), max_pages=50)
    pages = [url for url in kept(archive) if not url.endswith(".png")]
    assert len(pages) == 50
    assert {f"http://{url.split('/')[2]}/logo.png" for url in pages} <= set(kept(archive))


def test_a_limit_that_is_just_enough_leaves_the_crawl_complete(archive, small_site):
    assert crawl(archive, small_site, max_pages=9).state == "complete"


def test_a_crawl_is_bounded_by_bytes_or_by_time(make_archive, endless_site):
    archive = make_archive({"crawl.min_delay": 0.01})
    assert crawl(archive, endless_site, name="bytes", max_bytes=2000).state == "bounded"
    assert 5 < len(kept(archive, "bytes")) < 25
    assert crawl(archive, endless_site, name="time", seconds=0.5).state == "bounded"


def test_a_long_queue_comes_back_from_the_catalog_in_order(make_archive, web, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    web.page("http://a.pt/", links(*range(60)))
    crawl(archive, "http://a.pt/", name="c", max_pages=3)
    crawl(archive, name="c")
    assert web.asked[2:] == [f"http://a.pt/{number}" for number in range(60)]


def test_a_name_cannot_be_taken_up_on_other_terms(archive, web):
    seed = country(web, sites=1, pages=3)
    crawl(archive, seed, name="c", scope="site", max_pages=1)
    for terms in ({"scope": "domain"}, {"series": "news"}):
        with pytest.raises(UsageError, match="Leave out"):
            crawl(archive, seed, name="c", **terms)
    crawl(archive, name="c")
    asked = len(web.asked)
    assert crawl(archive, seed, name="c").state == "complete"
    assert len(web.asked) == asked
    with pytest.raises(UsageError, match="is complete"):
        crawl(archive, "http://other.pt/", name="c")
    with pytest.raises(UsageError, match="no crawl named 'd' to resume"):
        crawl(archive, name="d")


@pytest.fixture
def small_site(web):
    pages = {
        "": links("a", "b", "c") + '<a href="d">eleições</a>',
        "a": links("a1", "a2", "d"),
        "b": links("d", "b1"),
        "a1": links("a11"),
        "d": links("/"),
    }
    for path in (*pages, "c", "a2", "b1", "a11"):
        web.page(f"http://a.pt/{path}", pages.get(path, path))
    return "http://a.pt/"


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("breadth-first", "a b c d a1 a2 b1 a11"),
        ("depth-first", "a a1 a11 a2 b b1 c d"),
        ("backlinks", "a d b c a1 a2 b1 a11"),
        # The seed gives 1/4 to each of a to d; a gives 1/12 to each of its links, and b 1/8.
        ("opic", "a d b c b1 a1 a2 a11"),
        ("focused", "d a b c a1 a2 b1 a11"),
    ],
)
def test_each_order_fetches_in_its_own_way(make_archive, web, small_site, order, expected):
    crawl(make_archive({"crawl.order": order, "crawl.focus_words": "ELEIÇÕES"}), small_site)
    assert [url.removeprefix(small_site) for url in web.asked[2:]] == expected.split()


def test_the_pagerank_order_starts_with_the_last_crawls_best_page(make_archive, web, small_site):
    archive = make_archive({"crawl.order": "pagerank"})
    crawl(archive, small_site, name="first")
    indexing.index(archive.storage, archive.settings)
    crawl(archive, small_site, name="second", max_pages=2)
    assert set(kept(archive, "second")) == {small_site, "http://a.pt/d"}


def test_the_sitemaps_of_an_index_are_read_only_as_pages_are_needed(archive, web):
    def listing(kind, item, urls):
        items = "".join(f"<{item}><loc>http://a.pt/{url}</loc></{item}>" for url in urls)
        return f'<?xml version="1.0"?><{kind}>{items}</{kind}>'

    web.page("http://a.pt/robots.txt", "Sitemap: /index.xml", type="text/plain")
    maps = [f"{number}.xml" for number in range(20)]
    web.page("http://a.pt/index.xml", listing("sitemapindex", "sitemap", maps), type="text/xml")
    for name in maps:
        pages = [f"{name}/{number}" for number in range(3)]
        web.page(f"http://a.pt/{name}", listing("urlset", "url", pages), type="text/xml")
    crawl(archive, "http://a.pt/", max_pages=6)
    assert [url[12:] for url in web.asked if url.endswith(".xml")] == ["index.xml", *maps[:2]]
