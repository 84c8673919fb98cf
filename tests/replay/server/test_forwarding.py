"""A proxy that stands inside a reading room's network does not bring its visitors in."""

import socket

import pytest

from archiver import Archive
from replay.common.clients import TrustedProxies
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

ROOM = "/web/2020id_/http://a.pt/room"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("room") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", [Page("http://a.pt/room", "Reservado")])
        archive.rulebook.block("a.pt/room", reason="copyright", networks=["127.0.0.0/8"])
        with Served(archive, {"serve.requests_per_minute": 5}) as served:
            yield served


@pytest.mark.parametrize(
    "header",
    [
        {"X-Forwarded-For": "198.51.100.1"},
        {"X-Forwarded-For": "127.0.0.1"},
        {"X-Forwarded-For": ""},
        {"Forwarded": "for=198.51.100.1"},
        {"X-Real-IP": "198.51.100.1"},
        {"Via": "1.1 squid"},
        {"X-Forwarded-Proto": "https"},
        {"CF-Connecting-IP": "198.51.100.1"},
    ],
    ids=str,
)
def test_a_request_from_an_unlisted_proxy_is_in_no_reading_room(served, header):
    assert served.get(ROOM).status == 200
    assert served.get(ROOM, header).status == 451


def test_nor_is_one_from_nginx_with_no_configuration(served):
    with socket.create_connection(("127.0.0.1", served.replay_port)) as connection:
        connection.sendall(f"GET {ROOM} HTTP/1.0\r\nHost: upstream\r\n\r\n".encode())
        assert connection.makefile("rb").readline().split()[1] == b"451"


@pytest.mark.parametrize(
    ("forwarded", "address"),
    [
        ("192.0.2.7", "192.0.2.7"),
        ("192.0.2.7, 10.0.0.2", "192.0.2.7"),
        ("10.0.0.9", "10.0.0.9"),
        # 192.0.2.7 is then a proxy, and is not listed.
        ("198.51.100.1, 192.0.2.7", None),
        (None, None),
    ],
)
def test_a_listed_proxy_vouches_only_for_the_first_address_of_a_chain(forwarded, address):
    assert TrustedProxies(["10.0.0.0/8"]).client("10.0.0.1", forwarded).visitor.address == address


def test_the_visitors_of_an_unlisted_proxy_on_this_machine_each_have_a_limit(served):
    def ask(address):
        return served.get("/cdx?url=a.pt", {"X-Forwarded-For": address}).status

    assert 429 in [ask("198.51.100.2") for _ in range(9)]
    assert ask("198.51.100.3") == 200


def test_a_script_that_any_site_can_load_holds_only_what_is_public(served):
    for path in ("/wayback/available", "/cdx/search/cdx"):
        assert "2020" in served.get(path, url="a.pt/room", output="json").text
        assert "2020" not in served.get(path, url="a.pt/room", output="json", callback="f").text
