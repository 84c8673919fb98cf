"""The Atom feeds, as a feed reader reads them."""

from html import unescape

import feedparser
import pytest
from werkzeug.test import Client

from archiver import Archive
from archiver.changes import history
from archiver.search.results import new_pages
from replay.commands.serve import create_public_app
from tests.support.browsing import attributes
from tests.support.searching import page, timestamp
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow

URL = "http://vila.pt/"


def front(news, when, clock="09:00:01", ad="Sapatos"):
    text = f"<p>São {clock}</p><p>{news}</p><div class='top-ad'>{ad} em saldo</div>"
    return page(URL, text, title="Vila & Cª", when=when)


def pages():
    yield front("A ponte vai fechar em março.", "2001")
    yield front("A ponte vai fechar em março.", "2002", "17:45:09", "Malas")
    yield Page(URL, "<p>Volte mais tarde", timestamp("2003"), status=503)
    yield page(URL, "<h1>Site em manutenção</h1><p>Voltamos já.", when="2004")
    yield front("A ponte vai reabrir em março.", "2005")
    yield front("A ponte vai reabrir em março.", "2006", "01:02:03")
    yield front("A ponte &lt;script&gt;caiu\x08&lt;/script&gt; em março.", "2007")
    for when in ("2001", "2019"):
        yield page("antiga.pt/", "Uma ponte antiga.", when=when)
    for when in ("2010", "2018"):
        yield page("obras.pt/", f"A ponte em obras desde {when}.", title="Obras", when=when)
    yield page("rio.pt/", "Só o rio.", when="2002")
    yield page("rio.pt/", "O rio tem agora uma ponte.", when="2015")
    for n in range(120):
        yield page("diario.pt/", f"Edição {n} do diário.", when=f"{1900 + n}")
    for n in range(60):
        yield page(f"diario.pt/{n}", f"Notícia {n} do diário.", when=f"{1901 + n}0101")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("feeds"), "pt", "t@example.org") as archive:
        add_pages(archive, "all", pages(), index=True)
        yield archive


@pytest.fixture(scope="module")
def get(archive):
    client = Client(create_public_app(archive, 80, 81))

    def get(path, headers=None, **query):
        sent = {"Accept-Language": "en", **(headers or {})}
        where = {"REMOTE_ADDR": "127.0.0.1", "SERVER_PORT": "80"}
        return client.get(path, query_string=query or None, headers=sent, environ_overrides=where)

    return get


def read(answer):
    assert (answer.status_code, answer.mimetype) == (200, "application/atom+xml")
    feed = feedparser.parse(answer.data)
    assert (feed.bozo, feed.version) == (False, "atom10")
    return feed


def years(feed):
    return [entry.updated_parsed.tm_year for entry in feed.entries]


def test_a_feed_of_changes_leaves_out_clocks_advertisements_and_errors(get):
    feed = read(get("/feed", url="vila.pt"))
    assert years(feed) == [2007, 2005]
    latest, earlier = (entry.content[0].value for entry in feed.entries)
    assert "<del>fechar</del> <ins>reabrir</ins>" in " ".join(earlier.split())
    assert "São" not in earlier and "saldo" not in earlier
    assert "&lt;script&gt;caiu" in latest
    assert feed.entries[1].title.startswith("Vila & Cª")
    for year in ("2002", "2005"):
        assert f"/web/{timestamp(year)}/{URL}" in earlier
    assert "reabrir" in get(feed.entries[1].link).text


def test_a_page_is_new_when_it_first_matches_and_not_when_it_is_captured_again(get):
    feed = read(get("/feed", q="ponte"))
    assert years(feed) == [2015, 2010, 2001, 2001]
    assert feed.entries[1].title == "Obras"
    assert feed.entries[1].link.endswith(f"/web/{timestamp('2010')}/http://obras.pt/")
    assert years(read(get("/feed", q="ponte", site="rio.pt"))) == [2015]
    assert read(get("/feed", q="inexistente")).entries == []


def test_feeds_are_bounded(get, monkeypatch):
    monkeypatch.setattr(history, "MAX_SECONDS", 600)
    assert years(read(get("/feed", q="diário"))) == list(range(1960, 1910, -1))
    assert years(read(get("/feed", url="diario.pt"))) == list(range(2019, 1999, -1))
    monkeypatch.setattr(history, "MAX_VERSIONS", 4)
    monkeypatch.setattr(new_pages, "MAX_VERSIONS", 63)
    assert years(read(get("/feed", url="diario.pt"))) == [2019, 2018, 2017]
    assert years(read(get("/feed", q="diário"))) == [1960, 1959]


@pytest.mark.parametrize("query", [{"url": URL}, {"q": "ponte"}])
def test_ids_do_not_depend_on_the_request_and_an_unchanged_feed_is_not_sent(get, query):
    first = get("/feed", **query)
    other = get("/feed", {"Host": "localhost:80", "Accept-Language": "pt"}, **query)
    ids = [[each.id for each in (feed.feed, *feed.entries)] for feed in map(read, (first, other))]
    assert ids[0] == ids[1] and len(set(ids[0])) == len(ids[0])
    assert get("/feed", {"If-None-Match": first.headers["ETag"]}, **query).status_code == 304


def test_a_hidden_version_is_in_no_feed(archive, get):
    assert "reabrir" in get("/feed", url=URL).text
    rule = archive.rulebook.block(URL, since="2005", until="2006", reason="a complaint")
    try:
        assert "reabrir" not in get("/feed", url=URL).text
        assert years(read(get("/feed", url=URL))) == [2007]
        assert read(get("/feed", q="reabrir")).entries == []
    finally:
        archive.rulebook.lift(rule.id)


def test_the_history_and_the_results_link_to_their_feeds(get):
    for shown in (get("/history", url=URL), get("/search", q="ponte", site="rio.pt")):
        (address,) = set(attributes(shown, "[type='application/atom+xml']", "href"))
        assert read(get(unescape(address))).entries
    assert [get("/feed", **q).status_code for q in ({}, {"url": "nada.pt"})] == [400, 404]
