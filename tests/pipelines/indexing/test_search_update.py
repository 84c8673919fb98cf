"""Keeping the index in line with the tables, and what happens when an engine fails."""

import dataclasses
import hashlib
import json
import shutil
import threading
import urllib.request
from wsgiref.simple_server import make_server

import pytest

from archiver.errors import ArchiverError, Unavailable
from pipelines import indexing
from pipelines.indexing.search import update as updating
from tests.support.searching import IndexUpdate, clear, found, page, update
from tests.support.tools import free_port
from tests.support.warcs import add_pages

PAGES = [page(f"a.pt/{n}", f"página comum p{n}") for n in range(5)]
ACCUSER = page("a.pt/", '<a href="http://b.pt/">burlão</a>')


@pytest.fixture(params=["tantivy", "opensearch"])
def archive(make_archive, request):
    if request.param == "tantivy":
        return make_archive()
    return make_archive({"search.url": request.getfixturevalue("opensearch").new_url()})


def test_only_what_has_changed_is_written_again(archive):
    searcher = archive.unrestricted.search
    assert (found(searcher, "comum"), searcher.sites(), searcher.suggest("co")) == ([], [], [])
    add_pages(archive, "one", PAGES)
    assert indexing.index(archive.storage, archive.settings).search_written == 5
    assert update(archive) == IndexUpdate(written=0, removed=0)

    linking = page("b.pt/", '<a href="http://a.pt/0">farol</a>', when="202007")
    add_pages(archive, "two", [linking, page("a.pt/1", "página comum p1", when="202007")])
    assert indexing.index(archive.storage, archive.settings).search_written == 3
    assert sorted(found(searcher, "farol")) == ["a.pt/0", "b.pt/"]
    assert found(searcher, "comum from:2020-07") == ["a.pt/1"]
    assert searcher.count("", versions=True) == 6

    archive.storage.save_crawl(dataclasses.replace(archive.storage.crawl("two"), name="renamed"))
    assert update(archive) == IndexUpdate(written=2, removed=0)
    assert sorted(found(searcher, "crawl:renamed")) == ["a.pt/1", "b.pt/"]

    clear(archive)
    assert searcher.count("") == 0
    assert update(archive) == IndexUpdate(written=6, removed=0)
    indexing.forget(archive.storage)
    assert update(archive) == IndexUpdate(written=0, removed=6)


def test_a_text_that_the_tables_hold_twice_is_indexed_once(make_archive):
    archive = make_archive()
    add_pages(archive, "one", PAGES, index=True)
    (part,) = archive.root.glob("store/tables/documents/*/*.parquet")
    shutil.copy(part, part.with_stem("again"))
    clear(archive)
    assert update(archive) == IndexUpdate(written=5, removed=0)


def test_searches_go_on_during_an_update_and_a_stopped_one_is_resumed(archive, monkeypatch):
    searcher = archive.unrestricted.search
    add_pages(archive, "one", PAGES, index=True)
    add_pages(archive, "two", [page(f"b.pt/{n}", f"nova comum {n}") for n in range(7)])
    monkeypatch.setattr(updating, "_COMMIT_SECONDS", 0)
    monkeypatch.setattr(updating, "_VERSIONS_A_TASK", 3)
    meanwhile = []

    def stop(step, done, total):
        if "search" in step:
            meanwhile.append(searcher.count("comum"))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        indexing.index(archive.storage, archive.settings, stop)
    assert meanwhile == [8]
    assert update(archive).written == 4
    assert searcher.count("comum", versions=True) == 12


@pytest.mark.parametrize("pattern", ["meta.json", "*.term", "*.fast"])
def test_a_damaged_index_says_so_and_is_made_again(make_archive, pattern):
    archive = make_archive()
    add_pages(archive, "one", PAGES, index=True)
    folder = archive.root / "search"
    damaged = shutil.copytree(folder, archive.root / "damaged")
    for path in damaged.glob(pattern):
        path.write_bytes(b"not what it was")
    shutil.rmtree(folder)
    damaged.rename(folder)
    with pytest.raises(Unavailable, match="archiver index"):
        archive.search("comum")
    indexing.index(archive.storage, archive.settings)
    assert len(archive.search("comum")) == 5


def test_an_engine_that_is_down_is_not_an_empty_one(make_archive):
    archive = make_archive({"search.url": f"http://me:hush@127.0.0.1:{free_port()}/archive"})
    with pytest.raises(Unavailable, match=r"does not answer.*refused") as failure:
        archive.search("comum")
    assert "hush" not in str(failure.value)


@pytest.mark.parametrize("url", ["host:9200", "http://host:99999/a", "http://host/Upper"])
def test_a_wrong_address_is_refused_with_an_example(make_archive, url):
    with pytest.raises(ArchiverError, match="http://host:9200/archive"):
        make_archive({"search.url": url})


def test_another_kind_of_server_is_no_empty_index(make_archive):
    def welcome(environ, start_response):
        environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        start_response("200 OK", [("Content-Type", "text/html")])
        return [b"<p>Welcome"]

    with make_server("127.0.0.1", 0, welcome) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        archive = make_archive({"search.url": f"http://127.0.0.1:{server.server_port}/archive"})
        with pytest.raises(Unavailable, match="not OpenSearch's"):
            archive.search("comum")


def ask(url, method="GET"):
    with urllib.request.urlopen(urllib.request.Request(url, method=method)) as answer:
        return json.load(answer)


def test_opensearch_gets_its_shards_and_replicas(make_archive, opensearch):
    url = opensearch.new_url()
    update(make_archive({"search.url": url, "search.shards": 3, "search.replicas": 2}))
    (made,) = ask(f"{url}/_settings").values()
    index = made["settings"]["index"]
    assert (index["number_of_shards"], index["number_of_replicas"]) == ("3", "2")


def test_an_index_that_is_not_ours_is_left_alone(make_archive, opensearch):
    url = opensearch.new_url()
    ask(url, "PUT")
    archive = make_archive({"search.url": url})
    for change in (update, clear):
        with pytest.raises(ArchiverError, match="not made by archiver"):
            change(archive)
    assert ask(f"{url}/_count")["count"] == 0


@pytest.mark.parametrize(
    ("rule", "is_found"),
    [
        ({"url": "a.pt", "match": "host"}, False),
        ({"sha256": hashlib.sha256(ACCUSER.body).hexdigest()}, False),
        ({"embargo_days": 36_000}, False),
        ({"url": "a.pt/", "until": "2019"}, True),
        ({"url": "a.pt/other"}, True),
        ({"networks": ["192.0.2.0/24"]}, True),
    ],
)
def test_a_hidden_page_gives_no_anchor_text_to_other_pages(archive, rule, is_found):
    add_pages(archive, "2020", [ACCUSER, page("b.pt/", "Uma empresa")], index=True)
    made = archive.rulebook.block(reason="court order", **rule)
    update(archive)
    assert ("b.pt/" in found(archive.unrestricted.search, "burlão")) is is_found
    archive.rulebook.lift(made.id)
    update(archive)
    assert "b.pt/" in found(archive.unrestricted.search, "burlão")
