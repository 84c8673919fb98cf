"""Replay through a real server: which capture answers, and what is sent."""

import gzip
import re
import zlib

import pytest

from archiver import Archive
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

TEXT = "<p>Uma página comprimida</p>".encode()
# What the brotli and zstd libraries make of `TEXT`.
BROTLI = bytes.fromhex("0b0e803c703e556d612070c3a167696e6120636f6d7072696d6964613c2f703e03")
ZSTD = bytes.fromhex("28b52ffd201de900003c703e556d612070c3a167696e6120636f6d7072696d6964613c2f703e")
VIDEO = bytes(range(251)) * 12_000
CHUNKED = {"Transfer-Encoding": "chunked"}


def chunked(data):
    return b"5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (data[:5], len(data) - 5, data[5:])


def moved(url, target, timestamp="20200101000000", status=301):
    return Page(url, "", timestamp, status=status, headers={"Location": target})


CODINGS = {
    "gzip": (gzip.compress(TEXT), {"Content-Encoding": "gzip"}),
    "deflate": (zlib.compress(TEXT), {"Content-Encoding": "deflate"}),
    "gzip-in-chunks": (chunked(gzip.compress(TEXT)), {"Content-Encoding": "gzip"} | CHUNKED),
    "br": (BROTLI, {"Content-Encoding": "br"}),
    "zstd": (ZSTD, {"Content-Encoding": "zstd"}),
    "not-chunked": (TEXT, CHUNKED),
}
FIRST = Page("http://jornal.pt/", "<h1>Primeira</h1>", "20100301120000")
UNRULY = {
    "Set-Cookie": "id=1",
    "Link": "<http://live.pt/>; rel=preconnect",
    "Clear-Site-Data": '"*"',
    "X-Accel-Redirect": "/secret",
    "X-Frame-Options": "DENY",
    "Cache-Control": "max-age=99999",
    "Bad Name": "x",
    "X-Long": "x" * 70_000,
    "X-Control": "a\x01b",
    "Refresh": "5; URL='http://live.pt/next'",
}
PAGES = [
    FIRST,
    Page("http://jornal.pt/", timestamp="20120301120000", revisit_of=FIRST),
    Page("http://jornal.pt/", "<h1>Segunda</h1>", "20150301120000"),
    Page("http://jornal.pt/", "<h1>Terceira</h1>", "20190301120000"),
    Page("http://jornal.pt/copy", timestamp="20130101000000", revisit_of=FIRST),
    Page("http://jornal.pt/copy", timestamp="20140101000000", status=304, revisit_of=FIRST),
    Page("http://jornal.pt/orphan", revisit_of=Page("http://elsewhere.pt/", "never imported")),
    Page("http://jornal.pt/folder/", '<a href="next">next</a>'),
    Page("http://bare.pt", '<a href="next">next</a>'),
    Page("http://jornal.pt/gone", "<p>Gone</p>", status=404),
    Page("http://jornal.pt/unruly", "<p>Unruly</p>", headers=UNRULY),
    Page("http://jornal.pt/film.mp4", VIDEO, mime="video/mp4"),
    Page("http://jornal.pt/paper.pdf", b"%PDF-1.4 0123456789", mime="application/pdf"),
    Page("http://jornal.pt/notes.txt", "<script>alert(1)</script>", mime="text/plain"),
    Page("http://jornal.pt/style.php", "a{background:url(/a.png)}", mime="text/html"),
    Page("http://jornal.pt/wide", '<a href="/é">'.encode("utf-16"), mime="text/html"),
    Page("http://jornal.pt/old", b'<meta charset=latin1><a href="/\xe9">', mime="text/html"),
    Page("http://jornal.pt/q?b=2&a=%C3%A9", "query"),
    Page("http://jornal.pt/Case", "upper"),
    Page("http://jornal.pt/case", "lower", "20200101000001"),
    Page("http://xn--caf-dma.pt/", "café"),
    *(Page(f"http://codings.pt/{name}", body, headers=h) for name, (body, h) in CODINGS.items()),
    Page("https://www.a.pt/", "<p>At last</p>", "20100101000000"),
    *(moved("http://a.pt/", "https://a.pt/", f"202001{day:02}000000") for day in range(1, 9)),
    *(moved("https://a.pt/", "https://www.a.pt/", f"202001{d:02}000000") for d in range(1, 9)),
    moved("http://jornal.pt/moved", "/folder/"),
    moved("http://jornal.pt/app", "intent://scan/"),
    moved("http://only.pt/", "https://only.pt/"),
    moved("http://shop.pt/", "/cookie", status=302),
    moved("http://shop.pt/cookie", "/", status=302),
    Page("http://shop.pt/", "<p>Welcome</p>", "20200101000005"),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("replay") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES)
        with Served(archive) as served:
            yield served


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("20100301120000", "Primeira"),
        ("20130601000000", "Primeira"),
        ("20140601000000", "Segunda"),
        ("2015", "Segunda"),
        ("20150000000000", "Segunda"),
        ("1", "Primeira"),
        ("2", "Terceira"),
        ("99999999999999", "Terceira"),
    ],
)
def test_the_nearest_capture_answers(served, date, expected):
    assert served.get(f"/web/{date}id_/http://jornal.pt/").text == f"<h1>{expected}</h1>"


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("jornal.pt/q?b=2&a=%C3%A9", "query"),
        ("https:/www.JORNAL.pt:443/q?a=%c3%a9&b=2", "query"),
        ("http%3A//jornal.pt/q%3Fb%3D2%26a%3D%25C3%25A9", "query"),
        ("http://jornal.pt/q?b=2&a=%C3%A9&utm_source=x&_=1577836800000", "query"),
        ("http://caf%C3%A9.pt/", "café"),
        ("http://jornal.pt/Case", "upper"),
        ("http://jornal.pt/case", "lower"),
    ],
)
def test_a_url_is_found_however_it_is_spelled(served, spelling, expected):
    assert served.get(f"/web/2020id_/{spelling}").text == expected


def test_the_banner_leads_to_the_previous_and_next_different_versions(served):
    frame = served.get("/web/20120301120000/http://jornal.pt/").text
    assert f'src="{served.replay}/web/20120301120000mp_/http://jornal.pt/"' in frame
    assert 'rel="prev"' not in frame, "2010 has the same content"
    assert f'rel="next" href="{served.replay}/web/20150301120000/http://jornal.pt/"' in frame


@pytest.mark.parametrize("name", CODINGS)
def test_every_coding_replays_decoded(served, name):
    raw = served.get(f"/web/2020id_/http://codings.pt/{name}")
    assert (raw.body, raw.headers["Content-Encoding"]) == (TEXT, None)
    assert served.get(f"/web/2020mp_/http://codings.pt/{name}").body.endswith(TEXT)


@pytest.mark.parametrize("timestamp", ["20130101000000", "20140101000000"])
def test_a_revisit_replays_its_original_under_its_own_date(served, timestamp):
    answer = served.get(f"/web/{timestamp}id_/http://jornal.pt/copy")
    assert (answer.status, answer.text) == (200, "<h1>Primeira</h1>")
    assert timestamp[:4] in answer.headers["Memento-Datetime"]


@pytest.mark.parametrize("mode", ["", "mp_", "id_"])
@pytest.mark.parametrize("url", ["http://a.pt/", "https://a.pt/", "https://www.a.pt/", "a.pt"])
def test_every_spelling_ends_at_the_page_behind_nearer_redirects(served, url, mode):
    answer = served.get(f"/web/20200105000000{mode}/{url}", follow=True)
    assert (answer.status, answer.headers["Memento-Datetime"][12:16]) == (200, "2010")


def test_a_redirect_is_itself_a_memento_and_leads_into_the_archive(served):
    answer = served.get("/web/20200105000000id_/http://a.pt/")
    assert answer.status == 301
    assert answer.headers["Location"] == f"{served.replay}/web/20200105000000id_/https://a.pt/"
    assert answer.headers["X-Archive-Orig-Location"] == "https://a.pt/"
    followed = served.get("/web/2020/http://jornal.pt/moved", follow=True)
    assert followed.url == f"{served.replay}/web/2020/http://jornal.pt/folder/"


def test_a_loop_of_redirects_ends_at_a_real_page_or_at_404(served):
    assert "Welcome" in served.get("/web/20200101000000mp_/http://shop.pt/", follow=True).text
    for mode in ("", "mp_", "id_"):
        assert served.get(f"/web/20200101000000{mode}/http://only.pt/", follow=True).status == 404


def test_a_redirect_to_no_web_address_leads_nowhere(served):
    assert served.get("/web/2020/http://jornal.pt/app").status == 404
    raw = served.get("/web/2020id_/http://jornal.pt/app")
    assert (raw.status, raw.headers["Location"]) == (301, None)


@pytest.mark.parametrize("url", ["http://jornal.pt/folder", "http://jornal.pt", "http://bare.pt"])
def test_a_folder_gets_its_slash_so_that_relative_links_work(served, url):
    assert served.get(f"/web/2020mp_/{url}", follow=True).url.endswith(f"mp_/{url}/")


@pytest.mark.parametrize("mode", ["", "mp_", "id_", "im_"])
@pytest.mark.parametrize("name", ["lacking", "orphan"])
def test_what_is_not_archived_is_404(served, name, mode):
    answer = served.get(f"/web/2020{mode}/http://jornal.pt/{name}")
    assert (answer.status, answer.headers["Memento-Datetime"]) == (404, None)


def test_the_404_page_offers_other_pages_of_the_site(served):
    page = served.get("/web/2020/http://jornal.pt/lacking").text
    assert "/web/20190301120000/http://jornal.pt/" in page


def test_an_archived_error_page_keeps_its_status(served):
    answer = served.get("/web/2020mp_/http://jornal.pt/gone")
    assert answer.status == 404 and "Gone" in answer.text and answer.headers["Memento-Datetime"]


@pytest.mark.parametrize("mode", ["mp_", "id_"])
def test_archived_headers_do_not_instruct_the_browser_or_a_proxy(served, mode):
    headers = served.get(f"/web/2020{mode}/http://jornal.pt/unruly").headers
    for name in ("Set-Cookie", "Clear-Site-Data", "X-Accel-Redirect", "X-Frame-Options"):
        assert headers[name] is None and headers[f"X-Archive-Orig-{name}"] == UNRULY[name]
    assert headers.get_all("Cache-Control") == ["no-cache"]
    assert "live.pt" not in headers["Link"]
    assert len(headers.as_string()) < 4096
    refresh = "5; URL='/web/2020mp_/http://live.pt/next'" if mode == "mp_" else None
    assert headers["Refresh"] == refresh


@pytest.mark.parametrize("mode", ["", "mp_", "id_", "if_", "im_", "js_", "zz_"])
@pytest.mark.parametrize("name", ["", "notes.txt", "paper.pdf", "moved"])
def test_every_mode_carries_a_content_security_policy(served, name, mode):
    headers = served.get(f"/web/2020{mode}/http://jornal.pt/{name}").headers
    assert headers["Content-Security-Policy"].startswith("default-src 'self'")


def test_plain_text_is_never_taken_for_a_page(served):
    answer = served.get("/web/2020mp_/http://jornal.pt/notes.txt")
    assert (answer.headers["Content-Type"], answer.text[:8]) == ("text/plain", "<script>")


def test_a_mislabelled_style_sheet_is_rewritten_as_one(served):
    answer = served.get("/web/2020cs_/http://jornal.pt/style.php")
    assert answer.headers["Content-Type"] == "text/css"
    assert answer.text == "a{background:url(/web/2020oe_/http://jornal.pt/a.png)}"


@pytest.mark.parametrize("name", ["wide", "old"])
def test_a_page_in_another_charset_keeps_its_letters(served, name):
    answer = served.get(f"/web/2020mp_/http://jornal.pt/{name}")
    text = answer.body.decode(answer.headers.get_content_charset())
    assert 'href="/web/2020mp_/http://jornal.pt/é"' in text


def test_what_a_script_fetches_is_not_rewritten(served):
    url = "/web/2010mp_/http://jornal.pt/"
    assert "wombat" in served.get(url).text
    assert served.get(url, {"X-Pywb-Requested-With": "XMLHttpRequest"}).text == FIRST.body


@pytest.mark.parametrize(
    ("asked", "first", "last"),
    [
        ("0-0", 0, 0),
        ("100-199", 100, 199),
        ("1048000-2100000", 1048000, 2100000),
        ("3000000-", 3000000, len(VIDEO) - 1),
        ("-10", len(VIDEO) - 10, len(VIDEO) - 1),
        ("3011990-9999999", 3011990, len(VIDEO) - 1),
    ],
)
def test_a_range_of_a_video(served, asked, first, last):
    answer = served.get("/web/2020oe_/http://jornal.pt/film.mp4", {"Range": f"bytes={asked}"})
    assert (answer.status, answer.body) == (206, VIDEO[first : last + 1])
    assert answer.headers["Content-Range"] == f"bytes {first}-{last}/{len(VIDEO)}"


def test_ranges_that_cannot_be_met(served):
    url = "/web/2020id_/http://jornal.pt/paper.pdf"
    assert served.get(url, {"Range": "bytes=9-11"}).body == b"012"
    beyond = served.get(url, {"Range": "bytes=19-"})
    assert (beyond.status, beyond.headers["Content-Range"]) == (416, "bytes */19")
    for headers in ({"Range": "bytes=x"}, {"Range": "bytes=0-1", "If-Range": '"older"'}):
        assert served.get(url, headers).status == 200


def test_head_gives_the_length_and_no_body(served):
    answer = served.get("/web/2020id_/http://jornal.pt/film.mp4", method="HEAD")
    assert (answer.headers["Content-Length"], answer.body) == (str(len(VIDEO)), b"")


def test_a_browser_that_has_the_capture_is_not_sent_it_again(served):
    tag = {"If-None-Match": served.get("/web/2010mp_/http://jornal.pt/").headers["ETag"]}
    assert served.get("/web/2010mp_/http://jornal.pt/", tag).status == 304
    assert served.get("/web/2015mp_/http://jornal.pt/", tag).status == 200


def test_a_download_tool_gets_the_file_and_a_browser_the_banner(served):
    url = "/web/2020/http://jornal.pt/paper.pdf"
    assert served.get(url).body.startswith(b"%PDF")
    assert "<iframe" in served.get(url, {"Accept": "text/html,*/*"}).text


def test_a_path_that_escaped_rewriting_is_led_back_by_its_referrer(served):
    referrer = {"Referer": f"{served.replay}/web/2020mp_/http://jornal.pt/folder/"}
    assert served.get(f"{served.replay}/paper.pdf", referrer, follow=True).body[:4] == b"%PDF"
    assert served.get(f"{served.replay}/paper.pdf").status == 404


def test_the_portal_sends_archived_pages_to_their_own_origin(served):
    answer = served.get(f"{served.portal}/web/2020/http://jornal.pt/q?b=2&a=%C3%A9")
    assert answer.headers["Location"] == f"{served.replay}/web/2020/http://jornal.pt/q?b=2&a=%C3%A9"
    for path in ("/search?q=x", "/cdx?url=jornal.pt"):
        assert served.get(served.replay + path).status == 404


@pytest.mark.parametrize("date", ["*", "2019*"])
def test_a_star_leads_to_the_history(served, date):
    location = served.get(f"/web/{date}/jornal.pt").headers["Location"]
    assert location == f"{served.portal}/history?url=jornal.pt"


@pytest.mark.parametrize(
    "path",
    [
        *("2020/http://[", "2020/javascript:alert(1)", "2020id_/file:///etc/passwd", "2020/%00"),
        *("2020/http://a.pt:99999/", "timemap/link/", "2020/", "2020mp_/http://a.pt/%FF%0D%0A"),
        *('2020/http://a.pt/"><script>', "2020/http://a.pt/" + "x" * 7000, "0000/a.pt/x", "../x"),
    ],
    ids=lambda path: path[:30],
)
def test_an_invalid_address_is_refused_politely(served, path):
    answer = served.get(f"/web/{path}")
    assert answer.status in (400, 404)
    assert not re.search("<script>|Traceback", answer.text)


def test_a_service_worker_is_refused(served):
    assert served.get("/web/2020id_/http://jornal.pt/", {"Service-Worker": "script"}).status == 403
