import base64
import itertools
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme

from archiver.model.crawl_log import FetchFailure
from spiders.fetch import tls
from spiders.fetch.result import HttpExchange
from spiders.seeds.passwords import SiteCredential
from tests.support.client_actions import concurrently, plain_server, sequentially
from tests.support.web import Web

OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize("url", ["http://a.pt/x?y=%C3%A9", "https://a.pt/x"])
def test_both_directions_are_kept_byte_for_byte(web, fetch, url):
    sent = b"HTTP/1.1 200 Tudo bem\r\nx-CASE:  \xb3\xd2\r\nTransfer-Encoding: chunked\r\n\r\n"
    web.answer(url, sent := sent + b"3;a\r\nBom\r\n4\r\n dia\r\n0\r\n\r\n")
    answer = fetch(url)
    assert answer.head.raw + b"".join(answer.pieces()) == sent
    assert answer.request == web.log[0].raw
    assert (answer.content(100), answer.content(2)) == (b"Bom dia", b"Bo")
    assert web.log[0].headers["user-agent"].startswith("archiver/")
    assert "jo%C3%A3o@example.org" in web.log[0].headers["user-agent"]


def test_passwords_are_neither_recorded_nor_sent_to_the_site(web, fetch):
    web.page("http://a.pt/", "hi")
    answer = fetch("http://me:secret@a.pt/", proxy=web.proxy.replace("//", "//ana:p%40ss@"))
    assert web.asked == ["http://a.pt/"]
    assert base64.b64decode(web.log[0].headers["proxy-authorization"].split()[1]) == b"ana:p@ss"
    assert b"Authorization" not in answer.request and b"secret" not in web.log[0].raw


@pytest.mark.parametrize(
    ("site", "gets_it"),
    [("http://a.pt/", {"http://a.pt/x", "https://a.pt/x"}), ("https://a.pt/", {"https://a.pt/x"})],
)
@pytest.mark.usefixtures("trusted_web")
def test_a_sites_password_goes_to_it_alone_and_into_no_record(web, with_client, site, gets_it):
    hosts = ("a.pt", "a.pt:8080", "www.a.pt", "b.pt")
    urls = [f"{scheme}://{host}/x" for scheme in ("http", "https") for host in hosts]
    for url in urls:
        web.page(url)
    exchanges = with_client(
        sequentially(*urls), credentials=[SiteCredential(site, "Aladdin", "open sesame")]
    )
    sent = {r.url: r.headers["authorization"] for r in web.log if "authorization" in r.headers}
    assert sent == dict.fromkeys(gets_it, "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==")  # RFC 7617
    assert not [answer for answer in exchanges if b"Authorization" in answer.request]


def test_the_referer_tells_another_site_nothing_of_a_private_page(web, with_client):
    web.page("http://b.pt/")
    with_client(
        lambda client: client.fetch("http://b.pt/", via="http://me:secret@a.pt/plans"),
        credentials=[SiteCredential("http://a.pt/", "me", "secret")],
    )
    assert web.log[0].headers["referer"] == "http://a.pt/"


def test_a_connection_serves_one_host(dns, with_client):
    dns.names = {"a.pt": ["127.0.0.1"], "b.pt": ["127.0.0.1"]}
    with plain_server(requests_each=9) as port:
        exchanges = with_client(
            sequentially(*[f"http://{x}.pt:{port}/" for x in "abab"]), proxy=None
        )
    assert [answer.content(9) for answer in exchanges] == [b"1", b"2", b"1", b"2"]


def test_a_sites_own_error_is_distinguished_from_the_proxys(web, with_client):
    web.page("http://a.pt/", "Our database is down", status=502)
    web.page("http://b.pt/", "Oops", status=503, headers={"X-Squid-Error": "ERR_CONNECT_FAIL 111"})
    own, squids = with_client(sequentially("http://a.pt/", "http://b.pt/"))
    assert own.content(99) == b"Our database is down"
    assert (squids.failure, squids.detail) == (FetchFailure.CONNECTION, "the proxy answered 503")


@pytest.mark.parametrize(("is_trusted", "notes"), [(True, ()), (False, ("bad-certificate",))])
def test_a_dropped_handshake_is_not_taken_for_obsolete_tls(
    with_client, monkeypatch, is_trusted, notes
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (authority if is_trusted else trustme.CA()).issue_cert("127.0.0.1").configure_cert(context)
    handshakes = itertools.count()

    class DropsTheFirst:
        def wrap_socket(self, *arguments):
            if next(handshakes) == 0:
                raise ConnectionResetError
            return context.wrap_socket(*arguments)

    with authority.cert_pem.tempfile() as trusted, plain_server(context=DropsTheFirst()) as port:
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        tls._context.cache_clear()
        exchanges = with_client(sequentially(*[f"https://127.0.0.1:{port}/"] * 2), proxy=None)
    assert [(answer.status, answer.notes) for answer in exchanges] == [(200, notes)] * 2


def test_sites_on_a_dead_address_share_its_timeouts_and_are_reached_once_it_is_back(
    dns, with_client, monkeypatch
):
    dns.names = {f"s{number}.pt": ["127.0.0.1"] for number in range(60)}
    connects, connect = [], socket.socket.connect
    # With its backlog full, a listener drops new connections as a dead host does.
    listener = socket.create_server(("127.0.0.1", 0), backlog=0)
    port = listener.getsockname()[1]
    urls = [f"http://{name}:{port}/" for name in dns.names]

    async def action(client):
        with listener, socket.create_connection(("127.0.0.1", port)):
            monkeypatch.setattr(
                socket.socket, "connect", lambda s, to: connects.append(to) or connect(s, to)
            )
            dead = [
                *await concurrently(*urls)(client),
                await client.fetch(urls[0], will_retry=True),
            ]
        tries = len(connects)
        with Web(port=port):
            return dead, tries, await client.fetch(urls[0])

    dead, tries, back = with_client(action, proxy=None, stall_timeout=0.3)
    assert {fetch.failure for fetch in dead} == {FetchFailure.CONNECTION}
    assert 4 <= tries <= 8
    assert isinstance(back, HttpExchange)


def test_a_given_header_replaces_ours(web, with_client):
    headers = [("user-agent", "mine"), ("REFERER", "http://c.pt/")]
    with_client(lambda client: client.fetch("http://a.pt/", headers, via="http://b.pt/"))
    assert (
        web.log[0].raw.lower().count(b"user-agent") == web.log[0].raw.lower().count(b"referer") == 1
    )
    assert (web.log[0].headers["user-agent"], web.log[0].headers["referer"]) == (
        "mine",
        "http://c.pt/",
    )
    assert web.log[0].headers["accept-encoding"] == "gzip"


def test_a_header_value_cannot_start_another_header(web, with_client):
    with_client(
        lambda client: client.fetch("http://a.pt/", [("If-None-Match", '"1"\r\nX-More: 1')])
    )
    assert "x-more" not in web.log[0].headers


def test_a_proxy_failure_is_distinguished_from_a_site_failure(web, fetch):
    assert fetch("https://dead.pt/").failure is FetchFailure.TUNNEL
    web.page("http://a.pt/", status=407)
    assert fetch("http://a.pt/").failure is FetchFailure.PROXY
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        found = fetch("http://a.pt/", proxy=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
    assert (found.failure, found.detail) == (FetchFailure.PROXY, "Connection refused")


def test_a_connection_is_reused_and_a_dropped_one_replaced(with_client):
    with plain_server(requests_each=2) as port:
        exchanges = with_client(sequentially(*[f"http://127.0.0.1:{port}/"] * 4), proxy=None)
    assert [answer.content(9) for answer in exchanges] == [b"1", b"1", b"2", b"2"]


def test_idle_connections_are_closed_when_the_pool_is_full(with_client):
    with plain_server(requests_each=9) as one, plain_server(requests_each=9) as two:
        urls = [f"http://127.0.0.1:{port}/" for port in (one, two, one)]
        exchanges = with_client(sequentially(*urls), proxy=None, connections=1)
    assert [answer.content(9) for answer in exchanges] == [b"1", b"1", b"2"]


@pytest.mark.parametrize(
    ("certificate", "notes"),
    [
        (lambda ca: ca.issue_cert("a.pt"), ()),
        (lambda ca: ca.issue_cert("other.pt"), ("bad-certificate",)),
        (lambda ca: trustme.CA().issue_cert("a.pt"), ("bad-certificate",)),
        (
            lambda ca: ca.issue_cert("a.pt", not_after=trustme.DEFAULT_NOT_BEFORE),
            ("bad-certificate",),
        ),
    ],
    ids=["good", "another name", "unknown authority", "expired"],
)
def test_a_bad_certificate_is_noted_and_the_page_is_fetched(
    dns, with_client, monkeypatch, certificate, notes
):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate(authority).configure_cert(context)
    dns.names["a.pt"] = ["127.0.0.1"]
    with authority.cert_pem.tempfile() as trusted, plain_server(context=context) as port:
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        tls._context.cache_clear()
        exchanges = with_client(sequentially(*[f"https://a.pt:{port}/"] * 2), proxy=None)
    assert [(answer.status, answer.notes) for answer in exchanges] == [(200, notes)] * 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_server_with_only_obsolete_tls_is_archived_with_a_note(web, fetch):
    if not ssl.HAS_TLSv1:
        pytest.skip("This OpenSSL has no TLS 1.0")
    context = web.tls("127.0.0.1")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    with plain_server(context=context) as port:
        answer = fetch(f"https://127.0.0.1:{port}/", proxy=None)
    assert (answer.status, answer.notes) == (200, ("obsolete-tls",))


def test_a_body_that_ends_with_its_tls_session_is_whole(web, fetch):
    def serve(listener):
        with suppress(OSError):
            web.tls("127.0.0.1").wrap_socket(listener.accept()[0], True).close()
        with (
            suppress(OSError),
            web.tls("127.0.0.1").wrap_socket(listener.accept()[0], True) as peer,
        ):
            peer.recv(65536)
            peer.sendall(OK + b"\r\nall of it")
            peer.unwrap()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        answer = fetch(f"https://127.0.0.1:{listener.getsockname()[1]}/", proxy=None)
    assert (answer.content(99), answer.truncated) == (b"all of it", None)


def test_a_server_without_tls_is_a_tls_failure(fetch):
    with plain_server() as port:
        assert fetch(f"https://127.0.0.1:{port}/", proxy=None).failure is FetchFailure.TLS
