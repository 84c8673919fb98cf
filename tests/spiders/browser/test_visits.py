"""One crawl with a real Chromium: what a visit may request, and what is stored of it."""

import gzip
import io
import json
import time
from collections import Counter
from itertools import accumulate

import pytest
from PIL import Image

from tests.support.crawled import Crawled, links
from tests.support.crawling import ENGLISH, PORTUGUESE, log, records
from tests.support.tools import program
from tests.support.web import Web, response

pytestmark = pytest.mark.slow

_ZIPPED = gzip.compress(b'{"exact": true}')
ODD = (
    b"HTTP/1.1 200 Muito bem\r\ncontent-TYPE: application/json\r\nContent-Encoding: gzip\r\n"
    b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(_ZIPPED), _ZIPPED)
)
# URLs are put together by the script, so that only a browser can find them.
RULES = """<title>Regras</title><body><a href=/route>rota</a>
<form method=post action=/form><input name=a></form><form action=/query><input name=a></form>
<details><summary>Mais</summary>recolhido</details>
<script>
const at = (name, origin = "") => [origin, name].join("/");
const get = (...parts) => fetch(at(...parts), {mode: "no-cors"}).catch(() => {});
for (const name of "private excluded moved flaky".split(" ")) get(name);
for (const origin of ["https:" + at("", "") + "/cdn.net", "https:/" + at("rules.pt")]) {
  get("open", origin);
  get("closed", origin);
}
get("guarded", "http:/" + at("127.0.0.1:PORT"));
for (let n = 0; n < 12; n++) get("slow" + n);
fetch(at("odd")).then((r) => r.json())
  .then((r) => document.body.append(r.exact && "descodificado"));
fetch(at("route"), {headers: {"X-Router": "1"}});
for (const id of [1, 2, 1]) fetch(at("api"), {method: "POST", body: JSON.stringify({id})});
fetch(at("thing"), {method: "DELETE"});
new EventSource(at("events"));
new WebSocket("ws:/" + at("socket", "/rules.pt"));
new Worker(URL.createObjectURL(new Blob([`fetch("${at("worker", location.origin)}")`])));
open(at("popup"));
for (const form of document.forms) form.submit();
</script>"""
# Every path gives this, and it shows a page that links to the next.
APPLICATION = """<body><script>
const n = Number(location.pathname.slice(1));
fetch(["", "shared"].join("/") + "?v=" + 1);
document.body.innerHTML = `<p>Capítulo ${"abcdefghi"[n]}</p><a href="/${n + 1}">seguinte</a>`;
</script>"""
WALL = """<body><div id=cookie-wall><button
onclick="document.cookie = 'consent=1'; location.reload()">Aceitar</button></div>
<script></script>"""


def written_by_script(html):
    return f"<body><script>document.body.innerHTML = {json.dumps(html)}</script>"


def slowly(request):
    time.sleep(0.1)
    return response("slow", type="text/plain")


def events(request):
    yield b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
    for _ in range(600):
        yield b"data: tick\n\n"
        time.sleep(0.2)


def serve_rules(web):
    web.site("http://rules.pt", response("fine", type="text/plain"))
    web.page("http://rules.pt/", RULES.replace("PORT", str(web.port)))
    web.page("http://rules.pt/robots.txt", "User-agent: *\nDisallow: /private", type="text/plain")
    for origin in "https://cdn.net", "https://rules.pt":
        web.site(origin, response("fine", type="text/plain"))
        web.page(f"{origin}/robots.txt", "User-agent: *\nDisallow: /closed", type="text/plain")
    web.redirect("http://rules.pt/moved", "/target")
    web.answer("http://rules.pt/odd", ODD)
    web.answer("http://rules.pt/events", events)
    web.answer("http://rules.pt/api", lambda request: response(request.body, type="text/plain"))
    web.answer(
        "http://rules.pt/route",
        lambda request: (
            response("{}", type="application/json")
            if "x-router" in request.headers
            else response("<p>A página")
        ),
    )
    statuses = iter([500])
    web.answer("http://rules.pt/flaky", lambda _: response("flaky", next(statuses, 200)))
    for number in range(12):
        web.answer(f"http://rules.pt/slow{number}", slowly)


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    program("chromium")
    with Web() as web:
        serve_rules(web)
        for path in "", "1", "2":
            body = f"{PORTUGUESE}{path}<script src=/menu.js></script>{links('/1', '/2')}"
            web.page(f"http://static.pt/{path}", body + links("http://app.com/", "http://en.com/"))
        web.page("http://static.pt/menu.js", "var menu = 1;", type="text/javascript")
        web.site("http://app.pt", response(APPLICATION))
        web.page("http://app.pt/shared?v=1", "shared", type="text/plain")
        web.page("http://app.com/", written_by_script(PORTUGUESE))
        web.page("http://en.com/", written_by_script(f"{ENGLISH}<img src=/en.png>"))
        web.answer(
            "http://wall.pt/",
            lambda request: response("<p>Bem-vindo" if "cookie" in request.headers else WALL),
        )
        settings = {
            "crawl.browser": "auto",
            "crawl.browser_sandbox": False,
            "crawl.max_browser_pages_per_site": 7,
            "scope.exclude": ["excluded"],
        }
        seeds = [f"http://{name}.pt/" for name in ("rules", "static", "app", "wall")]
        with Crawled(tmp_path_factory.mktemp("visits"), web, *seeds, settings=settings) as crawled:
            yield crawled


def entries(crawled, url):
    return [(e.outcome, e.reason, e.status) for e in log(crawled.archive) if e.url == url]


def visited(crawled, host):
    found = (e for e in log(crawled.archive) if "browser" in (e.notes or "").split(","))
    return [entry.url for entry in found if entry.url.split("/")[2] == host]


def body(archive, capture):
    with archive.unrestricted.open(capture) as answer:
        return b"".join(answer.body())


def test_robots_and_exclusions_hold_for_every_origin(crawled):
    for url, reason in {
        "http://rules.pt/private": "robots",
        "http://rules.pt/excluded": "excluded",
        "https://cdn.net/closed": "robots",
        "https://rules.pt/closed": "robots",
    }.items():
        assert url not in crawled.web.asked
        assert entries(crawled, url) == [("refused", reason, None)]
    for url in "https://cdn.net/open", "https://rules.pt/open", "http://rules.pt/worker":
        assert crawled.archive.get(url) == b"fine"


def test_a_private_address_is_refused(crawled):
    assert not [url for url in crawled.web.asked if "127.0.0.1" in url]
    url = f"http://127.0.0.1:{crawled.web.port}/guarded"
    assert entries(crawled, url) == [("refused", "private-address", None)]


def test_only_the_pages_own_posts_are_sent_and_each_is_stored_once(crawled):
    sent = [(r.method, r.url, r.body) for r in crawled.web.log if r.method != "GET"]
    assert sorted(sent) == [("POST", "http://rules.pt/api", b'{"id":%d}' % n) for n in (1, 2)]
    assert not [url for url in crawled.web.asked if "/query?" in url or "socket" in url]
    types = [h["WARC-Type"] for h in records(crawled.archive) if "/api" in str(h)]
    assert Counter(types) == {"request": 2, "response": 2}


def test_embeds_go_in_a_small_burst_under_the_crawlers_name(crawled):
    slow = [request for request in crawled.web.log if "/slow" in request.url]
    changes = sorted([(r.started, 1) for r in slow] + [(r.finished, -1) for r in slow])
    assert len(slow) == 12 and max(accumulate(change for _, change in changes)) <= 4
    assert len({request.headers["user-agent"] for request in crawled.web.log}) == 1


def test_a_response_is_stored_as_sent_and_the_page_gets_it_decoded(crawled):
    archive = crawled.archive
    stored = b"".join(gzip.decompress(p.read_bytes()) for p in archive.root.rglob("*.warc.gz"))
    assert ODD in stored
    [page] = archive.captures("http://rules.pt/")
    text = body(archive, archive.unrestricted.rendered_text(page)).decode()
    assert text.startswith("Regras\n") and "descodificado" in text and "recolhido" in text
    picture = Image.open(io.BytesIO(body(archive, archive.unrestricted.screenshot(page))))
    assert (picture.format, picture.size) == ("JPEG", (1280, 800))


def test_redirects_failures_streams_and_pop_ups_are_kept(crawled):
    for name, status in {"moved": 301, "target": 200, "flaky": 200, "popup": 200}.items():
        assert [entry[2] for entry in entries(crawled, f"http://rules.pt/{name}")] == [status]
    [stream] = crawled.archive.captures("http://rules.pt/events")
    assert stream.truncated == "time"


def test_a_routers_request_does_not_replace_the_page(crawled):
    assert [c.mime for c in crawled.archive.captures("http://rules.pt/route")] == ["text/html"]


def test_a_site_whose_scripts_add_nothing_gets_one_visit(crawled):
    assert visited(crawled, "static.pt") == ["http://static.pt/"]
    asked = Counter(url for url in crawled.web.asked if "static.pt" in url)
    assert {"http://static.pt/2", "http://static.pt/menu.js"} <= set(asked)
    assert set(asked.values()) == {1}


def test_an_application_is_visited_up_to_the_budget_and_is_no_trap(crawled):
    assert visited(crawled, "app.pt") == [f"http://app.pt/{n or ''}" for n in range(7)]
    assert entries(crawled, "http://app.pt/7")[0][2] == 200
    shared = "http://app.pt/shared?v=1"
    assert crawled.web.asked.count(shared) == len(entries(crawled, shared)) == 1


def test_the_rendered_text_decides_the_language_of_a_foreign_page(crawled):
    assert entries(crawled, "http://app.com/") == [("captured", "linked", 200)]
    assert entries(crawled, "http://en.com/") == [("refused", "language", 200)]
    assert entries(crawled, "http://en.com/en.png") == []


def test_the_page_behind_a_consent_wall_is_kept_with_its_text(crawled):
    archive = crawled.archive
    by_body = {body(archive, each): each for each in archive.captures("http://wall.pt/")}
    assert set(by_body) == {WALL.encode(), b"<p>Bem-vindo"}
    text = archive.unrestricted.rendered_text(by_body[b"<p>Bem-vindo"])
    assert b"Bem-vindo" in body(archive, text)
