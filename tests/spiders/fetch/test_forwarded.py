import random
import threading

import pytest

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.forwarded import ForwardedRequest
from spiders.fetch.result import Truncation
from spiders.seeds.passwords import SiteCredential
from tests.support.web import response


@pytest.fixture
def send(with_client):
    def run(*requests, **settings):
        async def action(client):
            return [await client.send(request) for request in requests]

        return with_client(action, **settings)

    return run


def test_the_callers_headers_are_sent_without_those_of_its_connection(web, send):
    web.page("https://a.pt/api;jsessionid=1?q=%7e")
    headers = [
        ("Host", "b.pt"),
        ("x-CASE", "\xe9\r\nX-More: 1"),
        ("Proxy-Connection", "keep-alive"),
        ("Connection", "X-Hop"),
        ("X-Hop", "1"),
        ("Transfer-Encoding", "chunked"),
        ("Content-Length", "99"),
        ("x-case", "2"),
    ]
    (exchange,) = send(ForwardedRequest("POST", *web.answers, headers, b"{}"))
    assert exchange.request == (
        b"POST /api;jsessionid=1?q=%7e HTTP/1.1\r\nHost: a.pt\r\n"
        b"x-CASE: \xe9X-More: 1\r\nx-case: 2\r\nContent-Length: 2\r\n\r\n{}"
    )
    assert (web.log[0].raw, exchange.status) == (exchange.request, 200)


@pytest.mark.parametrize("url", ["http://a.pt/", "https://a.pt/"])
@pytest.mark.usefixtures("trusted_web")
def test_passwords_change_neither_the_body_nor_the_record(web, send, url):
    web.page(url)
    body = b"a\r\n\r\n" + random.Random(1).randbytes(3_000_000) + b"\r\n\r\n"
    (exchange,) = send(
        ForwardedRequest("PUT", url, body=body),
        credentials=[SiteCredential(url, "Aladdin", "open sesame")],
        proxy=web.proxy.replace("//", "//ana:secret@"),
    )
    assert web.log[0].body == body and exchange.request.endswith(b"\r\n\r\n" + body)
    assert web.log[0].headers["authorization"] == "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="
    assert ("proxy-authorization" in web.log[0].headers) == url.startswith("http:")
    assert b"Authorization" not in exchange.request


def test_the_callers_authorization_replaces_the_sites_password(web, send):
    web.page("http://a.pt/")
    request = ForwardedRequest("GET", "http://a.pt/", [("authorization", "Bearer 1")])
    (exchange,) = send(request, credentials=[SiteCredential("http://a.pt/", "me", "secret")])
    assert web.log[0].raw.lower().count(b"authorization") == 1
    assert web.log[0].headers["authorization"] == "Bearer 1"
    assert b"Bearer" not in exchange.request


def test_a_response_to_head_ends_with_its_headers(web, send):
    web.answer("http://a.pt/", b"HTTP/1.1 200 OK\r\nContent-Length: 500\r\n\r\n")
    (exchange,) = send(ForwardedRequest("HEAD", "http://a.pt/"), stall_timeout=1)
    assert (exchange.status, exchange.length, exchange.truncated) == (200, 0, None)


@pytest.mark.parametrize(("method", "times"), [("POST", 1), ("PATCH", 1), ("PUT", 2)])
def test_only_an_idempotent_request_is_repeated_when_its_connection_closes(
    web, send, method, times
):
    web.page("http://a.pt/")
    web.answer("http://a.pt/closes", lambda request: iter(()))
    _, failed = send(
        ForwardedRequest("GET", "http://a.pt/"), ForwardedRequest(method, "http://a.pt/closes")
    )
    assert (failed.failure, web.asked.count("http://a.pt/closes")) == (FetchFailure.EMPTY, times)


def test_a_post_succeeds_after_the_server_closed_an_idle_connection(web, send):
    web.answer("http://a.pt/", lambda request: iter([response("ok")]))
    exchanges = send(*[ForwardedRequest("POST", "http://a.pt/")] * 3)
    assert [exchange.content(9) for exchange in exchanges] == [b"ok"] * 3
    assert [request.headers["content-length"] for request in web.log] == ["0"] * 3


@pytest.mark.parametrize("host", ["127.0.0.1", "0x7f.1", "LOCALHOST"])
def test_the_address_guard_applies(web, send, host):
    (failed,) = send(ForwardedRequest("POST", f"http://{host}:{web.port}/"))
    assert (failed.failure, web.asked) == (FetchFailure.PRIVATE_ADDRESS, [])


def test_an_event_stream_ends_at_its_time_limit_and_other_types_do_not(web, with_client):
    done = threading.Event()

    def stream(request):
        kind = "text/event-stream" if request.url.endswith("events") else "text/plain"
        yield response("data: 1\n\n", type=kind, headers={"Content-Length": None})
        done.wait(30 if "event" in kind else 0.3)
        yield b"more"

    async def action(client):
        requests = [ForwardedRequest("GET", f"http://a.pt/{path}") for path in ("events", "text")]
        limits = {"text/event-stream": 0.1}
        return [await client.send(request, longest_time=limits.get) for request in requests]

    web.site("http://a.pt", stream)
    events, text = with_client(action)
    done.set()
    assert (events.content(99), events.truncated) == (b"data: 1\n\n", Truncation.TIME)
    assert (text.content(99), text.truncated) == (b"data: 1\n\nmore", None)


def test_the_size_limit_applies(web, send):
    web.page("http://a.pt/", bytes(5000))
    (exchange,) = send(ForwardedRequest("POST", "http://a.pt/"), max_bytes={"text/html": 1000})
    assert (exchange.length, exchange.truncated) == (1000, Truncation.LENGTH)


@pytest.mark.parametrize(
    "parts",
    [
        ("CONNECT", "http://a.pt/"),
        ("GET /x", "http://a.pt/"),
        ("GET", "ftp://a.pt/"),
        ("GET", "http://a.pt:80x/"),
        ("GET", "http://a.pt/", [("A: 1\r\nB", "2")]),
    ],
)
def test_a_malformed_request_is_refused(parts):
    with pytest.raises(ValueError, match=r"method|URL|header name"):
        ForwardedRequest(*parts)
