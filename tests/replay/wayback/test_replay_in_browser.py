"""Archived pages in Chromium: they look right, and stay inside the archive."""

import io
import socketserver
import threading

import pytest
from PIL import Image

from archiver import Archive
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow


class LiveWeb(socketserver.ThreadingTCPServer):
    """Stands for the live web: a server that the browser could reach, and must not."""

    daemon_threads = True

    def __init__(self):
        self.heard = []
        super().__init__(("127.0.0.1", 0), self._listen)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"

    def _listen(self, connection, *_):
        if line := connection.recv(200):
            self.heard.append(line)


def picture(url, width, timestamp="20200101000000"):
    data = io.BytesIO()
    Image.new("RGB", (width, 1)).save(data, "PNG")
    return Page(url, data.getvalue(), timestamp, mime="image/png")


def script(url, text):
    return Page(url, text, mime="text/javascript")


HOME = """<!doctype html><title>Início</title>
<link rel="stylesheet" href="//cdn.pt/main.css" integrity="sha256-stale" crossorigin>
<script src="/first.js"></script><script src="second.js"></script>
<script type="module" src="/module.js"></script>
<h1>Início</h1><img id="near" src="/near.png"><img id="made">
<img id="set" src="/s.png" srcset="/m.png 480w,
/l.png 4000w" sizes="4000px">
<div id="tile" style="width:9px;height:9px;background:url('http://a.pt/š.png')"></div>
<a id="inner" href="http://a.pt/news/one">One</a>
<a id="blank" href="/news/one" target="_blank">b</a>
<a id="popup" href="#" onclick="window.open('/news/one', 'popup'); return false">p</a>
<a id="lacking" href="/nowhere">n</a>
<form action="/find"><input name="q" value="x"><button id="find">f</button></form>"""
SECOND = """make = () => document.getElementById("made").src = "http://a.pt/m.png";
window.addEventListener("DOMContentLoaded", make);
window.seen = [greeting, location.hostname, new Date().getFullYear()];
fetch("/data.json").then(r => r.json()).then(data => window.data = data);
new Worker("/worker.js").onmessage = event => window.worked = event.data;"""
SCRIPTS = """<script><!--
    var parent = 1;
    let clicks = 0;
    async function count() { clicks += 1; document.title = location.host + clicks }
//--></script><script>clicks = 5</script>
<button onclick="window.count() // and a comment">Count</button>"""
PAGES = [
    Page("http://a.pt/", HOME),
    Page("http://a.pt/news/one", "<h1>Um</h1>", "20200202000000"),
    Page("http://a.pt/find?q=x", "<h1>Achado</h1>"),
    Page("http://cdn.pt/main.css", '@import "/more.css";', mime="text/css"),
    Page("http://cdn.pt/more.css", "h1 {color: rgb(1, 2, 3)}", mime="text/css"),
    script("http://a.pt/first.js", 'const greeting = "olá " + document.title;'),
    script("http://a.pt/second.js", SECOND),
    script("http://a.pt/module.js", 'import {n} from "http://cdn.pt/n.js"; window.imported = n;'),
    script("http://cdn.pt/n.js", "export const n = window.Math.abs(-7);"),
    script("http://a.pt/worker.js", "fetch('/data.json').then(r => r.text()).then(postMessage)"),
    Page("http://a.pt/data.json", "[1]", mime="application/json"),
    picture("http://a.pt/near.png", 10, "20100101000000"),
    picture("http://a.pt/near.png", 19, "20190101000000"),
    *(picture(f"http://a.pt/{name}.png", 5) for name in ("s", "m", "l", "%C5%A1")),
    Page(
        "http://old.pt/", '<frameset cols="50%,50%"><frame src="menu"><frame name="main" src="a">'
    ),
    Page("http://old.pt/menu", '<base target="main"><a id="b" href="b">B</a>'),
    Page("http://old.pt/scripts", SCRIPTS),
    Page("http://old.pt/a", "<h1>A</h1>"),
    Page("http://old.pt/b", "<h1>B</h1>"),
]


@pytest.fixture(scope="module")
def live():
    with LiveWeb() as live:
        threading.Thread(target=live.serve_forever, daemon=True).start()
        yield live
        live.shutdown()


@pytest.fixture(scope="module")
def served(tmp_path_factory, live):
    refresh = f'<meta http-equiv="refresh" content="0;url={live.url}/refresh">'
    talkative = f"""<img src="{live.url}/img"><iframe src="{live.url}/frame"></iframe>{refresh}
        <script>location.href = "{live.url}/script"</script>"""
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" onload="location=\'{live.url}/svg\'"/>'
    leaving = [
        Page("http://b.pt/", talkative),
        Page("http://b.pt/drawing.svg", drawing, mime="image/svg+xml"),
    ]
    with Archive.create(tmp_path_factory.mktemp("pages") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES + leaving)
        with Served(archive) as served:
            yield served


@pytest.fixture
def page(browser, live):
    live.heard.clear()
    with browser.new_context(locale="en") as context:
        yield context.new_page()


def opened(page, served, url="http://a.pt/"):
    page.goto(f"{served.replay}/web/20200101000000/{url}")
    return page.frames[1]


def test_a_page_comes_back_with_its_styles_pictures_and_scripts(page, served):
    answers, errors = {}, []
    page.on("response", lambda response: answers.update({response.url: response.status}))
    page.on("pageerror", lambda error: errors.append(error))
    frame = opened(page, served)
    frame.wait_for_function("window.data && window.imported && window.worked")
    assert frame.evaluate("[seen, data, imported, worked]") == [
        *(["olá Início", "a.pt", 2020], [1], 7, "[1]")
    ]
    assert frame.evaluate("getComputedStyle(document.querySelector('h1')).color") == "rgb(1, 2, 3)"
    assert frame.evaluate("['near', 'made'].map(id => self[id].naturalWidth)") == [19, 5]
    for name in ("l.png", "%C5%A1.png"):
        assert [status for url, status in answers.items() if url.endswith(name)] == [200]
    assert answers.pop(f"{served.replay}/web/20200101000000/http://a.pt/") == 303
    assert set(answers.values()) == {200}
    assert all(url.startswith((served.replay, served.portal)) for url in answers)
    assert not errors


def test_wrapped_scripts_still_share_their_names(page, served):
    frame = opened(page, served, "http://old.pt/scripts")
    frame.click("button")
    assert frame.title() == "old.pt6"


@pytest.mark.parametrize("link", ["#inner", "#blank", "#popup"])
def test_the_banner_and_the_address_follow_a_link(page, served, link):
    opened(page, served).click(link)
    page.wait_for_selector("#banner :text('http://a.pt/news/one')")
    assert "February" in page.inner_text("#banner")
    assert page.url == f"{served.portal}/web/20200101000000/http://a.pt/news/one"
    assert page.frame_locator("#replay").locator("h1").inner_text() == "Um"
    assert len(page.context.pages) == 1


def test_the_back_button_brings_back_the_page_and_its_banner(page, served):
    opened(page, served).click("#find")
    page.wait_for_selector("#banner :text('find?q=x')")
    page.go_back()
    page.frame_locator("#replay").get_by_text("Início").wait_for()
    assert "find?q=x" not in page.inner_text("#banner")
    assert page.url.endswith("/http://a.pt/")


def test_a_link_to_what_is_not_archived_ends_on_the_helpful_page(page, served):
    opened(page, served).click("#lacking")
    page.wait_for_selector("h1:text('not in the archive')")
    assert page.url.endswith("/web/20200101000000/http://a.pt/nowhere")


def test_without_javascript_a_link_brings_its_own_banner(browser, served):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        opened(page, served).click("#inner")
        page.wait_for_url("**/web/20200101000000/http://a.pt/news/one")
        assert "news/one" in page.inner_text("#banner")


def test_a_menu_in_a_frameset_leads_its_neighbour(page, served):
    menu, main = opened(page, served, "http://old.pt/").child_frames
    menu.click("#b")
    main.wait_for_selector("h1:text('B')")
    assert menu.url.endswith("/menu")


@pytest.mark.parametrize("mode", ["", "mp_", "id_"])
@pytest.mark.parametrize("name", ["", "drawing.svg"])
def test_a_page_that_points_at_the_live_web_stays_in_the_archive(page, served, live, mode, name):
    page.goto(f"{served.replay}/web/2020{mode}/http://b.pt/{name}", wait_until="commit")
    page.wait_for_load_state("networkidle")
    assert live.heard == []
    assert page.url.startswith((served.replay, served.portal))


#: Run as the page's own script, but not rewritten, so wombat's `location` is out of the way.
WAYS_OUT = """async ([live, portal]) => {
    const read = (url) => new Promise((done) => {
        const request = new XMLHttpRequest();
        request._no_rewrite = true;
        request.open("GET", url);
        request.onloadend = () => done(request.status);
        request.send();
    });
    const image = Object.assign(new Image(), {_no_rewrite: true});
    image.src = live + "/image";
    try { new WebSocket(live.replace("http", "ws")) } catch {}
    navigator.sendBeacon(live + "/beacon");
    return Promise.all([live + "/xhr", portal + "/", portal + "/cdx?url=a.pt"].map(read));
}"""


def test_a_script_reads_neither_the_portal_nor_the_live_web(page, served, live):
    frame = opened(page, served, "http://old.pt/a")
    assert frame.evaluate(WAYS_OUT, [live.url, served.portal]) == [0, 0, 0]
    assert live.heard == []


@pytest.mark.parametrize("mode", ["", "mp_"])
@pytest.mark.parametrize("way", ["location.href = {}", "top.location = {}", "top.open({})"])
def test_a_script_does_not_lead_the_window_to_the_live_web(page, served, live, mode, way):
    page.goto(f"{served.replay}/web/2020{mode}/http://old.pt/a")
    statement = way.format(repr(live.url + "/away"))
    page.frames[-1].evaluate(f"void setTimeout(() => {{ {statement} }})")
    page.wait_for_timeout(500)  # Nothing is expected to happen, so there is nothing to wait for.
    assert live.heard == []
    assert page.url.startswith((served.replay, served.portal))
