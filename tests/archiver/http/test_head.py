import pytest
from hypothesis import given
from hypothesis import strategies as st

from archiver.http.head import head_length, parse_head


def head(*lines, start=b"HTTP/1.1 200 OK"):
    return parse_head(b"\r\n".join([start, *lines, b"", b""]))


@pytest.mark.parametrize(
    ("line", "status", "reason"),
    [
        (b"HTTP/1.1 404 Not Found", 404, "Not Found"),
        (b"HTTP/1.1 204", 204, ""),
        (b"http/1.0  301   Moved ", 301, "Moved"),
        (b"HTTP/2 200", 200, ""),
        (b"HTTP/1.1 404 N\xe3o existe", 404, "Não existe"),
        (b"HTTP/1.0 OK", 200, "OK"),
        (b"<html>", None, ""),
    ],
)
def test_status_lines_are_read_as_a_browser_reads_them(line, status, reason):
    found = head(start=line)
    assert (found.status, found.reason) == (status, reason)


def test_headers_keep_their_order_case_and_bytes():
    found = head(b"set-COOKIE: \xb3\xd2=1", b"no colon", b"A :1", b"Set-Cookie: b=\x85\xa0")
    assert found.headers == (("set-COOKIE", "³Ò=1"), ("A", "1"), ("Set-Cookie", "b=\x85\xa0"))
    assert found.get("Set-Cookie") == "³Ò=1"
    assert found.get_all("set-cookie") == ["³Ò=1", "b=\x85\xa0"]
    assert found.get("absent") is None


def test_bare_line_feeds_and_folded_lines_are_accepted():
    found = parse_head(b"HTTP/1.0 200 OK\nContent-Type: Text/HTML;\n\tcharset='KOI8-R'\n\nA: body")
    assert (found.mime, found.charset, found.get("a")) == ("text/html", "koi8-r", None)
    assert found.raw.endswith(b"'\n\n")


@pytest.mark.parametrize(
    ("values", "length"),
    [([b"12"], 12), ([b"12", b"12"], 12), ([b"12", b"13"], None), ([b"-1"], None), ([], None)],
)
def test_only_a_valid_content_length_is_used(values, length):
    assert head(*(b"Content-Length: " + value for value in values)).content_length == length


@pytest.mark.parametrize(
    ("location", "target"),
    [
        (b"/caf\xc3\xa9", "http://a.pt/caf%C3%A9"),
        (b"/caf\xe9", "http://a.pt/caf%E9"),
        (b"../b c#part", "http://a.pt/b%20c"),
        (b"//B.pt", "http://b.pt/"),
        (b"http://a\xc3\xa7\xc3\xa3o.pt/", "http://xn--ao-siap.pt/"),
        (b"http://[broken", None),
        (b"", None),
    ],
)
def test_a_redirect_keeps_the_bytes_of_its_location(location, target):
    moved = head(b"Location: " + location, start=b"HTTP/1.1 302 Found")
    assert moved.redirect("http://a.pt/x/y") == target


def test_a_location_on_a_page_is_no_redirect():
    assert head(b"Location: /b").redirect("http://a.pt/") is None


def test_a_head_at_the_size_limit_is_read_whatever_fills_it():
    assert head(b"Content-Type: a/b; charset=" + b" " * 250_000 + b";").charset is None
    assert len(head(b"A: b", *[b" c"] * 60_000).get("a")) == 120_001


@given(st.binary())
def test_any_bytes_make_a_head(data):
    whole = b"HTTP/1.1 301 x\r\nLocation:" + data
    found = parse_head(whole)
    assert found.raw == whole[: head_length(whole)]
    assert "\n" not in (found.redirect("http://a.pt/") or "")
