"""The portal, replay, the console and staff replay, each on a host name of its own, over TLS."""

import re

import pytest
import trustme
from playwright.sync_api import expect

from archiver import Archive
from tests.support import nginx
from tests.support.browsing import accessibility_faults, overflows, tab
from tests.support.console import Console
from tests.support.serving import Served
from tests.support.tools import free_port, program
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow

PORTAL, REPLAY = "https://archive.example", "https://archive-replay.example"
CONSOLE, STAFF = "https://console.archive.example", "https://staff-replay.example"
WHEN = "20200930235959"
HOME = """<html lang="pt">
<title>Entrada</title><link rel="stylesheet" href="/a.css"><h1>Entrada</h1>
<p id="data"></p><a id="on" href="/dois?a=%2F">on</a> <a id="room" href="http://b.pt/">room</a>
<iframe src="http://ads.example/banner" width="300" height="80"></iframe>
<script>fetch("/d.json").then(r => r.json()).then(d => data.textContent = d.text)</script>"""
PAGES = [
    Page("http://a.pt/", HOME, WHEN),
    Page("http://a.pt/a.css", "h1 { color: rgb(1, 2, 3) }", WHEN, mime="text/css"),
    Page("http://a.pt/d.json", '{"text": "Dados"}', WHEN, mime="application/json"),
    Page("http://a.pt/dois?a=%2F", "<h1>Dois</h1>", WHEN),
    Page("http://b.pt/", "<title>Reservada</title><h1>Só na sala</h1>", WHEN),
]


@pytest.fixture(scope="module")
def visitor(tmp_path_factory, browser):
    """A browser that finds those four names at nginx, and no others anywhere."""
    folder, front = tmp_path_factory.mktemp("hosts"), free_port()
    hosts = [url.removeprefix("https://") for url in (PORTAL, REPLAY, CONSOLE, STAFF)]
    trustme.CA().issue_cert(*hosts).private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
    settings = {f"serve.{key}": value for key, value in nginx.documented_settings().items()}
    settings |= {"console.url": CONSOLE, "console.replay_url": STAFF}
    with Archive.create(folder / "a", "pt", "t@example.org", settings) as archive:
        add_pages(archive, "pages", PAGES, index=True)
        archive.rulebook.block("b.pt", networks=["192.0.2.0/24"], listed=True, reason="The law")
        with Served(archive) as served, Console(archive) as console:
            sites = nginx.documented_sites(served) + "".join(
                f"server {{ listen 443 ssl; server_name {host}; ssl_certificate /etc/ssl/a; "
                "ssl_certificate_key /etc/ssl/a; "
                f"location / {{ proxy_pass http://127.0.0.1:{port}; }} }}\n"
                for host, port in zip(hosts[2:], (console.port, console.replay_port), strict=True)
            )
            sites = re.sub(r"/etc/ssl/[^;]+", str(folder / "tls.pem"), sites)
            rules = ", ".join(f"MAP {host} 127.0.0.1:{front}" for host in hosts)
            flags = ["--disable-background-networking", "--disable-quic", "--no-proxy-server"]
            flags.append(f"--host-resolver-rules={rules}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            with nginx.running(folder, sites.replace("443 ssl", f"127.0.0.1:{front} ssl"), front):
                own = browser.browser_type.launch(executable_path=program("chromium"), args=flags)
                own.console = console
                yield own
                own.close()


def shows_the_home_page(page, origin):
    frame = page.frame_locator("#replay")
    expect(frame.locator("#data")).to_have_text("Dados")
    expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(frame.frame_locator("iframe").locator("body")).to_contain_text("não está no arquivo")
    assert page.frames[1].url.startswith(f"{origin}/")
    return frame


def test_a_visitor_on_a_phone_searches_replays_and_is_sent_to_the_reading_room(visitor):
    options = {"ignore_https_errors": True, "viewport": {"width": 360, "height": 640}}
    with tab(visitor, PORTAL, REPLAY, locale="pt", **options) as page:
        page.goto(f"{PORTAL}/search?q=entrada")
        page.click(".hit h2 a")
        frame = shows_the_home_page(page, REPLAY)
        assert page.url == f"{PORTAL}/web/{WHEN}/http://a.pt/"
        expect(page.locator(".when")).to_contain_text("23:59:59 UTC")
        assert page.locator(".when").evaluate("e => e.scrollWidth <= e.clientWidth")
        assert not overflows(page)

        frame.locator("#on").click()
        expect(frame.locator("h1")).to_have_text("Dois")
        assert page.url == f"{PORTAL}/web/{WHEN}/http://a.pt/dois?a=%2F"
        page.go_back()
        frame.locator("#room").click()
        expect(page.locator("h1")).to_have_text("Esta página pode ser lida na sala de leitura")
        expect(page.locator("#listed")).to_contain_text("Reservada")
        assert accessibility_faults(page) == []
        page.go_back()
        shows_the_home_page(page, REPLAY)


def test_staff_follow_a_link_to_a_restricted_page_and_no_cookie_goes_with_them(visitor):
    with tab(visitor, CONSOLE, STAFF, locale="pt", ignore_https_errors=True) as page:
        sent = []
        page.on("request", sent.append)
        visitor.console.sign_in(page, url=CONSOLE)
        page.goto(f"{CONSOLE}/view?url=a.pt")
        frame = shows_the_home_page(page, STAFF)
        frame.locator("#room").click()
        expect(frame.locator("h1")).to_have_text("Só na sala")
        assert page.url == f"{CONSOLE}/web/{WHEN}/http://b.pt/"
        assert accessibility_faults(page) == []
        last = next(request for request in reversed(sent) if "mp_/http://b.pt/" in request.url)
        assert last.url.startswith(STAFF) and "cookie" not in last.all_headers()
        page.goto(f"{CONSOLE}/audit")
        expect(page.locator("table")).to_contain_text(f"{WHEN} http://b.pt/")
