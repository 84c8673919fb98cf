import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from archiver.extract import scripts
from archiver.extract.headers import RobotsDirectives, header_links, robots_header
from archiver.extract.links import Link, LinkKind, resolve
from archiver.extract.parsing import may_link, parse
from archiver.urls import normalize
from tests.support.tools import real_site

PAGE = "http://a.pt/dir/page.html?id=1"


def found(body, mime="text/html", charset=None, **options):
    """Each link as `kind target`, the target short if it is on the page's site."""
    body = body.encode(charset or "utf-8") if isinstance(body, str) else body
    links = parse(body, mime, charset, **options).resolved(PAGE)
    return [f"{link.kind} {link.url.removeprefix('http://a.pt')}" for link in links]


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<A HREF=Next.html>", ["link /dir/Next.html"]),
        ("<a\nhref = ' ../up#part '>", ["link /up"]),
        ('<a href="?id=2&amp;a=1&copy=2&#38;b">', ["link /dir/page.html?id=2&a=1&copy=2&b"]),
        ("<a href=/one><a href='http://[your-site/'><a href=/two>", ["link /one", "link /two"]),
        ("<a href=mailto:a@a.pt><a href=#top><a href=ftp://a.pt/><a href><a href=file:///x>", []),
        ("<a href=/a href=/b><a href=/a#x>", ["link /a"]),
        ('<a title="a > b" href="/x">', ["link /x"]),
        ("<a href=a><base href=//b.pt/c/><base href=/no/>", ["link http://b.pt/c/a"]),
        ("<map><area href=/north></map>", ["link /north"]),
        ("<frameset><frame src=/f><noframes><a href=/n>", ["frame /f", "link /n"]),
        ("<iframe src=/i></iframe><iframe srcdoc='<img src=/s>'>", ["frame /i", "embed /s"]),
        ("<meta http-equiv=Refresh content=\"3; URL='/new'\">", ["refresh /new"]),
        (
            "<meta http-equiv=refresh content=0;/new><meta http-equiv=refresh content=9>",
            ["refresh /new"],
        ),
        ('<img src="/s" srcset="/m 480w,\n/l 800w">', ["embed /s", "embed /m", "embed /l"]),
        (
            "<img srcset='/a,b.png 1x,/c, /d 2x, data:,x 3x'>",
            ["embed /a,b.png", "embed /c", "embed /d"],
        ),
        ("<picture><source srcset=/p.webp></picture>", ["embed /p.webp"]),
        ("<video src=/v poster=/p><track src=/t>", ["embed /v", "embed /p", "embed /t"]),
        (
            "<object data=/o><param name=Movie value=/m><embed src=/e>",
            ["embed /o", "embed /m", "embed /e"],
        ),
        ("<applet codebase=/j code=A.class>", ["embed /j/A.class"]),
        ('<td background="/b"><input type=image src=/i>', ["embed /b", "embed /i"]),
        ("<img data-src=/lazy.jpg src=data:,>", ["embed /lazy.jpg"]),
        ("<svg><use xlink:href=/s.svg#a /><use href=#b /></svg>", ["embed /s.svg"]),
        ('<div class="a" style="background:url(\'/š.png\')">', ["embed /%C5%A1.png"]),
        ("<style>@import '/i.css'</style>", ["embed /i.css"]),
        (
            "<link rel='alternate Stylesheet' href=/s><link rel=next href=/n>",
            ["embed /s", "link /n"],
        ),
        ("<link rel=alternate href=/rss><link rel=sitemap href=/m>", ["link /rss", "sitemap /m"]),
        ("<link rel=preconnect href=//cdn.pt><form action=/send>", []),
        ("<noscript><img src=/n></noscript><template><img src=/t>", ["embed /n", "embed /t"]),
        ("<!-- <a href=/no> --><!--><a href=/yes>", ["link /yes"]),
        ("<!--[if IE]><script src=/ie.js></script><![endif]-->", ["embed /ie.js"]),
        ("<textarea><a href=/no></textarea><p title='<a href=/no>'>", []),
        ("<script>if (a<b) x='<!--'</script><a href=/after>", ["link /after"]),
        ("<div onclick=\"location.href='/go'\">", ["link /go"]),
        ("<a href=\"javascript:popup('foto.html', 300)\">", ["link /dir/foto.html"]),
        ("<select><option value=news.html><option value=3>", ["link /dir/news.html"]),
    ],
)
def test_links_in_html(html, expected):
    assert found(html) == expected


@pytest.mark.parametrize("site", ["doc/debian-handbook/html/pt-BR", "doc/python3.11/html/faq"])
def test_real_pages_have_the_links_that_a_browsers_parser_finds(site):
    for path in real_site(site).glob("*.html"):
        tree = LexborHTMLParser(path.read_bytes())
        hrefs = [node.attributes["href"] for node in tree.css("a[href]")]
        expected = {url for url in hrefs if url and url[0] != "#"}
        expected |= {node.attributes["src"] for node in tree.css("[src]")}
        links = {link.url for link in parse(path.read_bytes(), "text/html").links}
        assert expected <= links <= expected | {n.attributes["href"] for n in tree.css("link")}


@pytest.mark.parametrize(
    ("charset", "html", "expected"),
    [
        ("utf-8", "<a href='/é?q=é'>", "/%C3%A9?q=%C3%A9"),
        ("iso-8859-1", "<a href='/é?q=é&b=%41#é'>", "/%C3%A9?q=%E9&b=%41"),
        ("iso-8859-1", "<a href='/?q=&#x416;'>", "/?q=%26%231046%3B"),
        ("koi8-r", "<a href='/?q=ж'>", "/?q=%D6"),
        ("utf-16", "<a href='/?q=é'>", "/?q=%C3%A9"),
    ],
)
def test_a_path_goes_in_utf8_and_a_query_in_the_pages_charset(charset, html, expected):
    assert found(html, charset=charset) == [f"link {expected}"]


def test_one_body_at_two_urls_points_to_different_places():
    page = parse(b"<a href=x><a href=?y>", "text/html")
    assert [link.url for link in page.resolved("http://a.pt/1?q=/")] == [
        "http://a.pt/x",
        "http://a.pt/1?y",
    ]
    assert [link.url for link in page.resolved("http://a.pt/2")] == [
        "http://a.pt/x",
        "http://a.pt/2?y",
    ]
    assert page.resolved("https://b.pt/c/", limit=1) == [Link("https://b.pt/c/x")]


@given(st.text("aZ9_-./:?% é", min_size=1).map(str.strip).filter(bool))
def test_the_quick_ways_of_resolving_agree_with_the_url_standard(written):
    found = [link.url for link in resolve([Link(written)], PAGE)]
    assert found == list(filter(None, [normalize(written, PAGE)]))


def test_anchors_and_nofollow():
    html = b"""<a href=/a rel="ugc noopener">The <b>first</b>\n&amp; best</a>
        <a href=/b><img alt=Logo></a><a href=/c rel=nofollow></a><a href=/c>Twice</a>
        <li><a href=/d>Unclosed</li>Not this"""
    links = parse(html, "text/html", anchors=True).resolved(PAGE)
    assert [(link.anchor, link.nofollow) for link in links] == [
        ("The first & best", True),
        ("Logo", False),
        ("Twice", False),
        ("Unclosed", False),
    ]


def test_links_in_a_style_sheet():
    css = r"""@import url(a.css) print; @import "b.css"; /* url(no.png) */
        @namespace url(http://www.w3.org/1999/xhtml); p:after { content: "url(no.png)" }
        a { background: URL( 'c d.png' ), url(e\(1\).png), url(data:image/png;base64,AA), url(#f) }
        @font-face { src: url("\66 .woff2?#iefix") format("woff2") }
        b { background: image-set("g.png" 1x, "h.png" 2x) }"""
    names = ["a.css", "b.css", "c%20d.png", "e(1).png", "f.woff2?", "g.png", "h.png"]
    assert found(css, "text/css") == [f"embed /dir/{name}" for name in names]


def test_plain_urls_in_a_script_are_taken_and_built_ones_are_not():
    script = r"""<script>window.location = "/a"; location.replace('/b'); window.open("c.html", "w");
        top.location.href='http:\/\/b.pt\/d'; img.src = "over.gif"; import("./m.js");
        location = "/item?id=" + id; x = folder + "/no.png"; var location = "Porto";
        user.location = "Lisboa"; geolocation = "on"; t = "text/html"; n = "jquery.js"; u = `/${a}`
        </script>"""
    assert found(script) == [
        *("link /a", "link /b", "link /dir/c.html", "link http://b.pt/d"),
        *("embed /dir/m.js", "guess /dir/over.gif"),
    ]


def test_a_script_file_gives_few_guesses_and_no_relative_ones():
    script = "a='rel.png';" + "".join(f"b='/img/{n}.png';" for n in range(500))
    guesses = found(script, "text/javascript")
    assert guesses[0] == "guess /img/0.png"
    assert len(guesses) <= scripts.MAX_GUESSES


SITEMAP = b"""<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
    <url><loc> http://a.pt/1?a=1&amp;b=2 </loc><lastmod>2020-01-01</lastmod></url>
    <!-- <url><loc>http://a.pt/no</loc></url> -->
    <url><loc><![CDATA[http://a.pt/2?a&copy]]></loc></url><url><loc>http://a.pt/3?a&copy=1</loc>"""


@pytest.mark.parametrize(
    ("body", "mime", "named"),
    [
        (SITEMAP, "text/xml", False),
        (SITEMAP, "text/html", False),
        (b"<b>Warning</b>: no cache" + SITEMAP, "text/html", True),
        (b"\xef\xbb\xbf\n" + SITEMAP, "text/plain", True),
        (SITEMAP.decode().encode("utf-16"), "application/xml", False),
        (gzip.compress(SITEMAP), "application/x-gzip", True),
        (
            b"http://a.pt/1?a=1&b=2\r\n\r\nhttp://a.pt/2?a&copy\r\nhttp://a.pt/3?a&copy=1",
            "text/plain",
            True,
        ),
    ],
)
def test_a_sitemap_in_any_form(body, mime, named):
    assert found(body, mime, sitemap=named) == [
        "link /1?a=1&b=2",
        "link /2?a&copy",
        "link /3?a&copy=1",
    ]


def test_an_index_of_sitemaps():
    index = "<sm:sitemapindex><sm:sitemap><sm:loc>/a.xml.gz</sm:loc></sm:sitemap></sm:sitemapindex>"
    assert found(index, "application/xml") == ["sitemap /a.xml.gz"]


def test_rss_and_atom():
    rss = """<rss><channel><link>/home</link><item><link>/1</link><guid isPermaLink="false">http://a.pt/no
        </guid><enclosure url="/1.mp3"/></item><item><guid>http://a.pt/2</guid></item></channel></rss>"""
    assert found(rss, "text/xml") == ["link /home", "link /1", "link /1.mp3", "link /2"]
    atom = """<feed xml:base="/blog/"><link rel="hub" href="/no"/><entry><link href='1?a&amp;b'/>"""
    assert found(atom, "application/atom+xml") == ["link /blog/1?a&b"]


def test_a_body_with_no_label_is_sniffed_and_plain_text_is_left_alone():
    assert found("<html><a href=/x>", "") == ["link /x"]
    assert found("<html><a href=/x>", "text/plain") == []
    assert found("<svg><image href='/x'/></svg>", "image/svg+xml") == ["embed /x"]
    assert [may_link(mime) for mime in ("", "text/css", "image/png")] == [True, True, False]


def test_link_and_refresh_headers():
    values = [
        '</a,b.css>; title="x, <y>"; rel=stylesheet, </n>; rel="next"',
        "<//c.pt>; rel=preconnect",
    ]
    assert [(link.kind, link.url) for link in header_links(values, "0;url=/r", PAGE)] == [
        (LinkKind.REFRESH, "http://a.pt/r"),
        (LinkKind.EMBED, "http://a.pt/a,b.css"),
        (LinkKind.LINK, "http://a.pt/n"),
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["NoIndex"], RobotsDirectives(noindex=True)),
        (["none"], RobotsDirectives(True, True)),
        (["googlebot: noindex, nofollow"], RobotsDirectives()),
        (["googlebot: noindex", "nofollow"], RobotsDirectives(nofollow=True)),
        (["otherbot: nofollow, archiver: noindex"], RobotsDirectives(noindex=True)),
        (
            ["unavailable_after: Fri, 25 Jun 2010 15:00:00 PST, noindex"],
            RobotsDirectives(noindex=True),
        ),
        (["max-image-preview: none"], RobotsDirectives()),
    ],
)
def test_x_robots_tag(values, expected):
    assert robots_header(values) == expected


def test_robots_meta_tags_for_all_and_for_us_count():
    html = b"<meta name=ROBOTS content='index,NOFOLLOW'><meta name=bingbot content=noindex>"
    assert parse(html, "text/html").robots == RobotsDirectives(nofollow=True)
    assert parse(b"<meta name=archiver content=noindex>", "text/html").robots.noindex


PIECES = [
    *"<>=\"'&#;/\\ \0é",
    "<a href=",
    "<meta charset=",
    "<script>",
    "url(",
    "&#",
    "<!--",
    "utf-16",
]
PIECES += ["<loc>", "<rss>", "<![CDATA[", "location=", "srcset=", "<img ", "99999999999", "\\d800"]


@given(
    st.lists(st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=3)).map(b"".join),
    st.sampled_from(["text/html", "text/css", "text/xml", "text/javascript", "image/svg+xml", ""]),
    st.sampled_from(
        [None, "utf-8", "utf-16", "gbk", "iso-2022-jp", "x-user-defined", "hz-gb-2312"]
    ),
    st.booleans(),
)
def test_any_bytes_can_be_parsed(body, mime, charset, sitemap):
    page = parse(body, mime, charset, sitemap=sitemap, anchors=True)
    assert all(link.url.startswith("http") and link.url.isascii() for link in page.resolved(PAGE))
    assert page.text.encode().decode() == page.text
