"""Many workers on one crawl."""

import shutil
import signal
import threading
from itertools import pairwise

import pytest

from archiver.archive import Archive
from archiver.catalog import files, runs
from archiver.catalog.files import FileState
from tests.support import servers
from tests.support.cli import run
from tests.support.crawled import links
from tests.support.crawling import Process, contents, country, crawl, kept, progress, spooled
from tests.support.tools import wait_until


def overlaps(web):
    """The requests that reached a site while it was still answering another."""
    by_site = sorted(web.log, key=lambda request: (request.host, request.started))
    return [b for a, b in pairwise(by_site) if a.host == b.host and b.started < a.finished]


def workers(archive):
    return found.workers if (found := progress(archive, "c")) else ()


def hold_open(web, released):
    """A seed that keeps the crawl from ending until it is released."""
    web.answer(
        "http://held.pt/robots.txt",
        lambda request: released.wait() and b"HTTP/1.1 404 \r\nContent-Length: 0\r\n\r\n",
    )
    web.page("http://held.pt/")
    return "http://held.pt/"


@pytest.mark.slow
def test_local_workers_share_the_sites_and_take_seeds_and_exclusions_as_they_go(make_archive, web):
    archive, released = make_archive(), threading.Event()
    seed = country(web, sites=10, pages=7, seconds=0.005)
    arguments = ("crawl", hold_open(web, released), "--crawl=c", "--workers=2", "--no-index")
    with Process(archive, *arguments) as process:
        process.until(lambda: len(workers(archive)) == 2)
        run(archive, "exclude", "http://s3.pt/2")
        run(archive, "add-seeds", seed)
        process.until(lambda: progress(archive, "c").counts.pages >= 67)
        assert all(worker.counts.pages for worker in workers(archive))
        released.set()
        process.finish()
    pages = {f"http://s{site}.pt/{page or ''}" for site in range(10) for page in range(7)}
    pages -= {"http://s3.pt/2", "http://s3.pt/5", "http://s3.pt/6"}
    assert {url for url in kept(archive) if "logo" not in url} == pages | {"http://held.pt/"}
    assert len(web.asked) == len(set(web.asked))
    assert overlaps(web) == []
    assert set(contents(archive).values()) == {1}


@pytest.mark.slow
def test_workers_keep_to_one_bound_on_pages(make_archive, web, catalog_url):
    archive = make_archive({"catalog.url": catalog_url, "crawl.min_delay": 0.2})
    seed = country(web, sites=12, pages=100)
    run(archive, "crawl", seed, "--crawl=c", "--workers=2", "--max-pages=300", "--no-index")
    assert archive.storage.crawl("c").state == "bounded"
    assert len([url for url in kept(archive) if "logo" not in url]) == 300


def test_a_stop_can_be_asked_for_through_the_catalog(make_archive, web):
    archive = make_archive({"crawl.min_delay": 600})
    web.page("http://a.pt/", links("/1"))
    with Process(archive, "crawl", "http://a.pt/", "--crawl=c") as process:
        process.until(lambda: web.asked)
        with archive.storage.catalog.write() as connection:
            runs.request_stop(connection, archive.storage.crawl("c").uid)
        process.finish(130)
    assert archive.storage.crawl("c").state == "interrupted"


def test_a_worker_that_is_overtaken_as_it_opens_a_new_archive_joins_in(
    make_archive, web, tmp_path, monkeypatch
):
    shared = {"catalog.url": f"sqlite:///{tmp_path}/catalog", "store.url": str(tmp_path / "store")}
    quick, slow = make_archive(shared), make_archive(shared)
    web.page("http://a.pt/")
    look_at_the_store = slow.storage._stores_hold_an_archive

    def look_slowly():
        run(quick, "crawl", "http://a.pt/", "--crawl=c", "--no-index")
        return look_at_the_store()

    monkeypatch.setattr(slow.storage, "_stores_hold_an_archive", look_slowly)
    assert [each.name for each in slow.storage.crawls()] == ["c"]


@pytest.mark.slow
def test_a_crawl_outlives_a_killed_worker_a_paused_one_and_a_database_restart(
    make_archive, web, seaweedfs
):
    alone = make_archive()
    crawl(alone, country(web, sites=24, pages=40))
    web.log.clear()
    seed, released = country(web, sites=24, pages=40, seconds=0.05), threading.Event()
    with servers.PostgreSQL() as database:
        shared = {"catalog.url": database.new_url(), "store.url": seaweedfs.new_url()}
        pace = {"crawl.lease_seconds": 6, "crawl.min_delay": 0.5, "crawl.warc_seconds": 8}
        machines = [make_archive(shared | pace) for _ in range(4)]
        archive = Archive.open(machines[0].root)
        arguments = ("crawl", seed, hold_open(web, released), "--crawl=c", "--no-index")

        def has_unstored_work(process):
            with archive.storage.catalog.read() as connection:
                writers = {f.writer for f in files.find(connection, state=FileState.OPEN) if f.size}
            return any(w.pid == process.popen.pid and w.id in writers for w in workers(archive))

        with (
            Process(machines[0], *arguments) as steady,
            Process(machines[1], *arguments) as killed,
            Process(machines[2], *arguments) as paused,
        ):
            killed.until(lambda: len(web.log) > 100 and has_unstored_work(killed))
            killed.kill()
            shutil.rmtree(machines[1].root / "spool")
            paused.until(lambda: has_unstored_work(paused))
            paused.send(signal.SIGSTOP)
            wait_until(lambda: len(workers(archive)) == 1 and not progress(archive, "c").silent)
            with Process(machines[3], *arguments) as late:
                paused.send(signal.SIGCONT)
                late.until(lambda: len(workers(archive)) == 3)
                database.stop()
                database.start()
                released.set()
                said = [process.finish() for process in (steady, paused, late)]
        assert "others have taken over" in said[1]
        assert archive.storage.crawl("c").state == "complete"
        found = contents(archive)
        assert {key for key in found if "held.pt" not in key[0]} == set(contents(alone))
        assert set(found.values()) == {1}
        assert not any(map(spooled, machines))
        # held.pt never answers those who die, and the paused worker may send one last request.
        assert len([request for request in overlaps(web) if request.host != "held.pt"]) <= 1
        archive.close()
