"""The server itself: its addresses, its limits, its proxies, and its outages."""

import re
import socket
from urllib.parse import urlencode

import pytest

from archiver import Archive
from archiver.errors import UsageError
from replay.common import metrics
from replay.common.clients import TrustedProxies
from tests.support import nginx, servers
from tests.support.cli import run
from tests.support.serving import Served, get
from tests.support.tools import free_port, wait_until
from tests.support.warcs import Page, add_pages

PAGES = [
    Page("http://a.pt/", '<a href="/room">Aberto</a>'),
    Page("http://a.pt/room", "Reservado"),
    Page("http://a.pt/a//b?c=%2F", "Barras"),
    Page("http://a.pt/" + "long" * 1500, "Longo"),
]
OPEN, ROOM = "/web/2020id_/http://a.pt/", "/web/2020id_/http://a.pt/room"
READER = "192.0.2.7"
PROXIED = {
    "serve.trusted_proxies": ["127.0.0.1"],
    "serve.portal_url": "https://library.example/archive/",
    "serve.replay_url": "https://replay.example/old",
    "serve.requests_per_minute": 5,
    "serve.workers": 2,
}


@pytest.fixture(scope="module")
def shared_archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("serve") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES)
        archive.rulebook.block("a.pt/room", reason="copyright", networks=["192.0.2.0/24"])
        yield archive


@pytest.fixture(scope="module")
def direct(shared_archive):
    with Served(shared_archive, {"serve.requests_per_minute": 5}) as served:
        yield served


@pytest.fixture(scope="module")
def proxied(shared_archive):
    with Served(shared_archive, PROXIED) as served:
        yield served


def via(*addresses):
    return {"X-Forwarded-For": ", ".join(addresses)}


@pytest.mark.parametrize(
    ("peer", "forwarded", "believed"),
    [
        ("198.51.100.1", READER, "198.51.100.1"),
        ("10.0.0.1", f"{READER}, 198.51.100.1", "198.51.100.1"),
        ("10.0.0.1", f"{READER}, 10.0.0.2", READER),
        ("::ffff:10.0.0.1", f"{READER}:4711", READER),
        ("10.0.0.1", "[2001:db8::1]:4711", "2001:db8::1"),
        ("10.0.0.1", f"{READER}, unknown", "None"),
    ],
)
def test_only_a_trusted_proxy_says_who_the_client_is(peer, forwarded, believed):
    assert str(TrustedProxies(["10.0.0.0/8"]).client(peer, forwarded).address) == believed


def test_no_header_of_an_untrusted_client_grants_access(direct):
    claims = via(READER) | {"X-Real-IP": READER, "Forwarded": f"for={READER}"}
    assert direct.get(ROOM, claims | {"X-Pywb-ACL-User": "admin"}).status == 451


def test_a_reading_room_sees_more_in_replies_that_nothing_may_keep(proxied):
    assert proxied.get(ROOM, via(READER, "198.51.100.1")).status == 451
    for path in (ROOM, "/cdx?url=a.pt/room", "/history?url=a.pt/room"):
        answer = proxied.get(path, via(READER))
        assert answer.status == 200 and answer.body
        assert answer.headers.get_all("Cache-Control") == ["private, no-store"]
        assert answer.headers["Access-Control-Allow-Origin"] is None
    assert proxied.get(ROOM, via("198.51.100.1")).status == 451


def test_a_forwarded_client_is_held_to_the_rate_by_all_workers_together(proxied):
    answers = [proxied.get("/cdx?url=a.pt", via("198.51.100.2")) for _ in range(9)]
    assert [answer.status for answer in answers[:5]] == [200] * 5
    assert answers[-1].status == 429 and 1 <= int(answers[-1].headers["Retry-After"]) <= 12
    assert proxied.get("/cdx?url=a.pt", via("198.51.100.3")).status == 200
    assert proxied.get(OPEN, via("198.51.100.2")).status == 200


def test_a_client_on_this_machine_has_no_limit(direct):
    assert {direct.get("/cdx?url=a.pt").status for _ in range(9)} == {200}


@pytest.mark.parametrize("folders", [("", ""), ("/archive", "/old")], ids=["stripped", "kept"])
def test_links_come_from_the_public_addresses(proxied, folders):
    portal, replay = proxied.portal + folders[0], proxied.replay + folders[1]
    lies = {"Host": "evil.example", "X-Forwarded-Host": "evil.example"}
    found = get(f"{portal}/wayback/available?url=a.pt", lies).json["archived_snapshots"]
    assert found["closest"]["url"] == "https://replay.example/old/web/20200101000000/http://a.pt/"
    frame = get(f"{replay}/web/2020/http://a.pt/", lies).text
    inner = get(f"{replay}/web/2020mp_/http://a.pt/", lies).text
    links = re.findall(r'(?:href|src)="([^"]*)"', frame + inner)
    ours = ("/old/", "https://replay.example/old/", "https://library.example/archive/")
    assert len(links) > 8 and [link for link in links if not link.startswith(ours)] == []
    assert 'action="/archive/search"' in get(f"{portal}/").text.replace(
        "https://library.example", ""
    )


def test_a_malformed_host_header_reaches_no_link(direct):
    answer = direct.get("/web/http://a.pt/", {"Host": 'x"><b'})
    assert answer.headers["Location"].startswith(direct.replay)


@pytest.mark.parametrize("url", ["http://[2001:db8::1]/a[1]?b=|", "http://a.pt/two%0Alines//x"])
def test_the_portal_hands_any_address_on_to_replay_as_it_is(direct, url):
    answer = get(f"{direct.portal}/web/2020/{url}")
    assert (answer.status, answer.headers["Location"]) == (302, f"{direct.replay}/web/2020/{url}")


def test_requests_are_counted_for_the_console(direct, shared_archive):
    for _ in range(3):
        direct.get("/web/timemap/link/nowhere.pt")
    wanted = ("/web/timemap/link/", 404, 3)
    wait_until(
        lambda: (
            wanted in [(c.route, c.status, c.requests) for c in metrics.read(shared_archive.root)]
        )
    )


def test_a_port_in_use_is_named(shared_archive):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = run(
            shared_archive, "serve", "--port", free_port(), "--replay-port", port, status=1
        )
    assert refusal.err.startswith(f"Port {port} is already in use.")


@pytest.mark.parametrize(
    "settings",
    [
        {"serve.portal_url": "https://a.example"},
        {"serve.portal_url": "https://a.example/one", "serve.replay_url": "https://A.example:443"},
        {"serve.portal_url": "a.example", "serve.replay_url": "b.example"},
        {"serve.trusted_proxies": "nginx"},
    ],
)
def test_unsafe_or_invalid_addresses_are_refused(shared_archive, settings):
    with pytest.raises(UsageError, match="serve"):
        Archive.open(shared_archive.root, settings)


@pytest.mark.slow
def test_a_store_that_has_gone_is_an_outage_and_not_a_loss(archive):
    add_pages(archive, "pages", PAGES)
    store, aside = archive.root / "store", archive.root / "aside"
    with Served(archive) as served:
        store.rename(aside)
        for _ in ("gone", "an empty mount point"):
            answers = [served.get(OPEN), served.get("/healthz")]
            assert [(a.status, a.headers["Retry-After"]) for a in answers] == [(503, "10")] * 2
            assert str(archive.root) not in answers[0].text + answers[1].text
            store.mkdir(exist_ok=True)
        assert "mounted" in run(archive, "serve", "--port", free_port(), status=1).err
        aside.replace(store)
        assert served.get(OPEN).status == served.get("/healthz").status == 200


@pytest.mark.slow
def test_replay_goes_on_while_the_search_engine_is_down(shared_archive):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with Served(
            shared_archive, {"search.url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        ) as served:
            for path in ("/search?q=aberto", "/textsearch?q=aberto", "/healthz"):
                assert served.get(path).status == 503, path
            for path in ("/web/2020/http://a.pt/", OPEN, "/cdx?url=a.pt", "/history?url=a.pt"):
                assert served.get(path).status == 200, path


@pytest.mark.slow
def test_a_rule_holds_on_a_server_that_ran_through_a_rebuild(archive):
    add_pages(archive, "pages", PAGES)
    archive.close()
    with Served(archive) as served:
        assert served.get(OPEN).status == 200
        for file in archive.root.glob("catalog.sqlite*"):
            file.unlink()
        run(archive, "rebuild")
        run(archive, "block", "a.pt", "--reason", "a complaint")
        assert served.get(OPEN).status == 451


@pytest.mark.slow
def test_servers_answer_503_while_the_catalog_or_store_is_down_and_recover(make_archive):
    with servers.PostgreSQL() as database, servers.SeaweedFS() as s3:
        archive = make_archive({"catalog.url": database.new_url(), "store.url": s3.new_url()})
        add_pages(archive, "pages", PAGES)
        lookups = ["/cdx?url=a.pt", "/wayback/available?url=a.pt", "/web/2020/http://a.pt/"]
        lookups += ["/web/timemap/link/a.pt", "/history?url=a.pt", "/textsearch?q=aberto"]
        with Served(archive) as one, Served(archive) as two:
            for part, paths in ((database, lookups), (s3, [])):
                paths = [*paths, OPEN, "/healthz"]
                assert {one.get(path).status for path in paths} == {200}
                part.stop()
                assert {one.get(path).status for path in paths} == {503}
                part.start()
                wait_until(lambda: one.get(OPEN).status == 200, "the server to recover")
            assert two.get(OPEN).status == 200
            archive.rulebook.block("a.pt", reason="a complaint")
            assert one.get(OPEN).status == two.get(OPEN).status == 451
        archive.close()


def test_the_documented_nginx_configuration_works(shared_archive, tmp_path):
    settings, front = nginx.documented_settings(), free_port()
    with Served(shared_archive, {f"serve.{k}": value for k, value in settings.items()}) as served:
        sites = re.sub(r"ssl_certificate.*", "", nginx.documented_sites(served))
        with nginx.running(tmp_path, sites.replace("443 ssl", f"127.0.0.1:{front}"), front):
            check_through_nginx(front, settings)


def check_through_nginx(front, settings):
    def ask(url, **headers):
        _, _, host, path = url.split("/", 3)
        return get(f"http://127.0.0.1:{front}/{path}", {"Host": host} | headers)

    for page in (PAGES[0], *PAGES[2:]):
        query = urlencode({"url": page.url})
        found = ask(f"{settings['portal_url']}/wayback/available?{query}").json
        link = found["archived_snapshots"]["closest"]["url"]
        assert link == f"{settings['replay_url']}/web/{page.timestamp}/{page.url}"
        assert ask(link.replace("/http:", "id_/http:")).text == page.body
    assert ask(settings["replay_url"] + ROOM, **via(READER)).status == 451
