import asyncio
import socket

import pytest

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.guard import AddressGuard, names_private_address
from spiders.fetch.result import HttpExchange
from tests.support.client_actions import concurrently, plain_server, sequentially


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
