import gzip
import subprocess
import sys

import pytest

from archiver.http.codings import brotli, zstd
from tests.support.crawled import Crawled, links
from tests.support.web import Web, endless, response

HTML = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def sized(head, body):
    return head + b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def chunked(body):
    return b"Transfer-Encoding: chunked\r\n\r\n%x;x\r\n%s\r\n0\r\nA: b\r\n\r\n" % (len(body), body)


def gz(body):
    return gzip.compress(body, mtime=0)


def br(body):
    packer = brotli.Compressor()
    return packer.process(body) + packer.finish()


#: Each makes a whole response from a body. A browser shows them all.
ODDITIES = {
    "no-colon": lambda body: sized(HTML + b"this is no header\r\n", body),
    "curly-quotes": lambda body: sized(HTML + "“X-Frame-Options”: deny\r\n".encode(), body),
    "huge-header": lambda body: sized(HTML + b"X-Big: " + b"x" * 70_000 + b"\r\n", body),
    "raw-cookie": lambda body: sized(HTML + b"Set-Cookie: \xb3\xd2=1\r\n", body),
    "line-of-spaces": lambda body: sized(HTML + b"  \r\nX-More: 1\r\n", body),
    "line-feeds": lambda body: b"HTTP/1.0 200\nContent-type:text/html\n\n" + body,
    "two-lengths": lambda body: sized(HTML + b"Content-Length: 3\r\n", body),
    "no-type": lambda body: sized(b"HTTP/1.1 200 OK\r\n", body),
    "chunked": lambda body: HTML + chunked(body),
    "said-chunked": lambda body: HTML + b"Transfer-Encoding: chunked\r\n\r\n" + body,
    "gzip-chunked": lambda b: HTML + b"Content-Encoding: gzip\r\n" + chunked(gz(b)),
    "br": lambda body: sized(HTML + b"Content-Encoding: br\r\n", br(body)),
    "zstd": lambda body: sized(HTML + b"Content-Encoding: zstd\r\n", zstd.compress(body)),
    "said-gzip": lambda body: sized(HTML + b"Content-Encoding: gzip\r\n", body),
}


def body_of(name):
    return f"<html><title>{name}</title>{links('/next')}</html>".encode()


def then_close(*pieces):
    return lambda request: iter(pieces)


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    with Web() as web:
        for name, make in ODDITIES.items():
            web.answer(f"http://{name}.pt/", then_close(make(body_of(name))))
        hints = b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"
        web.answer("http://hints.pt/", hints + response(body_of("hints")))
        web.answer("http://ancient.pt/robots.txt", then_close(response(status=404)))
        web.answer("http://ancient.pt/", then_close(body_of("ancient")))
        for name, location in {"utf8": b"/caf\xc3\xa9", "latin": b"/caf\xe9"}.items():
            moved = sized(b"HTTP/1.1 302 Found\r\nLocation: " + location + b"\r\n", b"")
            web.answer(f"http://{name}.pt/", moved)
        start = HTML + b"Transfer-Encoding: chunked\r\n\r\n"
        web.answer("http://endless.pt/", endless(start, b"1000\r\n" + b"x" * 4096 + b"\r\n"))
        web.answer("http://short.pt/", then_close(sized(HTML, body_of("short").ljust(1000))[:-600]))
        web.answer("http://drip.pt/", endless(HTML + b"\r\n" + body_of("drip"), b" ", pause=0.1))
        bomb = endless(HTML + b"Content-Encoding: gzip\r\n\r\n", gzip.compress(bytes(10**6)))
        web.answer("http://bomb.pt/", bomb)
        web.answer("http://mute.pt/", then_close())
        web.page("https://self-signed.pt/", "Olá")
        settings = {"crawl.stall_timeout": 2, "crawl.retries": 0}
        seeds = [url for url in web.answers if url.endswith("/")]
        with Crawled(tmp_path_factory.mktemp("a"), web, *seeds, settings=settings) as crawled:
            yield crawled


@pytest.mark.parametrize("name", ODDITIES)
def test_what_a_browser_shows_is_kept_as_sent_and_followed(crawl, name):
    url = f"http://{name}.pt/"
    assert crawl.record(url)[1] == ODDITIES[name](body_of(name))
    assert crawl.archive.get(url) == body_of(name)
    assert crawl.captures[url].truncated is None
    assert "/next" in crawl.asked(f"{name}.pt")


@pytest.mark.parametrize("name", ["hints", "ancient"])
def test_a_page_after_a_1xx_or_with_no_head_at_all_is_kept(crawl, name):
    assert crawl.archive.get(f"http://{name}.pt/") == body_of(name)
    assert "/next" in crawl.asked(f"{name}.pt")


def test_a_location_in_raw_bytes_is_escaped_as_it_is(crawl):
    assert crawl.asked("utf8.pt")[-1] == "/caf%C3%A9"
    assert crawl.asked("latin.pt")[-1] == "/caf%E9"
    assert b"Location: /caf\xe9\r\n" in crawl.record("http://latin.pt/")[1]


@pytest.mark.parametrize(
    ("name", "cause", "note"),
    [
        ("endless", "length", "size-limit"),
        ("short", "disconnect", ""),
        ("drip", "time", "slow-drip"),
        ("bomb", "length", "compression-bomb"),
    ],
)
def test_a_body_that_is_cut_short_says_why(crawl, name, cause, note):
    url = f"http://{name}.pt/"
    assert crawl.record(url)[0]["WARC-Truncated"] == crawl.captures[url].truncated == cause
    assert note in (crawl.log[url][-1].notes or "")


def test_the_links_in_a_body_that_is_cut_short_are_followed(crawl):
    assert len(crawl.archive.get("http://short.pt/")) == 400
    assert "/next" in crawl.asked("short.pt") and "/next" in crawl.asked("drip.pt")


def test_a_server_that_hangs_up_is_logged_as_a_failure(crawl):
    entry, _last_try = crawl.log["http://mute.pt/"]
    assert (entry.outcome, entry.reason) == ("failed", "empty-response")


def test_a_site_with_a_bad_certificate_is_archived_and_the_log_says_so(crawl):
    assert crawl.archive.get("https://self-signed.pt/") == "Olá".encode()
    assert "bad-certificate" in crawl.log["https://self-signed.pt/"][0].notes


@pytest.mark.slow
def test_every_file_passes_warcio_check(crawl):
    command = [sys.executable, "-c", "from warcio.cli import main; main()", "check", *crawl.warcs()]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout, checked.stderr) == (0, "", "")
