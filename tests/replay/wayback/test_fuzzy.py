"""Requests that differ from their capture: POST bodies, times, callback names and session ids."""

import json
import zipfile

import pytest
import sqlalchemy as sa

from archiver import Archive
from tests.support.cli import run
from tests.support.records import http, record, save
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages, import_files

T = "20200101000000"
NOW = 1577836800_000
JSON, FORM = "application/json", "application/x-www-form-urlencoded"
LONG_QUERY = "{ room { text } }" + " " * 5000


def data(url, body, timestamp=T, mime=JSON):
    return Page(f"http://a.pt/{url}", body, timestamp, mime=mime)


def post(url, body, answer, content_type=JSON, method="POST"):
    url, name = f"http://a.pt/{url}", f"<urn:test:{answer}>"
    request = f"{method} / HTTP/1.1\r\nContent-Type: {content_type}\r\n\r\n{body}".encode()
    response = http(answer.encode(), Content_Type=JSON)
    return record("response", url, response, Record_ID=name) + record(
        "request", url, request, Concurrent_To=name
    )


def room(number):
    return json.dumps({"query": LONG_QUERY, "variables": {"id": number}})


PAGES = [
    data(f"data.json?t={NOW}", "2020"),
    data("data.json?t=1609459200000", "2021", "20210101000000"),
    data(f"list.json?page=1&stamp={NOW}", "page 1"),
    data(f"list.json?page=2&stamp={NOW}", "page 2"),
    data("plain.json", "plain"),
    data("random.json?r=0.8414709848078965", "random"),
    data("doc.pdf?id=1577836801", "one document", mime="application/pdf"),
    data("day.json?day=1500000000", "one day"),
    data(f"page?t={NOW}", "<p>one page", mime="text/html"),
    data("api?callback=f1&q=a", "/**/typeof f1=='function'&&f1(['f1('])", mime="text/javascript"),
    data(f"old?_={NOW}&jsonp=jQuery1_2", 'jQuery1_2({"a":1})'),
    data("shop;jsessionid=AAA?item=1", "<p>item 1", mime="text/html"),
    data("about", "<p>about", mime="text/html"),
    data("graphql", "<p>playground", mime="text/html"),
    *(data(f"{name}.json?t={NOW}", name) for name in ("secret", "private", "asked")),
    Page("https://www.youtube.com/embed/abc?origin=a.pt", "<p>player"),
]
POSTS = [
    *(post("graphql", room(number), f"room{number}") for number in range(150)),
    post("graphql", room(1), "changed", method="PUT"),
    post("only", "q=rio&lang=pt", "rio", FORM),
    post("timed", json.dumps({"q": "a", "meta": {"ts": NOW}}), "timed"),
    post("token", "q=a&csrf_token=abc", "token", FORM),
    post(f"busted?t={NOW}", "{}", "busted"),
    post("hidden", "{}", "hidden"),
]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzzy")
    with zipfile.ZipFile(folder / "posts.wacz", "w") as wacz:
        wacz.writestr("datapackage.json", "{}")
        wacz.writestr("archive/data.warc", b"".join(POSTS))
    with Archive.create(folder / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES)
        import_files(archive, folder / "posts.wacz", crawl="posts")
        for url in (f"secret.json?t={NOW}", "private.json", f"asked.json?t={NOW + 5}", "hidden"):
            archive.rulebook.block(f"a.pt/{url}", reason="privacy")
        with Served(archive) as served:
            yield served


def outcome(answer):
    return answer.text if answer.status == 200 else answer.status


def send(served, url, body, content_type=JSON, method="POST"):
    headers = {"Content-Type": content_type}
    return outcome(served.get(f"/web/{T}mp_/http://a.pt/{url}", headers, method=method, body=body))


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (f"data.json?t={NOW + 1234}", "2020"),
        (f"list.json?stamp={NOW + 99}&page=2", "page 2"),
        (f"plain.json?t={NOW}", "plain"),
        ("random.json?r=0.1411200080598672", "random"),
        ("api?q=a&callback=g.h2", "/**/typeof g.h2=='function'&&g.h2(['f1('])"),
        (f"old?jsonp=jQuery3_4&_={NOW + 1}", 'jQuery3_4({"a":1})'),
        (f"list.json?page=3&stamp={NOW}", 404),
        (f"list.json?stamp={NOW}", 404),
        ("data.json?t=7", 404),
        ("doc.pdf?id=1577836802", 404),
        ("day.json?day=1500086400", 404),
        ("api?q=b&callback=g", 404),
        ("api?q=a&callback=alert(1)//", 404),
        (f"page?t={NOW + 1}", 404),
        *((f"{name}.json?t={NOW + 5}", 451) for name in ("secret", "private", "asked")),
    ],
)
def test_only_what_varies_between_visits_is_ignored(served, url, expected):
    assert outcome(served.get(f"/web/{T}mp_/http://a.pt/{url}")) == expected


def test_a_fuzzy_match_is_the_nearest_in_time_and_names_its_own_url(served):
    answer = served.get(f"/web/2021mp_/http://a.pt/data.json?t={NOW + 1}")
    assert answer.text == "2021"
    assert '<http://a.pt/data.json?t=1609459200000>; rel="original"' in answer.headers["Link"]
    assert served.get(f"/web/2021id_/http://a.pt/data.json?t={NOW + 1}").status == 404


def test_pywbs_rule_for_a_service_holds_for_its_embeds(served):
    player = "https://www.youtube.com/embed"
    assert "player" in served.get(f"/web/{T}if_/{player}/abc?origin=b.pt").text
    assert served.get(f"/web/{T}if_/{player}/ab?origin=a.pt").status == 404


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("about;jsessionid=BBB", "about"),
        ("shop;jsessionid=BBB?item=1", "item 1"),
        ("shop?item=1", "item 1"),
    ],
)
def test_a_session_id_does_not_hide_a_page(served, url, words):
    assert served.get(f"/web/{T}mp_/http://a.pt/{url}").text.endswith(f"<p>{words}")
    assert served.get(f"/web/{T}mp_/http://a.pt/shop;jsessionid=AAA?item=2").status == 404


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (("graphql", room(1)), "room1"),
        (("graphql", room(149)), "room149"),
        (("graphql", room(1), JSON, "PUT"), "changed"),
        (("graphql", room(150)), 404),
        (("only", "lang=pt&q=rio", FORM), "rio"),
        (("only", "lang=pt&q=mar", FORM), 404),
        (("timed", json.dumps({"q": "a", "meta": {"ts": NOW + 9}})), "timed"),
        (("timed", json.dumps({"q": "b", "meta": {"ts": NOW + 9}})), 404),
        (("token", "q=a&csrf_token=xyz", FORM), "token"),
        ((f"busted?t={NOW + 9}", "{}"), "busted"),
        ((f"busted?t={NOW + 9}", "[1]"), 404),
        (("hidden", "{}"), 451),
        (("graphql", "x" * ((8 << 20) + 1)), 413),
    ],
    ids=range(13),
)
def test_each_post_gets_its_own_answer(served, request_, expected):
    assert send(served, *request_) == expected


@pytest.mark.parametrize("mode", ["", "mp_"])
def test_a_get_never_gets_the_answer_to_a_post(served, mode):
    assert served.get(f"/web/{T}{mode}/http://a.pt/only").status == 404
    assert served.get(f"/web/{T}{mode}/http://a.pt/busted?t={NOW + 9}").status == 404
    assert "room" not in served.get(f"/web/{T}{mode}/http://a.pt/graphql").text
    (capture,) = served.archive.captures("a.pt/only")
    assert served.get(f"/web/{capture.at}id_/http://a.pt/only").text == "rio"


def test_the_raw_answer_to_a_post_is_at_its_exact_timestamp_only(served):
    assert served.get(f"/web/{T}id_/http://a.pt/only").text == "rio"
    assert served.get("/web/20200101000001id_/http://a.pt/only").status == 404


@pytest.mark.slow
def test_posts_that_an_earlier_release_imported_replay_and_rebuild_keys_them(archive, tmp_path):
    import_files(archive, save(tmp_path / "old.warc", *POSTS[:3]))
    keys = [capture.request_key for capture in archive.captures()]
    with archive.storage.catalog.write() as connection:
        connection.execute(sa.text("UPDATE captures SET request_key = NULL"))
    with Served(archive) as served:
        assert [send(served, "graphql", room(n)) for n in (2, 0, 3)] == ["room2", "room0", 404]
    archive.close()
    for file in archive.root.glob("catalog.*"):
        file.unlink()
    run(archive, "rebuild")
    with Archive.open(archive.root) as rebuilt:
        assert [capture.request_key for capture in rebuilt.captures()] == keys
