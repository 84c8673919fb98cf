"""Which of a URL's captures is shown, by `get`, replay, Memento, availability and the portal."""

import http.client
import random
import re
from unittest import mock

import pytest

from archiver import Archive
from archiver.errors import Blocked, NotArchived
from archiver.model.rules import Visitor
from archiver.storage import responses
from archiver.warc import scan
from tests.support.browsing import attributes, texts
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages, import_files, write_warc

T = "20200101000000"
NAVIGATION = {"Upgrade-Insecure-Requests": "1", "Accept": "text/html"}
AWS, CLOUDFLARE = {"x-amzn-waf-action": "challenge"}, {"cf-mitigated": "challenge"}


def history(name, *captures):
    """Pages whose text is their status and date."""
    return [
        Page(f"http://a.pt/{name}", f"{status} {at}", at + T[len(at) :], status)
        for at, status in captures
    ]


def moved(url, target, timestamp=T):
    return Page(url, "", timestamp, status=302, headers={"Location": target})


PAGES = [
    *history("retried", (T, 503), ("20200101000009", 200)),
    *history("same", (T, 503), (T, 200)),
    *history("down", ("2015", 200), ("2020", 500)),
    *history("ended", ("2015", 200), ("2018", 404), ("2020", 503)),
    *history("back", ("2016", 200), ("2017", 404), ("2020", 200)),
    *history("ranged", ("2015", 200), ("2020", 206)),
    *history("partial", ("2015", 206), ("2020", 503)),
    *history("never", ("2020", 503)),
    *history("challenged", ("2015", 200)),
    Page("http://a.pt/challenged", "puzzle", T, 202, headers=AWS),
    Page("http://a.pt/challenged", "puzzle", "20210101000000", 403, headers=CLOUDFLARE),
    Page("http://a.pt/walled", "puzzle", T, 202, headers=AWS),
    Page("http://a.pt/twice", "first"),
    Page("http://a.pt/twice", "second"),
    moved("http://a.pt/moved", "/retried"),
    moved("http://a.pt/cookie", "/twice"),
    *history("cookie", ("20200101000009", 200)),
    Page("http://www.b.pt/", "old", "20191231000000"),
    moved("http://www.b.pt/", "http://www2.b.pt/"),
    Page("http://www2.b.pt/", "target", "20200301000000"),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("best")
    with Archive.create(folder / "a", "pt", "t@example.org") as archive:
        # Earlier releases listed challenges as captures.
        with mock.patch.object(scan, "challenge_vendor", return_value=None):
            add_pages(archive, "pages", PAGES + history("cut", ("2015", 200)))
        cut = write_warc(folder / "cut.warc", history("cut", ("2020", 200)), gzip=False)
        marked = b"WARC-Truncated: length\r\nWARC-Type"
        cut.write_bytes(cut.read_bytes().replace(b"WARC-Type", marked))
        import_files(archive, cut, crawl="cut")
        with Served(archive) as served:
            yield served


@pytest.mark.parametrize(
    ("name", "at", "expected"),
    [
        ("retried", "2020", "200 20200101000009"),
        ("retried", "20191231000000", "200 20200101000009"),
        ("retried", T, f"503 {T}"),
        ("retried;jsessionid=A1?fbclid=x", "2020", "200 20200101000009"),
        ("cookie", "2020", "200 20200101000009"),
        ("same", T, f"200 {T}"),
        ("same", "2021", f"200 {T}"),
        ("down", "2021", "200 2015"),
        ("ended", "2015", "200 2015"),
        ("ended", "2021", "404 2018"),
        ("back", "2017", "200 2016"),
        ("back", "20170101000000", "404 2017"),
        ("ranged", "2020", "200 2015"),
        ("cut", "2020", "200 2015"),
        ("cut", T, "200 2020"),
        ("partial", "2020", "206 2015"),
        ("never", "2021", "503 2020"),
        ("challenged", "2020", "200 2015"),
        ("challenged", "2022", "200 2015"),
    ],
)
def test_the_best_capture_answers(served, name, at, expected):
    assert served.archive.get(f"a.pt/{name}", at).decode() == expected
    assert served.get(f"/web/{at}id_/http://a.pt/{name}").text == expected
    assert served.get(f"/web/{at}mp_/http://a.pt/{name}").text.startswith(expected)


@pytest.mark.parametrize("name", ["down", "ranged", "cut", "challenged"])
def test_the_timegate_and_availability_give_the_best_capture(served, name):
    wanted = f"{served.replay}/web/20150101000000/http://a.pt/{name}"
    assert served.get(f"/web/http://a.pt/{name}").headers["Location"] == wanted
    found = served.get("/wayback/available", url=f"a.pt/{name}", timestamp=T).json
    assert found["archived_snapshots"]["closest"]["url"] == wanted


@pytest.mark.parametrize("name", ["retried", "down", "ended", "ranged"])
def test_an_embed_at_its_pages_second_is_a_success(served, name):
    assert served.get(f"/web/{T}im_/http://a.pt/{name}").status == 200
    relative = {"Referer": f"{served.replay}/web/{T}mp_/http://a.pt/"}
    assert served.get(f"/web/{T}mp_/http://a.pt/{name}", relative).status == 200


@pytest.mark.parametrize(("mode", "headers"), [("id_", {}), ("mp_", {}), ("", NAVIGATION)])
def test_a_redirect_does_not_name_an_error_of_its_own_second(served, mode, headers):
    answer = served.get(f"/web/{T}{mode}/http://a.pt/moved", headers, follow=True)
    assert answer.status == 200 and "/web/20200101000009" in answer.url


def test_a_challenge_is_no_version(served):
    assert len(list(served.archive.captures("a.pt/challenged"))) == 3
    page = served.get("/history", url="a.pt/challenged")
    assert attributes(page, "#versions time", "datetime") == ["2015-01-01"] * 2
    timemap = served.get("/web/timemap/link/http://a.pt/challenged").text
    assert re.findall(r"/web/(\d+)/", timemap) == ["20150101000000"]
    assert 'rel="next"' not in served.get("/web/2015/http://a.pt/challenged").text
    assert served.get("/web/2021/http://a.pt/walled").status == 404
    assert served.get("/history", url="a.pt/walled").status == 404
    assert served.get("/wayback/available", url="a.pt/walled").json["archived_snapshots"] == {}
    with pytest.raises(NotArchived):
        served.archive.get("a.pt/walled")


@pytest.mark.parametrize(
    ("name", "bodies"), [("twice", ["first", "second"]), ("same", [f"503 {T}", f"200 {T}"])]
)
def test_both_captures_of_one_second_can_be_opened(served, name, bodies):
    url = f"http://a.pt/{name}"
    captures = list(served.archive.captures(url))
    assert [served.archive.get(url, c.at).decode() for c in captures] == bodies
    assert [served.get(f"/web/{c.at}id_/{url}").text for c in captures] == bodies
    mementos = [f"{served.replay}/web/{c.at}/{url}" for c in captures]
    page = served.get("/history", url=url)
    assert attributes(page, "#versions th a") == mementos[::-1]
    timemap = served.get(f"/web/timemap/link/{url}").text
    details = attributes(page, "#versions td a")[::-1]
    for capture, memento, link, body in zip(captures, mementos, details, bodies, strict=True):
        assert f"<{memento}>" in timemap
        (frame,) = attributes(served.get(memento), "noscript iframe", "src")
        assert served.get(frame).text.startswith(body)
        described = served.get(link)
        assert capture.sha256 in described.text and memento in texts(described, ".citation")[0]
    compared = served.get("/compare", url=url, a=captures[0].at, b=captures[1].at)
    assert attributes(compared, "option[selected]", "value") == [c.at for c in captures]


def test_a_variant_does_not_get_past_a_rule(archive):
    add_pages(archive, "pages", history("twice", (T, 200), (T, 404)))
    second = list(archive.captures("a.pt/twice"))[1]
    archive.rulebook.block("a.pt/twice", reason="privacy")
    with pytest.raises(Blocked):
        archive.view(Visitor()).find(second.url, second.at)


@pytest.mark.parametrize("at", [T, "2020", "202001"])
def test_a_redirect_from_www_to_www2_replays_its_target(served, at):
    assert served.get(f"/web/{at}mp_/http://www.b.pt/", follow=True).text.startswith("target")
    assert served.get(f"/web/{at}id_/http://www.b.pt/", follow=True).text == "target"
    assert served.archive.get("www.b.pt", "20191231000000") == b"old"


def test_a_browser_is_sent_to_the_banner_on_the_portal_which_sends_no_archived_byte(served):
    answer = served.get(f"/web/{T}/http://a.pt/twice", NAVIGATION, follow=True)
    assert answer.url == f"{served.portal}/web/{T}/http://a.pt/twice"
    assert answer.headers["Memento-Datetime"] and not answer.headers["Access-Control-Allow-Origin"]
    for mode in ("mp_", "id_", "if_"):
        asked = served.get(f"{served.portal}/web/{T}{mode}/http://a.pt/twice", NAVIGATION)
        assert asked.headers["Location"].startswith(served.replay)
    copy = served.get(f"/web/{T}/http://a.pt/twice")
    assert copy.headers["Content-Security-Policy"].endswith(
        "allow-top-navigation-by-user-activation"
    )


@pytest.mark.slow
def test_a_changed_byte_in_a_large_record_fails_the_transfer(archive, tmp_path):
    film = random.Random(1).randbytes(responses.CHECKED_AHEAD + (3 << 20))
    page = Page("http://a.pt/film", film, mime="video/mp4")
    import_files(archive, write_warc(tmp_path / "film.warc", [page], gzip=False), crawl="film")
    (capture,) = archive.captures()
    stored = archive.storage.stores.primary.root / capture.file
    stored.chmod(0o644)
    with stored.open("r+b") as file:
        file.seek(capture.offset + 5000)
        changed = bytes([file.read(1)[0] ^ 1])
        file.seek(-1, 1)
        file.write(changed)
    with Served(archive) as served:
        for headers in ({}, {"Range": "bytes=0-9999"}, {"Range": "bytes=0-2999999"}):
            with pytest.raises((http.client.IncompleteRead, ConnectionError)):
                served.get("/web/2020id_/http://a.pt/film", headers)
        assert "is damaged" in served.log


def test_each_kind_of_catalog_chooses_alike(make_archive, catalog_url):
    archive = make_archive({"catalog.url": catalog_url})
    add_pages(archive, "pages", [page for page in PAGES if page.body != "puzzle"])
    found = [archive.get(f"a.pt/{name}").decode() for name in ("down", "ended", "ranged", "same")]
    assert found == ["200 2015", "404 2018", "200 2015", f"200 {T}"]
    assert archive.get("www.b.pt", "2020") == b"target"
    assert archive.get("a.pt/twice", list(archive.captures("a.pt/twice"))[1].at) == b"second"
