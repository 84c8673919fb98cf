"""What becomes of the links in HTML, CSS and scripts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay.wayback.rewrite.css import StyleRewriter
from replay.wayback.rewrite.html import PageRewriter
from replay.wayback.rewrite.javascript import outline
from replay.wayback.rewrite.scripts import ScriptRewriter
from replay.wayback.rewrite.urls import ArchivalUrlRewriter
from replay.wayback.rewrite.xml import rewrite_xml

POINTER = ArchivalUrlRewriter("/web/", "2020", "https://a.pt/dir/page")


def page(html, insert=""):
    return PageRewriter(POINTER, insert).rewrite_page(html).replace("/web/2020", "@")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<A HREF=/x>", '<a href="@mp_/https://a.pt/x">'),
        ("<a href='HTTP://b.pt/?a=1&amp;b=2'>", '<a href="@mp_/HTTP://b.pt/?a=1&amp;b=2">'),
        ('<a title="a > b" href=" //b.pt/ ">', '<a title="a > b" href="@mp_/https://b.pt/">'),
        ('<a href="../../../x">', '<a href="@mp_/https://a.pt/x">'),
        ('<a href="http://b.pt/../x">', '<a href="@mp_/http://b.pt/x">'),
        ('<a href="\\x\\y">', '<a href="@mp_/https://a.pt/x/y">'),
        ('<a href="&#104;ttp:&#x2F;/b.pt/">', '<a href="@mp_/http://b.pt/">'),
        ("<a href=/x/>", '<a href="@mp_/https://a.pt/x/">'),
        ('<img src="/i"/>', '<img src="@im_/https://a.pt/i"/>'),
        ('<td background="/i">', '<td background="@im_/https://a.pt/i">'),
        ('<frame src="/f">', '<frame src="@fr_/https://a.pt/f">'),
        ('<form action="/f">', '<form action="@mp_/https://a.pt/f">'),
        (
            '<img srcset="/m,1.png 480w,\n/l.png\n800w,/x.png, /y.png">',
            '<img srcset="@im_/https://a.pt/m,1.png 480w,\n@im_/https://a.pt/l.png\n800w,'
            '@im_/https://a.pt/x.png, @im_/https://a.pt/y.png">',
        ),
        (
            "<meta http-equiv=Refresh content=\"0;URL='/x'\">",
            '<meta http-equiv="Refresh" content="0;URL=\'@mp_/https://a.pt/x\'">',
        ),
        (
            '<base href="//b.pt"><img src="/i"><p style="background:url(/j)">',
            '<base href="@mp_/https://b.pt/"><img src="@im_/https://b.pt/i">'
            '<p style="background:url(@oe_/https://b.pt/j)">',
        ),
        (
            '<p style="background:url(&quot;/i&quot;)">',
            '<p style="background:url(&quot;@oe_/https://a.pt/i&quot;)">',
        ),
        ("<style>a{b:url(/i)}</style>", "<style>a{b:url(@oe_/https://a.pt/i)}</style>"),
        ('<!--><a href="/x">', '<!--><a href="@mp_/https://a.pt/x">'),
    ],
)
def test_a_link_is_pointed_into_the_archive(html, expected):
    assert page(html) == expected


@pytest.mark.parametrize(
    "html",
    [
        '<A HREF="next.html#top">',
        '<a href="mailto:a@a.pt"><a href="#top"><img src="data:image/gif;base64,AA==">',
        '<!-- <a href="/x"> -->',
        '<textarea><a href="/x"></textarea>',
        '<script type="text/template"><a href="/x"> window </script>',
        '<meta http-equiv="refresh" content="30">',
        '<script>important = Array.from("/a")</script>',
        '<p>1 < 2, href="/x"</p>',
        '<a href="/never closed',
    ],
)
def test_what_needs_no_change_is_left_as_it_was(html):
    assert page(html) == html


@pytest.mark.parametrize(
    "expected",
    [
        "<!doctype html><html><head>*<title>t</title>",
        "<!-- <b> --><html>*<frameset>",
        "*<p>no head",
        "only text*",
    ],
)
def test_our_scripts_come_before_all_that_could_run(expected):
    assert page(expected.replace("*", ""), insert="*") == expected


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("URL( '/a (1).png' )", "URL( '@oe_/https://a.pt/a (1).png' )"),
        ('@import "/s.css?v=1";', '@import "@cs_/https://a.pt/s.css?v=1";'),
        ("@import url(//b.pt/s) print;", "@import url(@cs_/https://b.pt/s) print;"),
        (
            'image-set("/a" type("image/avif"), url(/b) 2x)',
            'image-set("@oe_/https://a.pt/a" type("image/avif"), url(@oe_/https://a.pt/b) 2x)',
        ),
        ("url(near.png) url(#id) url(data:,x)", "url(near.png) url(#id) url(data:,x)"),
    ],
)
def test_a_style_sheets_references(css, expected):
    assert StyleRewriter(POINTER).rewrite_complete(css).replace("/web/2020", "@") == expected


def test_a_module_keeps_its_imports_at_the_top():
    script = 'import{a}from"/a.js";window.a=a'
    expected = 'import{a}from"/web/2020esm_/https://a.pt/a.js";window.a=a'
    assert ScriptRewriter(POINTER).rewrite_complete(script).endswith(";" + expected)


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        *(("", piece) for piece in ("<", "<a ", '<a b="', "<!--", "<title>", "<a href=/>")),
        *(
            ("<style>", piece)
            for piece in ("url(", 'url("', "@import ", "image-set(", "image-set(()")
        ),
        *((start, " ") for start in ("<style>url(", "<script>window", "<a ", "<a href")),
        *(("<script>import window", piece) for piece in (";import a", "\n", 'from"/')),
        *(
            ("<script>window.location=1;", piece)
            for piece in ("(/[", "/**/", "`${", "let a,", "let[", "class a{}", "class ", "if(a){}")
        ),
        ("", '<iframe srcdoc="<iframe srcdoc=<a&#32;href=/>">'),
    ],
)
@pytest.mark.timeout(60)
def test_a_page_built_to_be_slow_is_rewritten(start, piece):
    """In time by the square of its length, each of these would take hours."""
    assert len(page(start + piece * (400_000 // len(piece)))) > 390_000


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("const a=1,b=f(2,c),{d,e:[g=h,...i]}=j;k,l=1", "a b d g i"),
        ("let a=1\nb(),c=2\nlet d=e+\nf,\ng", "a d g"),
        ("if(a)/[{'`]/.test(b);var c=d/e,f=g/h", "c f"),
        ("const a=`${{b:`}`}.b};let c`,d='\\';let e' // let f", "a d"),
        ("for(var a of b){let c;try{var d}catch{}}function e(){var f}", "a d e"),
        ("class a'(", "a"),
        ("a=function b(){};c=class d{};class e extends f(){}async function*g(){}", "e g"),
        ("import a,{b as c}from'd';export const e=1;f.let,g={var:h}", "a c e"),
    ],
)
def test_the_names_that_a_script_declares_at_its_top_level(script, names):
    found = [name for each in outline(script).declarations() for name in each.names]
    assert found == names.split()


CODE = [
    *"(){}[]`/\\\"',;=\n a",
    "${",
    "/*",
    "*/",
    "let ",
    "var ",
    "class ",
    "if",
    "import",
    "location",
]


@given(st.lists(st.sampled_from(CODE), max_size=14).map("".join))
def test_any_malformed_script_is_rewritten(script):
    rewriter = ScriptRewriter(POINTER)
    assert "window" in rewriter.rewrite_complete(f"window;{script}")
    assert "window" in rewriter.rewrite_module(f"window;{script}")


def test_an_svg_files_links_lead_into_the_archive_and_a_feeds_are_kept():
    svg = '<svg xmlns="http://www.w3.org/2000/svg"><image xlink:href="http://b.pt/i"/></svg>'
    assert rewrite_xml(svg, POINTER) == svg.replace("http://b.pt", "/web/2020mp_/http://b.pt")
    feed = '<?xml-stylesheet href="s.xsl"?><feed><link href="http://b.pt/"/></feed>'
    assert rewrite_xml(feed, POINTER) == feed.replace("s.xsl", "/web/2020oe_/a.pt/dir/s.xsl")


SOUP = ["<a", "<script", "</script>", "<base", " href=", " srcset=", " style=", " onclick=", "url("]
SOUP += ['"', "'", ">", "/", "//", "[", " ", ",", "../", "<!--", "&#0;", "&#x110000;", "\udce9"]


@given(st.lists(st.sampled_from(SOUP), max_size=30).map("".join))
def test_any_malformed_markup_gets_our_scripts_once(soup):
    rewritten = page(soup, insert="*").encode("ascii", "surrogateescape")
    assert rewritten.count(b"*") == 1
