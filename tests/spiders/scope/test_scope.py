"""What a crawl keeps, and for what reason."""

import random
from collections import Counter
from typing import get_args

import pytest

from archiver.settings.crawling import Strategy
from tests.support.crawled import links
from tests.support.crawling import ENGLISH, PORTUGUESE, crawl, kept, log, refused

PNG = {"body": b"picture", "type": "image/png"}
PDF = {"body": b"%PDF-1.4", "type": "application/pdf"}


@pytest.fixture
def neighbours(web):
    """A national site, and one neighbour of each kind. Gives the seeds."""
    abroad = (
        "http://luso.com/",
        "http://english.com/",
        "http://luso.de/",
        "http://files.org/a.pdf",
    )
    embeds = '<iframe src="http://widget.de/"></iframe><link rel=stylesheet href="//cdn.net/a.css">'
    web.page("http://a.pt/", ENGLISH + links(*abroad, "/out", "http://moved.com/") + embeds)
    web.redirect("http://a.pt/out", "http://target.org/")
    web.page("http://target.org/", PORTUGUESE)
    web.redirect("http://moved.com/", "http://www.moved.com/")
    web.page("http://www.moved.com/", PORTUGUESE)
    inside = ("/more", "/en", "/a.pdf", "/both.png", "http://www.luso.com/www")
    outside = ("http://second.com/", "http://gov.b.pt/")
    web.page("http://luso.com/", PORTUGUESE + links(*inside, *outside) + "<img src=/both.png>")
    for url in ("luso.com/more", "www.luso.com/www", "luso.de/", "second.com/", "friend.com/"):
        web.page(f"http://{url}", PORTUGUESE)
    web.page("http://luso.com/en", ENGLISH + links("/behind-english"))
    web.page("http://luso.com/a.pdf", **PDF)
    web.page("http://luso.com/both.png", **PNG)
    web.page("http://files.org/a.pdf", **PDF)
    web.page("http://english.com/", f'<html lang="pt">{ENGLISH}<img src="/logo.png">')
    web.page("http://gov.b.pt/", ENGLISH)
    web.page("http://widget.de/", PORTUGUESE + links("http://hidden.pt/") + "<img src=/w.png>")
    web.page("http://widget.de/w.png", **PNG)
    web.page("http://cdn.net/a.css", "p { background: url(b.png) }", type="text/css")
    web.page("http://cdn.net/b.png", **PNG)
    web.page("http://embassy.fr/", ENGLISH + links("/visas", "http://friend.com/", "http://c.pt/"))
    web.page("http://embassy.fr/visas", ENGLISH)
    web.page("http://c.pt/", PORTUGUESE)
    web.redirect("http://parked.pt/", "http://social.com/parked")
    web.page("http://social.com/parked", ENGLISH + links("/everyone"))
    return ["http://a.pt/", "http://embassy.fr/", "http://parked.pt/"]


def by_reason(found):
    reasons = {}
    for url, reason in found.items():
        reasons.setdefault(reason, set()).add(url.removeprefix("http://"))
    return reasons


def test_each_url_is_kept_or_refused_for_the_reason_that_the_rule_gives(archive, neighbours):
    crawl(archive, *neighbours)
    assert by_reason(kept(archive)) == {
        "core": {"a.pt/", "a.pt/out", "gov.b.pt/", "c.pt/", "parked.pt/"},
        "seed": {"embassy.fr/", "embassy.fr/visas"},
        "linked": {"luso.com/", "luso.com/more", "luso.com/a.pdf", "luso.com/both.png"}
        | {"www.luso.com/www", "target.org/", "www.moved.com/"},
        "embed": {"widget.de/", "widget.de/w.png", "cdn.net/a.css", "cdn.net/b.png"},
        "support": {"moved.com/"},
    }
    assert by_reason(refused(archive)) == {
        "language": {"english.com/", "luso.com/en", "social.com/parked"},
        "foreign-tld": {"luso.de/"},
        "not-a-page": {"files.org/a.pdf"},
        "too-far-from-core": {"second.com/", "friend.com/"},
        "link-of-embed": {"hidden.pt/"},
    }
    languages = {entry.url: entry.language for entry in log(archive)}
    assert (languages["http://english.com/"], languages["http://luso.com/"]) == ("en", "pt")


def test_settings_narrow_linked_to_direct_links_and_widen_it_to_any_tld(make_archive, neighbours):
    archive = make_archive({"scope.direct_links_only": True, "scope.generic_tlds": ["*"]})
    crawl(archive, *neighbours)
    linked = {"luso.com/", "luso.de/", "target.org/", "www.moved.com/"}
    assert by_reason(kept(archive))["linked"] == linked


def test_a_crawl_after_another_checks_the_language_of_linked_sites_again(archive, web, neighbours):
    crawl(archive, *neighbours, name="first")
    web.page("http://a.pt/", PORTUGUESE)
    web.page("http://target.org/", ENGLISH)
    crawl(archive, after="first", name="second")
    second = kept(archive, "second")
    assert "http://target.org/" not in second
    assert "http://widget.de/" not in second
    assert second["http://luso.com/more"] == "linked"
    assert second["http://embassy.fr/visas"] == "seed"
    assert second["http://c.pt/"] == "core"


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("folder", {"a.pt/docs", "a.pt/docs/", "a.pt/docs/one"}),
        ("site", {"a.pt/docs", "a.pt/docs/", "a.pt/docs/one", "www.a.pt/docs-old"}),
        ("domain", {"a.pt/docs", "a.pt/docs/", "a.pt/docs/one", "www.a.pt/docs-old", "blog.a.pt/"}),
    ],
)
def test_a_narrow_scope_takes_what_surrounds_the_seed_and_its_embeds(archive, web, scope, expected):
    web.redirect("http://a.pt/docs", "/docs/")
    others = ("http://www.a.pt/docs-old", "http://blog.a.pt/", "http://b.pt/")
    web.page("http://a.pt/docs/", links("one", *others) + '<img src="http://b.pt/logo.png">')
    for url in ("http://a.pt/docs/one", "http://b.pt/logo.png", *others):
        web.page(url, PORTUGUESE)
    assert crawl(archive, "http://a.pt/docs", scope=scope).series == "sites"
    assert by_reason(kept(archive)) == {"core": expected, "embed": {"b.pt/logo.png"}}
    assert refused(archive)["http://b.pt/"] == "out-of-scope"


def test_a_seed_that_comes_late_reopens_what_its_domain_was_refused(make_archive, web, catalog_url):
    archive = make_archive({"catalog.url": catalog_url, "crawl.min_delay": 0.1})
    web.page("http://a.pt/", links("http://blog.b.pt/"))
    for step in range(4):
        web.redirect(f"http://old.pt/{step}", f"/{step + 1}" if step < 3 else "http://b.pt/")
    web.page("http://b.pt/")
    web.page("http://blog.b.pt/")
    crawl(archive, "http://a.pt/", "http://old.pt/0", scope="domain")
    assert "http://blog.b.pt/" in kept(archive)


def test_embeds_nest_only_so_deep(make_archive, web):
    archive = make_archive({"crawl.max_embed_depth": 2, "crawl.max_depth": 0})
    web.page("http://a.pt/", '<link rel="stylesheet" href="http://cdn.de/1.css">')
    for level in (1, 2, 3):
        web.page(f"http://cdn.de/{level}.css", f'@import "{level + 1}.css";', type="text/css")
    crawl(archive, "http://a.pt/")
    assert set(kept(archive)) == {"http://a.pt/", "http://cdn.de/1.css", "http://cdn.de/2.css"}
    assert refused(archive) == {"http://cdn.de/3.css": "max-embed-depth"}


HOSTS = ("a.pt", "b.pt", "c.pt", "d.com", "e.com", "f.org", "g.de")
MAX_DEPTH = 1


def random_web(web):
    """A random web of pages that link to and frame each other."""
    chance = random.Random(7)
    urls = [f"http://{host}/{number}" for host in HOSTS for number in range(16)]
    pages = {}
    for url in urls:
        near = [other for other in urls if other[:12] == url[:12]]
        linked = {*chance.sample(near, 2), chance.choice(urls)}
        framed = set(chance.sample(urls, chance.random() < 0.25))
        pages[url] = (chance.random() < 0.75, linked, framed)
        frames = "".join(f'<iframe src="{each}"></iframe>' for each in framed)
        web.page(url, (PORTUGUESE if pages[url][0] else ENGLISH) + links(*sorted(linked)) + frames)
    return pages


def reference_scope(pages, seeds):
    """The scope rule over the whole web at once, repeated until nothing changes."""
    depth, candidates, linked_to, embedded = dict.fromkeys(seeds, 0), set(), set(seeds), set()
    reasons, before = {}, None
    while before != (state := (dict(depth), dict(reasons), len(candidates), len(embedded))):
        before = state
        for url in list(depth):
            host, is_near = url.split("/")[2], depth[url] <= MAX_DEPTH
            is_generic = host.endswith((".com", ".org"))
            if host.endswith(".pt") and (url in embedded or (url in linked_to and is_near)):
                reasons[url] = "core"
            elif is_generic and url in candidates and is_near and pages[url][0]:
                reasons[url] = "linked"
            elif url in embedded:
                reasons[url] = "embed"
            else:
                continue
            for target in pages[url][2]:
                embedded.add(target)
                depth[target] = min(depth.get(target, 99), depth[url] if host in target else 0)
            for target in pages[url][1] if reasons[url] != "embed" else ():
                linked_to.add(target)
                depth[target] = min(depth.get(target, 99), depth[url] + 1 if host in target else 0)
                if reasons[url] == "core" or target.split("/")[2] == host:
                    candidates.add(target)
    return reasons


@pytest.mark.parametrize("order", get_args(Strategy))
def test_the_result_is_the_same_under_every_order_and_shuffled_seeds(make_archive, web, order):
    limits = {"crawl.max_depth": MAX_DEPTH, "crawl.max_embed_depth": 99, "crawl.active_sites": 3}
    archive = make_archive({"crawl.order": order, "crawl.focus_words": "biblioteca", **limits})
    pages, seeds = random_web(web), ["http://a.pt/0", "http://b.pt/5"]
    random.Random(order).shuffle(seeds)
    crawl(archive, *seeds)
    expected = reference_scope(pages, seeds)
    assert min(Counter(expected.values()).values()) >= 2
    assert "max-depth" in refused(archive).values()
    assert kept(archive) == expected


def test_a_shorter_path_found_late_lowers_the_depth_with_no_second_request(
    make_archive, web, catalog_url
):
    archive = make_archive({"catalog.url": catalog_url, "crawl.max_depth": 3})
    for step in range(6):
        web.page(f"http://a.pt/{step}", links(f"/{step + 1}"))
    web.page("http://slow.pt/robots.txt", "User-agent: *\nCrawl-delay: 1", type="text/plain")
    web.page("http://slow.pt/", links("http://a.pt/2"))
    crawl(archive, "http://a.pt/0", "http://slow.pt/")
    assert [url for url in web.asked if url[-1].isdigit()] == [f"http://a.pt/{n}" for n in range(6)]
    assert refused(archive) == {"http://a.pt/6": "max-depth"}


def test_a_file_that_will_be_refused_is_not_downloaded_whole(make_archive, web):
    archive = make_archive({"scope.exclude_media_types": "video/*"})
    unwanted = {"http://a.pt/film": "video/mp4", "http://files.com/all.zip": "application/zip"}
    web.page("http://a.pt/", links(*unwanted, "/all.zip"))
    for url, mime in {**unwanted, "http://a.pt/all.zip": "application/zip"}.items():
        web.page(url, bytes(3_000_000), type=mime)
    crawl(archive, "http://a.pt/")
    assert [refused(archive)[url] for url in unwanted] == ["media-type", "not-a-page"]
    assert all(entry.size < 500_000 for entry in log(archive) if entry.url in unwanted)
    assert archive.get("http://a.pt/all.zip") == bytes(3_000_000)
