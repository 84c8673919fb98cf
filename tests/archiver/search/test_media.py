"""Audio and video are found by their tags, their subtitles and the words around them."""

import gzip
import json
from collections import Counter

import pytest

from archiver import Archive
from archiver.catalog import files, media_links, stored_files
from archiver.catalog.upgrades import Upgrade, upgrades
from archiver.extract import players, sniffing
from archiver.extract.formats import detection
from archiver.model.rules import Visitor
from pipelines.indexing import LinkAnalysisMode, index
from tests.support.browsing import PHONE, accessibility_faults, overflows, tab
from tests.support.recordings import recordings
from tests.support.searching import found, page, timestamp
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

SITE = "http://ria.pt/"
FILM, SONG, STREAM = "ria.pt/ver?id=1", "ria.pt/a.mp3", "ria.pt/hls/master.m3u8"
PLAYER = '<p>A regata dos barcos</p><video src="/ver?id=1"><track src="falas"></video>'


def file(path, body, mime="application/octet-stream", when="2020"):
    return Page(SITE + path, recordings().get(body, body), timestamp(when), mime=mime)


def cue(text):
    return f"WEBVTT\n\n00:00.100 --> 00:01.000\n{text}\n"


def stream():
    for name in recordings():
        if name.startswith(("stream", "master", "init")):
            is_playlist = name.endswith("m3u8")
            yield file(f"hls/{name}", name, detection.HLS if is_playlist else "text/plain")


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    pages = [
        page("ria.pt/filme", PLAYER, title="Festas"),
        page("ria.pt/filme", PLAYER.replace("regata", "procissão"), when="2010"),
        file("ver?id=1", "v.webm", "video/webm"),
        file("falas", cue("O arrais levanta a vela"), "text/vtt"),
        page("ria.pt/som", '<li>Cantiga das vindimas <a href="a.mp3">ouvir</a>'),
        file("a.mp3", "a.mp3", "audio/mpeg"),
        file("doc.mp4", "v.mp4", "video/mp4"),
        file("doc.en.srt", "1\n00:00:01,000 --> 00:00:02,000\nThe lighthouse keeper\n"),
        file("atas.txt.gz", gzip.compress(b"Ata da assembleia")),
        *stream(),
    ]
    with Archive.create(tmp_path_factory.mktemp("media"), "pt", "tests@example.org") as archive:
        add_pages(archive, "all", pages, index=True)
        yield archive


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("type:audio moliceiro Amélia", [SONG]),
        ("type:audio vindimas", [SONG]),
        ("type:video regata festas", [FILM]),
        ('type:video "levanta a vela"', [FILM]),
        ("type:video lighthouse", ["ria.pt/doc.mp4"]),
        ("salinas setembro", [STREAM]),
        ("type:video", [STREAM, "ria.pt/doc.mp4", FILM]),
        ("type:subtitles arrais", ["ria.pt/falas"]),
        ("type:archive assembleia", ["ria.pt/atas.txt.gz"]),
        ("type:video regata date:2010", []),
        ("type:video procissão", []),
    ],
)
def test_what_finds_a_recording(searcher, query, expected):
    assert sorted(found(searcher, query)) == sorted(expected)


@pytest.mark.parametrize(
    ("blocked", "word", "other"),
    [("filme", "regata", "arrais"), ("falas", "arrais", "regata")],
)
def test_a_blocked_page_or_subtitle_file_lends_no_words(indexed, blocked, word, other):
    def snippets(query):
        hits = indexed.view(Visitor()).search.search(f"type:video {query}").hits
        return " ".join(hit.snippet for hit in hits)

    assert word in snippets(word)
    rule = indexed.rulebook.block(SITE + blocked, reason="court order")
    try:
        assert snippets(word) == snippets(f'"{word}"') == snippets(f"{word[:4]}*") == ""
        assert other in snippets(other)
        assert word not in snippets(other) + snippets("")
    finally:
        indexed.rulebook.lift(rule.id)


def test_words_come_and_go_with_their_files_without_a_link_analysis(tmp_path, catalog_url):
    with Archive.create(
        tmp_path, "pt", "tests@example.org", {"catalog.url": catalog_url}
    ) as archive:

        def finding():
            index(archive.storage, archive.settings, links=LinkAnalysisMode.LATER)
            search = archive.unrestricted.search
            return [word for word in ("regata", "arrais") if found(search, f"type:video {word}")]

        add_pages(archive, "a", [file("ver?id=1", "v.webm")])
        assert finding() == []
        add_pages(archive, "b", [page("ria.pt/filme", PLAYER)])
        assert finding() == ["regata"]
        add_pages(archive, "c", [file("falas", cue("O arrais"))])
        assert finding() == ["regata", "arrais"]
        for left in (["regata"], []):
            with archive.storage.catalog.write() as connection:
                stored_files.remove(connection, max(f.id for f in files.find(connection)))
            assert finding() == left


def test_a_player_in_a_template_gives_few_rows_and_a_bomb_is_listed(tmp_path):
    pages = [page(f"ria.pt/{n}", PLAYER, title=str(n)) for n in range(30)]
    with Archive.create(tmp_path, "pt", "tests@example.org") as archive:
        add_pages(archive, "a", [*pages, file("a.gz", gzip.compress(bytes(11_000_000)))])
        (failure,) = index(archive.storage, archive.settings, links=LinkAnalysisMode.LATER).failures
        assert (failure.url, failure.error[:8]) == (f"{SITE}a.gz", "refused:")
        with archive.storage.catalog.read() as connection:
            rows = media_links.of_key(connection, "pt,ria)/ver?id=1", "2020", "2021", 100)
        assert Counter(row.kind for row, _ in rows) == {"words": 20, "subtitles": 20}


def test_an_older_archive_reads_again_only_the_files_with_new_formats(tmp_path, monkeypatch):
    with Archive.create(tmp_path, "pt", "tests@example.org") as archive:
        add_pages(archive, "a", [file("a.mp3", "a.mp3")])
        add_pages(archive, "b", [page("ria.pt/som", '<p>vindimas</p><audio src="a.mp3">')])
        add_pages(archive, "c", [page("ria.pt/", "Só texto")])
        with monkeypatch.context() as older:
            older.setattr(detection, "detect", sniffing.sniff)
            older.setattr(detection, "is_recording", lambda *_: False)
            older.setattr(players, "of_page", lambda *_: [])
            index(archive.storage, archive.settings)
        assert found(archive.unrestricted.search, "type:audio") == []
        with archive.storage.catalog.write() as connection:
            connection.execute(upgrades.insert().values(name=Upgrade.FORMATS.value))
        assert index(archive.storage, archive.settings).files == 2
        assert found(archive.unrestricted.search, "type:audio moliceiro vindimas") == [SONG]


@pytest.mark.slow
def test_results_play_in_a_browser_and_the_api_lists_them(embedded, browser):
    play = "async player => { player.muted = true; await player.play(); return player.duration }"
    with (
        Served(embedded) as served,
        tab(browser, served.portal, served.replay, viewport=PHONE) as shown,
    ):
        for query in ("type:audio", "type:video regata", "salinas"):
            response = shown.goto(f"{served.portal}/search?q={query}")
            assert shown.locator(".player").evaluate(play) == pytest.approx(2, abs=0.5)
        policy = response.headers["content-security-policy"]
        assert [part for part in policy.split("; ") if served.replay in part] == [
            f"media-src {served.replay}"
        ]
        assert not overflows(shown) and not accessibility_faults(shown)
        answer = json.loads(served.get("/textsearch", q="vindimas", type="audio").text)
        assert [item["originalURL"] for item in answer["response_items"]] == [f"http://{SONG}"]
