"""Erasing while crawls run, or after one was killed."""

import threading

import pytest

from archiver.catalog import rewrites
from archiver.storage import erasures
from pipelines import indexing
from pipelines.dedup import DedupPipeline
from tests.support import traces
from tests.support.crawled import links
from tests.support.crawling import Process, progress, refused
from tests.support.rewriting import command, erase, noise, replayed
from tests.support.web import response

pytestmark = pytest.mark.slow

SHARED = noise(1).encode()


@pytest.fixture(autouse=True)
def without_indexing(monkeypatch):
    monkeypatch.setattr(indexing, "index_and_purge", lambda *_: None)


def crawl(archive, name, seed="http://a.pt/"):
    command(archive, "crawl", "--no-index", "--crawl", name, seed)


def has_captured(archive, name, count):
    return (found := progress(archive, name)) and found.counts.captured >= count


def test_a_running_crawl_gives_up_what_it_has_and_what_it_is_fetching(
    make_archive, web, catalog_url
):
    archive = make_archive({"catalog.url": catalog_url})
    web.page("http://old.pt/caso/", SHARED)
    crawl(archive, "old", "http://old.pt/caso/")
    may_answer = threading.Event()
    web.page("http://a.pt/", links("/1-copy", "http://old.pt/caso/2", "http://old.pt/caso/3"))
    web.page("http://a.pt/1-copy", SHARED)
    web.page("http://old.pt/caso/2", "zebrafinch")
    web.answer(
        "http://old.pt/caso/3", lambda _: may_answer.wait() and response(f"zebrafinch {links('4')}")
    )

    with Process(archive, "crawl", "--no-index", "--crawl", "new", "http://a.pt/") as process:
        try:
            process.until(
                lambda: "http://old.pt/caso/3" in web.asked and has_captured(archive, "new", 5)
            )
            assert "is running" in erase(archive, "--crawl", "new", status=1).err
            assert erase(archive, "old.pt/caso/*", "--json").json["captures"] >= 2
            assert not traces.in_folder(archive.root, "zebrafinch")
        finally:
            may_answer.set()
        assert process.popen.wait() == 0, process.err

    assert not traces.in_folder(archive.root, "zebrafinch")
    assert archive.get("http://a.pt/1-copy") == SHARED
    assert refused(archive)["http://old.pt/caso/3"] == "erased"
    assert refused(archive)["http://old.pt/caso/4"] == "erased"
    assert "http://old.pt/caso/4" not in web.asked
    command(archive, "verify")


def test_a_fetch_is_made_again_if_its_original_goes_before_the_commit(archive, web, monkeypatch):
    web.page("http://old.pt/", SHARED)
    web.page("http://a.pt/", SHARED)
    crawl(archive, "old", "http://old.pt/")
    look_up = DedupPipeline.process_item

    async def then_hold(self, item):
        await look_up(self, item)
        if item.url == "http://a.pt/" and item.records[0].original:
            rewrites.hold(archive.storage.catalog, [1])
        return item

    monkeypatch.setattr(DedupPipeline, "process_item", then_hold)
    crawl(archive, "new")

    assert web.asked.count("http://a.pt/") == 2
    assert [capture.revisit for capture in archive.captures("http://a.pt/")] == [False]


def test_a_killed_trial_is_discarded_and_its_urls_can_be_crawled_again(archive, web):
    may_answer = threading.Event()
    web.page("http://a.pt/", f"zebrafinch {links('/slow')}")
    web.answer("http://a.pt/slow", lambda _: may_answer.wait() and response("lento"))
    with Process(archive, "crawl", "--no-index", "--crawl", "trial", "http://a.pt/") as process:
        process.until(lambda: has_captured(archive, "trial", 2))
    may_answer.set()
    assert traces.in_folder(archive.root / "spool", "zebrafinch")

    erase(archive, "--crawl", "trial")

    assert not traces.in_folder(archive.root, "zebrafinch") and not archive.storage.crawls()
    crawl(archive, "trial")
    assert b"zebrafinch" in archive.get("http://a.pt/")


def test_a_refresh_that_got_a_304_keeps_the_page_when_its_crawl_is_erased(archive, web):
    def answer(request):
        if "if-none-match" in request.headers:
            return response(status=304, headers={"ETag": '"1"', "Content-Length": None})
        return response(SHARED, headers={"ETag": '"1"'})

    web.answer("http://a.pt/", answer)
    command(
        archive,
        "-s",
        "crawl.simulated_date=2020",
        "crawl",
        "--no-index",
        "--crawl",
        "one",
        "http://a.pt/",
    )
    command(archive, "refresh", "--no-index")
    assert "if-none-match" in web.log[-1].headers
    expected = replayed(archive, without=lambda capture: capture.crawl == "one")

    erase(archive, "--crawl", "one")
    assert replayed(archive) == expected and archive.get("http://a.pt/") == SHARED

    erasure = erase(archive, "http://a.pt/", "--json").json["id"]
    assert erasures.is_erased(archive.storage, "https://www.a.pt")
    web.log.clear()
    command(archive, "crawl", "--no-index", "--crawl", "two", "http://a.pt/", status=None)
    assert "http://a.pt/" not in web.asked
    command(archive, "erasures", "allow", erasure, "--reason", "Overturned")
    crawl(archive, "three")
    assert archive.get("http://a.pt/") == SHARED
