import asyncio
import gzip
import hashlib
import time

import pytest

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.result import Truncation
from tests.support.client_actions import concurrently, sequentially
from tests.support.web import endless, response

OK = b"HTTP/1.1 200 OK\r\n"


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
