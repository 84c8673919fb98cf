import asyncio
import base64
import gzip
import hashlib
import itertools
import socket
import socketserver
import ssl
import threading
import time
from contextlib import contextmanager, suppress

import pytest
import trustme

from archiver.model.crawl_log import FetchFailure
from spiders.fetch import tls
from spiders.fetch.guard import AddressGuard, names_private_address
from spiders.fetch.result import HttpExchange, Truncation
from spiders.seeds.passwords import SiteCredential
from tests.support.web import Web, endless, response

OK = b"HTTP/1.1 200 OK\r\n"


def sequentially(*urls):
    async def action(client):
        return [await client.fetch(url) for url in urls]

    return action


def concurrently(*urls):
    async def action(client):
        return await asyncio.gather(*map(client.fetch, urls))

    return action


@contextmanager
def plain_server(address="127.0.0.1", context=None, requests_each=1):
    """Answers each request with the number of its connection, and then closes it without notice."""
    numbers = itertools.count(1)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            try:
                wrapped = context.wrap_socket(self.request, True) if context else self.request
                with wrapped as connection:
                    number = next(numbers)
                    for _ in range(requests_each):
                        if connection.recv(65536):
                            connection.sendall(response(str(number)))
            except OSError:
                pass

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        daemon_threads = True

    with Server((address, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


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


def test_names_are_looked_up_once_whether_they_exist_or_not(web, dns, with_client):
    dns.names["a.pt"] = ["127.0.0.1"]
    urls = [f"http://{host}:{web.port}/" for host in ("a.pt", "dead.pt") for _ in range(3)]

    async def twice(client):
        return await concurrently(*urls)(client) + await sequentially(*urls)(client)

    found = with_client(twice, proxy=None)
    assert sorted(dns.asked) == ["a.pt", "dead.pt"]
    assert [fetch.address for fetch in found[:3]] == ["127.0.0.1"] * 3
    assert [fetch.failure for fetch in found[-3:]] == [FetchFailure.NO_SUCH_HOST] * 3


def test_a_lookup_with_no_answer_does_not_block_others(web, dns, with_client):
    dns.names["a.pt"] = ["127.0.0.1"]
    dns.silent = {f"silent{number}.pt" for number in range(20)}

    async def action(client):
        urls = [f"http://{name}:{web.port}/" for name in dns.silent]
        waiting = [asyncio.create_task(client.fetch(url)) for url in urls]
        await asyncio.sleep(0)
        answer = await client.fetch(f"http://a.pt:{web.port}/")
        return answer, [task.cancel() for task in waiting]

    answer, still_waiting = with_client(action, proxy=None, connections=1)
    assert isinstance(answer, HttpExchange) and all(still_waiting)


def test_the_next_address_is_tried_when_one_refuses(dns, fetch):
    dns.names["a.pt"] = ["127.0.0.1", "127.0.0.2"]
    with plain_server("127.0.0.2") as port, socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", port))
        assert fetch(f"http://a.pt:{port}/", proxy=None).address == "127.0.0.2"


def test_a_site_with_only_an_ipv6_address_is_reached(dns, with_client):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This machine has no IPv6 loopback")
    dns.names["six.pt"] = ["::1"]
    with plain_server("::1") as port:
        found = with_client(
            sequentially(f"http://six.pt:{port}/", f"http://[::1]:{port}/"), proxy=None
        )
    assert [(answer.address, answer.status) for answer in found] == [("::1", 200)] * 2


@pytest.mark.parametrize("host", ["inside.pt", "127.0.0.1", "localhost", "[::ffff:7f00:1]"])
def test_the_guard_keeps_a_request_from_our_own_network(web, dns, fetch, host):
    dns.names["inside.pt"] = ["127.0.0.1"]
    found = fetch(f"http://{host}:{web.port}/", proxy=None, private_networks=[])
    assert (found.failure, web.asked) == (FetchFailure.PRIVATE_ADDRESS, [])


def test_the_guard_applies_through_a_proxy_unless_the_operator_named_the_host(
    web, fetch, with_client
):
    url = f"http://127.0.0.1:{web.port}/"
    assert fetch(url).failure is FetchFailure.PRIVATE_ADDRESS
    assert fetch("http://a.pt:25/").failure is FetchFailure.UNSAFE_PORT
    with_client(lambda client: client.fetch(url, private_ok=True))
    assert web.asked == [url]


def test_every_kind_of_private_address_is_known_as_such():
    private = "0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1"
    private += " fe80::1 fd00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1"
    guard = AddressGuard([])
    assert not [address for address in private.split() if guard.allows(address)]
    assert all(map(guard.allows, ["193.136.0.1", "2001:690::1", "64:ff9b::c188:1"]))
    assert AddressGuard(["10.1.0.0/16"]).allows("10.1.2.3")
    assert not AddressGuard(["10.1.0.0/16"]).allows("10.2.0.1")
    assert names_private_address("http://app.localhost:8000/")
    assert not names_private_address("http://localhost.pt/")


def shared_server(web, dns, count, answer):
    dns.names = {f"s{number}.pt": ["127.0.0.1"] for number in range(count)}
    urls = [f"http://{name}:{web.port}/" for name in dns.names]
    for url in urls:
        web.answer(url, answer)
    return urls


def test_sites_on_one_address_share_its_concurrency_limit(web, dns, with_client):
    urls = shared_server(web, dns, 12, lambda request: time.sleep(0.05) or response())
    with_client(concurrently(*urls), proxy=None, max_per_address=3)
    at_once = [sum(o.started <= r.started < o.finished for o in web.log) for r in web.log]
    assert len(at_once) == 12 and max(at_once) <= 3


def test_requests_to_one_address_are_spaced(web, dns, with_client):
    urls, began = shared_server(web, dns, 6, response()), time.monotonic()
    with_client(concurrently(*urls), proxy=None, min_delay=1, address_delay=0.1)
    assert all(request.started - began >= 0.1 * n for n, request in enumerate(web.log))


def test_the_bandwidth_limit_does_not_trigger_the_minimum_speed(web, with_client):
    web.site("http://a.pt", response(bytes(100_000)))
    began = time.monotonic()
    urls = [f"http://a.pt/{number}" for number in range(3)]
    exchanges = with_client(
        concurrently(*urls), max_bandwidth=200_000, stall_timeout=1, min_speed=150_000
    )
    assert time.monotonic() - began > 1.2
    assert [(answer.length, answer.truncated) for answer in exchanges] == [(100_000, None)] * 3


def test_limits_on_size_go_by_media_type(web, with_client):
    for name, kind in {"a": "text/html", "b": "video/mp4", "c": "text/plain"}.items():
        head = OK + f"Content-Type: {kind}\r\n\r\n".encode()
        web.answer(f"http://a.pt/{name}", endless(head, bytes(9999)))
    limits = {"text/html": 1000, "video/*": 300_000, "*": 5000}
    exchanges = with_client(sequentially(*web.answers), max_bytes=limits)
    assert [answer.length for answer in exchanges] == [1000, 300_000, 5000]
    assert {answer.truncated for answer in exchanges} == {Truncation.LENGTH}
    assert exchanges[1].measure.sha256 == hashlib.sha256(bytes(300_000)).hexdigest()


def test_a_compression_bomb_is_not_read_to_its_end(web, fetch):
    head = OK + b"Content-Type: text/html\r\nContent-Encoding: gzip\r\n\r\n"
    web.answer("http://a.pt/", endless(head, gzip.compress(bytes(10**6))))
    answer = fetch("http://a.pt/")
    assert answer.truncated is Truncation.LENGTH and answer.length < 50_000
    assert "compression-bomb" in answer.notes


def test_a_very_slow_body_is_truncated_and_kept(web, fetch):
    web.answer("http://a.pt/", endless(OK + b"\r\n<html>", b".", pause=0.05))
    answer = fetch("http://a.pt/", stall_timeout=1)
    assert (answer.truncated, answer.notes) == (Truncation.TIME, ("slow-drip",))
    assert answer.content(6) == b"<html>"


def test_a_steady_stream_ends_at_the_timeout(web, fetch):
    web.answer("http://a.pt/", endless(OK + b"\r\n", bytes(1000), pause=0.01))
    answer = fetch("http://a.pt/", timeout=1)
    assert (answer.truncated, answer.notes) == (Truncation.TIME, ())


def test_a_timeout_and_an_empty_response_are_temporary_failures(web, with_client):
    web.answer("http://a.pt/silent", endless(b"", b"", pause=0.2))
    web.answer("http://a.pt/closes", lambda request: iter(()))
    found = with_client(sequentially(*web.answers), stall_timeout=1)
    assert [fetch.failure for fetch in found] == [FetchFailure.TIMEOUT, FetchFailure.EMPTY]
    assert all(fetch.failure.may_pass for fetch in found)


def test_a_local_disk_error_is_raised(web, fetch, tmp_path):
    web.page("http://a.pt/", bytes(10**6))
    with pytest.raises(FileNotFoundError):
        fetch("http://a.pt/", scratch=tmp_path / "unmounted")


def test_a_cancelled_fetch_releases_its_socket_and_its_address_slot(web, with_client):
    origin = f"http://127.0.0.1:{web.port}"
    web.answer(f"{origin}/stream", endless(OK + b"\r\n", b".", pause=0.01))

    async def action(client):
        tasks = [asyncio.create_task(client.fetch(f"{origin}/stream")) for _ in range(3)]
        while not web.log:
            await asyncio.sleep(0.01)
        for task in tasks:
            task.cancel()
        return await client.fetch(f"{origin}/next")

    assert with_client(action, proxy=None, connections=1, max_per_address=2).status == 404
