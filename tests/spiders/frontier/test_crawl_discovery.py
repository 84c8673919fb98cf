import gzip

import pytest

from tests.support.crawled import Crawled, links
from tests.support.web import Web

#: Each is one site's home page, and must lead to /found and to nothing else.
MARKUP = {
    "link": '<A HREF=" found#part ">',
    "area": "<map><area href=found></map>",
    "frame": "<frameset><frame src=found></frameset>",
    "iframe": "<iframe src=found></iframe>",
    "refresh": "<meta http-equiv=Refresh content=\"0; URL='found'\">",
    "base": "<base href=/a/b/><a href=../../found>",
    "picture": "<picture><source srcset='found 2x'></picture>",
    "video": "<video><source src=found></video>",
    "poster": "<video poster=found></video>",
    "track": "<video><track src=found></video>",
    "audio": "<audio src=found></audio>",
    "object": "<object data=found></object>",
    "embed": "<embed src=found>",
    "script": "<script src=found></script>",
    "stylesheet": "<link rel=stylesheet href=found>",
    "style": "<style>p { background: url( 'found' ) }</style>",
    "import": '<style>@import "found";</style>',
    "attribute": '<p style="background: url(found)">',
    "location": "<script>window.location.href = '/found'; x = 'text/html' + 'a.b'</script>",
    "open": "<button onclick=\"window.open('found')\">",
    "bad-link": '<a href="http://[your-site/"><a href="mailto:a@a.pt"><a href=found>',
}
SITEMAP = '<?xml version="1.0"?><{0} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{1}</{0}>'


def sitemap(*urls, root="urlset", item="url"):
    return SITEMAP.format(root, "".join(f"<{item}><loc>{u}</loc></{item}>" for u in urls)).encode()


def add_sitemaps(web):
    web.page("http://maps.pt/")
    web.page("http://maps.pt/robots.txt", "Sitemap: http://maps.pt/index.xml", type="text/plain")
    children = "http://maps.pt/a.xml.gz", "http://maps.pt/b.xml.gz"
    index = sitemap(*children, root="sitemapindex", item="sitemap")
    web.page("http://maps.pt/index.xml", index, type="text/xml")
    web.page(children[0], gzip.compress(sitemap("http://maps.pt/a")), type="application/gzip")
    packed = gzip.compress(sitemap("http://maps.pt/b?x=1&amp;y=2"))
    web.page(children[1], packed, type="text/xml", headers={"Content-Encoding": "gzip"})


def add_feeds(web):
    feeds = "<link rel=alternate type=application/rss+xml href=rss>"
    web.page("http://feeds.pt/", feeds + "<link rel=alternate type=application/atom+xml href=atom>")
    rss = "<rss><channel><item><link>http://feeds.pt/story</link></item></channel></rss>"
    web.page("http://feeds.pt/rss", rss, type="application/rss+xml")
    atom = '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/entry"/></entry></feed>'
    web.page("http://feeds.pt/atom", atom, type="application/atom+xml")


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    with Web() as web:
        for name, markup in MARKUP.items():
            web.page(f"http://{name}.pt/", markup)
        web.page("http://srcset.pt/", '<img src="/s.png" srcset="/m.png 480w,\n/l.png 800w">')
        web.page(
            "http://header.pt/", headers={"Link": '</a.css>; rel="stylesheet", </b>; rel=next'}
        )
        web.page("http://css.pt/", "<link rel=stylesheet href=s/a.css>")
        web.page("http://css.pt/s/a.css", "@import url(b.css);", type="text/css")
        web.page("http://css.pt/s/b.css", "a { cursor: url(../c.png) }", type="text/css")
        legacy = '<meta charset=windows-1252><a href="/ação?q=ação">'.encode("cp1252")
        web.page("http://legacy.pt/", legacy, type="text/html")
        add_sitemaps(web)
        add_feeds(web)
        seeds = [url for url in web.answers if url.endswith("/")]
        with Crawled(tmp_path_factory.mktemp("a"), web, *seeds) as crawled:
            yield crawled


def found(crawl, name):
    return set(crawl.asked(f"{name}.pt")) - {"/", "/robots.txt", "/favicon.ico", "/sitemap.xml"}


@pytest.mark.parametrize("name", MARKUP)
def test_each_way_of_linking_is_followed(crawl, name):
    assert found(crawl, name) == {"/found"}


def test_every_size_of_a_picture_is_fetched(crawl):
    assert found(crawl, "srcset") == {"/s.png", "/m.png", "/l.png"}


def test_link_headers_are_followed(crawl):
    assert found(crawl, "header") == {"/a.css", "/b"}


def test_style_sheets_lead_to_their_own_embeds(crawl):
    assert found(crawl, "css") == {"/s/a.css", "/s/b.css", "/c.png"}


def test_a_link_in_a_legacy_page_is_encoded_as_a_browser_would(crawl):
    assert found(crawl, "legacy") == {"/a%C3%A7%C3%A3o?q=a%E7%E3o"}


def test_sitemaps_are_read_however_they_are_packed(crawl):
    assert found(crawl, "maps") >= {"/a", "/b?x=1&y=2"}


def test_feeds_lead_to_their_articles(crawl):
    assert found(crawl, "feeds") == {"/rss", "/atom", "/story", "/entry"}


def test_path_ascent_patterns_media_types_and_depth_shape_a_crawl(tmp_path, web):
    web.page("http://a.pt/x/y/start", links("/x/1", "/x/print", "/elsewhere", "/x/film"))
    web.page("http://a.pt/x/1", links("/x/2") + "<img src=/logo.png>")
    web.page("http://a.pt/x/2", links("/x/3"))
    web.page("http://a.pt/x/film", "...", type="video/mp4")
    settings = {
        "crawl.path_ascent": True,
        "crawl.max_depth": 2,
        "scope.include": ["/x/"],
        "scope.exclude": ["print$"],
        "scope.exclude_media_types": ["video/*"],
    }
    with Crawled(tmp_path / "a", web, "http://a.pt/x/y/start", settings=settings) as crawl:
        expected = {"/x/y/start", "/x/y/", "/x/", "/x/1", "/x/2", "/x/film", "/logo.png"}
        assert found(crawl, "a") == expected
        assert "http://a.pt/x/film" not in crawl.captures
