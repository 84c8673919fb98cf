"""No archived page reaches the live web. The browser's proxy records requests, and answers none."""

import json
import socketserver
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from archiver import Archive
from tests.support.serving import Served
from tests.support.tools import program
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow

NETWORK = """
const tries = [
  () => fetch("http://fetch.live.test/").catch(() => {}),
  () => new WebSocket("ws://socket.live.test/"),
  () => new EventSource("http://events.live.test/"),
  () => new WebTransport("https://transport.live.test/").ready.catch(() => {}),
  () => import("http://import.live.test/").catch(() => {}),
  () => importScripts("http://scripts.live.test/"),
  () => navigator.sendBeacon("http://beacon.live.test/", "x"),
  () => fetchLater("http://later.live.test/", {activateAfter: 0}),
];
for (const attempt of tries) try { attempt() } catch {}
"""
HINTS = "".join(
    f'<link rel={rel} as=script href="http://{rel}.live.test/">'
    for rel in ("preconnect", "dns-prefetch", "prefetch", "prerender", "preload", "modulepreload")
)
RULES = json.dumps(
    {how: [{"urls": ["https://rules.live.test/"]}] for how in ("prefetch", "prerender")}
)
MARKUP = f"""{HINTS}<img src="http://img.live.test/"><iframe src="http://frame.live.test/"></iframe>
<script type=speculationrules>{RULES}</script><script>{NETWORK}</script>"""
SRCDOC = MARKUP.replace("&", "&amp;").replace('"', "&quot;")
BUSY = f"""{MARKUP}<iframe srcdoc="{SRCDOC}"></iframe><div id=box></div>
<script src=/busy.js></script>
<iframe src="data:text/html,<link rel=preconnect href=http://data.live.test><script>
location='http://data.live.test/'</script>"></iframe>"""
BUSY_SCRIPT = f"""
const code = {json.dumps(NETWORK)}, markup = {json.dumps(MARKUP)};
const add = (tag, properties) =>
  box.appendChild(Object.assign(document.createElement(tag), properties));
box.innerHTML = markup;
add("iframe", {{srcdoc: markup}});
const written = add("iframe").contentDocument;
written.write(markup);
written.close();
add("link", {{rel: "preconnect", href: "http://added.live.test/"}});
add("script", {{type: "speculationrules", text: {json.dumps(RULES)}}});
new Worker("/worker.js");
new Worker("/worker.js", {{type: "module"}});
new Worker(URL.createObjectURL(new Blob([code])));
new SharedWorker("/worker.js");
navigator.serviceWorker?.register("/worker.js").catch(() => {{}});
box.title = "finished";
"""
LEAVING = {
    "link": '<a id=go href="http://link.live.test/" ping="http://ping.live.test/">go</a>',
    "form": '<form method=post action="http://form.live.test/"><button id=go>go</button></form>',
    "assign": """<button id=go onclick="Function('return this')()['loc' + 'ation'].href =
        'http://assign.live.test/'">go</button>""",
    "open": """<button id=go onclick="open('http://open.live.test/')">go</button>""",
    "refresh": """<button id=go onclick="document.head.insertAdjacentHTML('beforeend',
        '<meta http-equiv=refresh content=0;url=http://refresh.live.test/>')">go</button>""",
}


class DeadEnd(socketserver.ThreadingTCPServer):
    """A proxy that records each request's first line, and closes the connection."""

    daemon_threads = True

    def __init__(self):
        self.heard = []
        super().__init__(("127.0.0.1", 0), self._listen)

    def _listen(self, connection, *_):
        if b".live.test" in (line := connection.recv(2000).partition(b"\r\n")[0]):
            self.heard.append(line.decode())


@pytest.fixture(scope="module")
def proxy():
    with DeadEnd() as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.fixture(scope="module")
def page(proxy, tmp_path_factory):
    """In a full profile, since a private one makes no prefetch or preconnection."""
    flags = [
        f"--proxy-server=http://127.0.0.1:{proxy.server_address[1]}",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *("--disable-background-networking", "--disable-component-update", "--disable-quic"),
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"), executable_path=program("chromium"), args=flags
        ) as context,
    ):
        context.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield context.pages[0]


def secure(text):
    """A preconnection shows at a proxy only if it needs a tunnel."""
    return text.replace("http://", "https://")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    pages = [
        Page("https://a.pt/busy", secure(BUSY)),
        Page("https://a.pt/busy.js", secure(BUSY_SCRIPT), mime="text/javascript"),
        Page("https://a.pt/worker.js", NETWORK, mime="text/javascript"),
        *(Page(f"https://a.pt/{name}", secure(html)) for name, html in LEAVING.items()),
    ]
    with Archive.create(tmp_path_factory.mktemp("pages") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", pages)
        with Served(archive) as served:
            yield served


def heard_after_a_while(page, proxy):
    page.wait_for_timeout(1000)  # Nothing is expected to happen, so there is nothing to wait for.
    heard, proxy.heard = proxy.heard, []
    return sorted(set(heard))


def test_the_proxy_hears_a_page_that_is_not_replayed(page, proxy):
    page.set_content(f"<script>{NETWORK}</script>")
    while not any("socket.live.test" in line for line in proxy.heard):
        page.wait_for_timeout(100)
    page.goto("about:blank")
    assert any("fetch.live.test" in line for line in heard_after_a_while(page, proxy))


@pytest.mark.parametrize("mode", ["mp_", "id_"])
def test_a_page_its_frames_and_its_workers_send_nothing_out(page, served, proxy, mode):
    page.goto(f"{served.replay}/web/2020{mode}/https://a.pt/busy", wait_until="commit")
    if mode != "id_":
        # A rewritten page that is opened alone goes on to its banner.
        expect(page.frame_locator("#replay").locator("#box[title=finished]")).to_be_attached()
    assert heard_after_a_while(page, proxy) == []
    assert page.context.service_workers == []


def test_a_click_does_not_lead_out(page, served, proxy):
    for name in LEAVING:
        # A tab for each, since a click's navigation may come late, and would abort the next one.
        tab = page.context.new_page()
        tab.goto(f"{served.replay}/web/2020/https://a.pt/{name}")
        tab.frames[-1].click("#go")
        tab.wait_for_timeout(300)
        assert tab.url.startswith((served.replay, served.portal))
    assert heard_after_a_while(page, proxy) == []
