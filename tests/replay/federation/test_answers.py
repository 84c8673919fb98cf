"""Reading other archives' answers, and fusing their rankings."""

import pytest

from archiver.errors import UsageError
from archiver.settings.loading import validate
from replay.federation.answers import ArchiveAnswer, RawAnswer
from replay.federation.client import FederationClient
from replay.federation.fusion import fuse
from replay.federation.hits import ArchiveHit
from replay.federation.timemaps import read_timemap, timemap_address
from tests.support.tools import free_port

ORIGINAL = '<http://a.pt/>; rel="original",'
DATE = 'datetime="Tue, 20 Jun 2000 18:02:59 GMT"'


def read(text):
    raw = RawAnswer(None, 200, text.encode(), "http://b.example/timemap/")
    answer = read_timemap("b", "http://a.pt/", raw)
    return [(each.timestamp, each.link) for each in answer.captures], answer.problem


def settings(archives, tmp_path):
    values = {"archive": {"contact": "t@example.org"}, "federation": {"archives": archives}}
    return validate(values, {}, tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        f'<http://b.example/1,2;3>; rel="memento"; {DATE}',
        f'</1,2;3>\r\n  ;{DATE}\r\n  ;REL="first last Memento",\r\n',
        f'<//b.example/1,2;3>;title="a, <b>; c";rel=memento;{DATE}',
        '</1,2;3>; rel="memento"; datetime="Tue, 20 Jun 2000 19:02:59 +0100"',
    ],
)
def test_each_way_to_write_a_link_gives_the_same_memento(line):
    assert read(f"\ufeff{ORIGINAL}{line}") == ([("20000620180259", "http://b.example/1,2;3")], None)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", None),
        (ORIGINAL, None),
        (ORIGINAL + '</2>; rel="timemap"; from="Tue, 20 Jun 2000 18:02:59 GMT"', "partial"),
        (ORIGINAL + '</1>; rel="memento"; datetime="Tue, 20 Jun 99999 18:02:59 GMT"', "invalid"),
        ('{"mementos": []}', "invalid"),
        pytest.param("<" * 200_000 + '<a>;b="' * 30_000, "invalid", id="unclosed"),
    ],
)
def test_an_empty_timemap_is_told_from_a_wrong_one(text, problem):
    assert read(text) == ([], problem)


def test_a_url_is_escaped_where_it_stands_in_a_query():
    address = timemap_address("http://b.example/map?u={url}&x=1", "http://a.pt/?b&c")
    assert address == "http://b.example/map?u=http%3A%2F%2Fa.pt%2F%3Fb%26c&x=1"


def test_fusion_counts_a_page_once_for_each_archive_and_puts_partial_matches_last():
    def hit(host, missing=()):
        url = f"http://{host}"
        return ArchiveHit(
            url=url, timestamp="", link="", title="", snippet=(), missing_words=missing
        )

    first = [hit("a.pt/"), hit("b.pt/"), hit("d.pt/", ("x",))]
    second = [hit("c.pt/"), hit("c.pt/"), hit("www.b.pt/?utm_source=x"), hit("d.pt/", ("x",))]
    fused = fuse([ArchiveAnswer("1", first), ArchiveAnswer("2", second)])
    assert [page.shown.url[7] for page in fused] == ["b", "a", "c", "d"]
    assert [page.score for page in fused] == pytest.approx([2 / 62, 1 / 61, 1 / 61, 2 / 63])


@pytest.mark.parametrize(
    "addresses",
    [
        {},
        {"timemap": "https://b.example/timemap/"},
        {"timemap": "https://b.example{url}"},
        {"timemap": "https:///{url}"},
        {"timemap": "file:///timemap/{url}"},
        {"textsearch": "b.example/textsearch"},
        {"textsearch": "https://name:word@b.example/textsearch"},
    ],
)
def test_a_wrong_address_is_refused_with_the_setting_named(addresses, tmp_path):
    with pytest.raises(UsageError, match=r"federation\.archives\.B"):
        settings({"B": addresses}, tmp_path)


def test_an_archive_that_has_stopped_is_unreachable(tmp_path):
    client = FederationClient(settings({}, tmp_path))
    answers = client.get({"B": f"http://127.0.0.1:{free_port()}/"}, 100)
    assert answers["B"].problem == "unreachable"
