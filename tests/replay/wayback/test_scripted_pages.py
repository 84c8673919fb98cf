"""Small pages that use today's scripts and markup, replayed in Chromium under the banner."""

import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from archiver import Archive
from tests.support.browsing import tab
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow

SHOW = "<p id=out></p><script>function show(...all) { out.textContent = all.join(' ') }</script>"
#: Each page, and what it shows on the live site.
SCRIPTED = {
    "route": (
        "<script type=module src=/js/route.js></script>",
        "/route a.pt https://a.pt/js/route.js own",
    ),
    "inline": (
        "<script type=module>await 0; show(window.location.pathname, document.domain)</script>",
        "/inline a.pt",
    ),
    "map": (
        """<script type=importmap>{"imports": {"one": "https://cdn.pt/one.js", "lib/": "/js/",
        "/old.js": "./js/two.js"}, "integrity": {"https://cdn.pt/one.js": "sha256-AAAA"}}</script>
        <script type=module>import one from "one"; import two from "/old.js";
        show(one, two, (await import("lib/" + "two.js")).default)</script>""",
        "1 2 2",
    ),
    "added-map": (
        """<script>for (const [type, text] of [
          ["importmap", '{"imports": {"window": "https://cdn.pt/one.js"}}'],
          ["module", 'import one from "window"; import two from "/js/two.js"; show(one, two)'],
        ]) document.head.append(Object.assign(document.createElement("script"), {type, text}))
        </script>""",
        "1 2",
    ),
    "computed": (
        """<script>const base = "https://cdn.pt/"
        Promise.all([import(base + "one.js"), import(`./js/${"two"}.js`)])
          .then(all => show(...all.map(each => each.default)))</script>""",
        "1 2",
    ),
    "once": (
        """<script type=module src=js/count.js></script><script type=module>
        import "https://a.pt/js/count.js"; await import(location.origin + "/js/count.js");
        for (const order of [["src", "type"], ["type", "src"]]) await new Promise(onload => {
          const script = document.createElement("script");
          for (const name of order) script[name] = {src: "/js/count.js", type: "module"}[name];
          document.head.append(Object.assign(script, {onload}));
        });
        show(window.runs)</script>""",
        "1",
    ),
    "names": (
        """<script>const a=1,b=2,{c,d:[e]}={c:3,d:[4]},name=document.domain;let f;class G{h=6}
        async function i(){}var j=7;function j(){}const K=window.K||8;</script>
        <script>var k=1, parent="x";if(k){for(var z,frames=9;0;);}</script>
        <script>f=5;show(a,b,c,e,f,new G().h,j,K,frames,name,typeof i,parent,"a" in window)</script>
        """,
        "1 2 3 4 5 6 7 8 9 a.pt function x false",
    ),
    "locals": (
        """<script>class A { location = 1 }
        function f({location = 2}) { return location }
        function g() { const location = 3; return location }
        show(new A().location, f({}), g(), "?location=a,this", /location=/.source)</script>""",
        "1 2 3 ?location=a,this location=",
    ),
    "leave": ("<script type=module>location = '/inline'</script>", "/inline a.pt"),
    "time": (
        """<script>fetch("/data.php?t=" + Date.now()).then(r => r.json()).then(show)</script>""",
        "7",
    ),
    "jsonp": ("<script src='/api?callback=show'></script>", "8"),
    "worker": (
        """<script>new Worker("/js/worker.js", {type: "module"}).onmessage = e => show(e.data)
        </script>""",
        "1,7",
    ),
}
SCRIPTS = {
    "https://a.pt/js/route.js": "import {top} from './own.js';"
    "show(location.pathname, globalThis.location.host, import.meta.url, top)",
    "https://a.pt/js/own.js": "const n = document.title, top = 'own'; export {top}",
    "https://cdn.pt/one.js": "export default 1",
    "https://a.pt/js/two.js": "export default 2",
    "https://a.pt/js/count.js": "window.runs = (window.runs || 0) + 1; export {}",
    "https://a.pt/js/worker.js": "import one from 'https://cdn.pt/one.js';"
    "self.postMessage([one, await (await fetch('/data.php?t=' + Date.now())).json()])",
    "https://a.pt/api?callback=jsonp123": "jsonp123([8])",
}
ICONS = '<svg xmlns="http://www.w3.org/2000/svg"><rect id="a" width="7" height="7"/></svg>'
MARKUP = """<svg><use href="/icons.svg#a"/><use xlink:href="https://a.pt/icons.svg#a"/></svg>
<iframe srcdoc="<img src=&quot;https://cdn.pt/i.png&quot;><p>p&amp;atilde;o &amp;lt;b></p>
<script>fetch('https://a.pt/data.php?t=1577836800000').then(r => r.json())
  .then(n => document.body.append('got ' + n))</script>"></iframe>"""
FEED = """<?xml version="1.0"?><?xml-stylesheet type="text/xsl" href="https://a.pt/feed.xsl"?>
<feed><title>Maré</title><logo>https://cdn.pt/i.png</logo><icon>/i.png</icon></feed>"""
SHEET = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
<xsl:include href="/title.xsl"/><xsl:template match="/feed"><html><body>
<xsl:apply-templates select="title"/><img src="https://cdn.pt/i.png"/><img src="{logo}"/>
<img src='{icon}'/>
<img><xsl:attribute name="src"><xsl:value-of select="logo"/></xsl:attribute></img>
</body></html></xsl:template></xsl:stylesheet>"""
TITLE = """<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
<xsl:template match="title"><h1><xsl:value-of select="."/></h1></xsl:template></xsl:stylesheet>"""
WIDTHS = "[...document.images].map(image => image.naturalWidth)"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    png = io.BytesIO()
    Image.new("RGB", (5, 1)).save(png, "PNG")
    pages = [
        *(Page(f"https://a.pt/{name}", SHOW + html) for name, (html, _) in SCRIPTED.items()),
        *(Page(url, text, mime="text/javascript") for url, text in SCRIPTS.items()),
        *(Page(f"https://{h}.pt/i.png", png.getvalue(), mime="image/png") for h in ("a", "cdn")),
        Page("https://a.pt/data.php?t=1577836800000", "[7]"),
        Page("https://a.pt/markup", MARKUP),
        Page("https://a.pt/icons.svg", ICONS, mime="image/svg+xml"),
        Page("https://a.pt/feed.xml", FEED, mime="application/xml"),
        Page("https://a.pt/feed.xsl", SHEET, mime="text/xsl"),
        Page("https://a.pt/title.xsl", TITLE, mime="application/xml"),
    ]
    with Archive.create(tmp_path_factory.mktemp("pages") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", pages)
        with Served(archive) as served:
            yield served


@pytest.fixture(scope="module")
def page(browser, served):
    with tab(browser, served.portal, served.replay) as page:
        yield page


def opened(page, served, name):
    page.goto(f"{served.portal}/web/2021/https://a.pt/{name}")
    return page.frame_locator("#replay")


@pytest.mark.parametrize("name", SCRIPTED)
def test_a_script_shows_what_it_showed_live(page, served, name):
    expect(opened(page, served, name).locator("#out")).to_have_text(SCRIPTED[name][1])


def test_external_svg_symbols_and_srcdoc_frames_are_shown(page, served):
    frame = opened(page, served, "markup")
    page.frames[1].wait_for_function(
        "[...document.querySelectorAll('use')].every(use => use.getBBox().width === 7)"
    )
    inner = frame.frame_locator("iframe").locator("body")
    expect(inner).to_have_text("pão <b> got 7", use_inner_text=True)
    assert inner.evaluate(f"() => {WIDTHS}") == [5]


def test_an_xml_page_is_shown_through_its_xsl_sheet(page, served):
    if not page.evaluate("'XSLTProcessor' in window"):
        pytest.skip("This Chromium has no XSLT.")
    frame = opened(page, served, "feed.xml")
    expect(frame.locator("h1")).to_have_text("Maré")
    for image in frame.locator("img").all():
        expect(image).to_have_js_property("naturalWidth", 5)
    assert frame.locator("img").count() == 4
