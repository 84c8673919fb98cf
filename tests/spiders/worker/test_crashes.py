"""A crawl that is stopped, killed, or short of disk or of a store loses nothing."""

import random
import resource
import signal
import threading
import time

import pytest

from archiver.errors import Unavailable
from archiver.store import FolderStore
from tests.support.cli import run
from tests.support.crawled import links
from tests.support.crawling import Process, contents, country, crawl, log, records, spooled
from tests.support.tools import free_port
from tests.support.web import response


def unbroken(make_archive, web, seed):
    archive = make_archive()
    crawl(archive, seed)
    web.log.clear()
    return contents(archive)


def stored_once(archive):
    headers = [h for h in records(archive) if h["WARC-Type"] in ("response", "revisit")]
    return len(headers) == len({header["WARC-Target-URI"] for header in headers})


@pytest.mark.parametrize("kills", [2, pytest.param(10, marks=pytest.mark.slow)])
def test_kills_at_random_moments_end_in_the_captures_of_an_unbroken_crawl(make_archive, web, kills):
    expected = unbroken(make_archive, web, country(web, sites=8, pages=8 * kills))
    seed = country(web, sites=8, pages=8 * kills, seconds=0.02)
    # Small files and quick commits, so that kills fall on sealing and storing too.
    archive = make_archive({"crawl.warc_bytes": 20_000})
    chance = random.Random(kills)
    for _ in range(kills):
        target = len(web.log) + chance.randrange(1, 60)
        with Process(archive, "crawl", seed, "--no-index") as process:
            process.until(lambda target=target: len(web.log) >= target)
            time.sleep(chance.random() / 20)
    assert "Resuming" in run(archive, "crawl", seed, "--no-index").err
    assert [each.state for each in archive.storage.crawls()] == ["complete"]
    assert contents(archive) == expected
    assert stored_once(archive)
    assert len(web.log) <= len(expected) + 40 * kills
    assert list((archive.root / "spool").iterdir()) == []


def test_half_a_record_after_the_last_commit_is_cut_off(make_archive, web):
    archive, released = make_archive(), threading.Event()
    web.page("http://a.pt/", links("/held"))
    web.answer("http://a.pt/held", lambda request: released.wait() and response("at last"))
    with Process(archive, "crawl", "http://a.pt/", "--crawl", "c") as process:
        process.until(lambda: "2 fetched" in process.err)
    released.set()
    (path,) = spooled(archive)
    with path.open("ab") as file:
        file.write(b"\x1f\x8b\x08half a record")
    crawl(archive, name="c")
    assert web.asked.count("http://a.pt/") == 1
    assert len(contents(archive)) == 3
    assert stored_once(archive)


def test_ctrl_c_does_not_wait_for_a_slow_server_and_says_how_to_go_on(archive, web):
    released = threading.Event()
    web.page("http://a.pt/", links("/held"))
    web.answer("http://a.pt/held", lambda request: released.wait() and response("at last"))
    with Process(archive, "crawl", "http://a.pt/", "--crawl", "c") as process:
        process.until(lambda: "http://a.pt/held" in web.asked)
        process.send(signal.SIGINT)
        said = process.finish(130)
    released.set()
    assert "crawl --crawl c" in said
    assert "captures --crawl c" in said
    assert archive.storage.crawl("c").state == "interrupted"
    assert len(contents(archive)) == 2
    assert spooled(archive) == []
    crawl(archive, name="c")
    assert archive.get("http://a.pt/held") == b"at last"


def test_a_full_disk_stops_the_crawl_cleanly(make_archive, web):
    noise = random.Random(1)
    web.page("http://a.pt/", links(*range(12)))
    for number in range(12):
        web.page(f"http://a.pt/{number}", noise.randbytes(400_000), type="image/png")
    expected, archive = unbroken(make_archive, web, "http://a.pt/"), make_archive()

    def shrink_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    said = run(archive, "crawl", "http://a.pt/", "--crawl=c", status=1, preexec_fn=shrink_the_disk)
    assert "File too large" in said.err
    assert "Nothing is lost" in said.err
    assert len(web.asked) < len(expected)
    crawl(archive, name="c")
    assert contents(archive) == expected
    assert stored_once(archive)


def test_files_wait_in_the_spool_while_the_store_is_down_up_to_a_limit(make_archive, web):
    seed = country(web, sites=2, pages=60)
    expected = unbroken(make_archive, web, seed)
    archive = make_archive({"crawl.warc_bytes": 10_000, "crawl.max_spool_bytes": 40_000})
    store, away, home = archive.root / "store", archive.root / "away", web.sites["http://s0.pt"]

    def unmount(request):
        store.rename(away)
        del web.answers[seed]
        return home(request)

    web.answer(seed, unmount)
    with pytest.raises(Unavailable, match=r"(?s)max_spool_bytes.*Nothing is lost: \d+ files wait"):
        crawl(archive, seed, name="c")
    assert len(web.asked) < len(expected)
    away.rename(store)
    crawl(archive, name="c")
    assert contents(archive) == expected
    assert len(web.asked) <= len(expected) + 2


def test_the_crawl_waits_for_a_store_that_is_slower_than_it(make_archive, web, monkeypatch):
    seed = country(web, sites=2, pages=300)
    archive = make_archive({"crawl.warc_bytes": 10_000, "crawl.max_spool_bytes": 30_000})
    put_file, asked_by_then = FolderStore.put_file, []

    def put_when_the_crawl_stands_still(store, *arguments):
        while not asked_by_then:
            asked = len(web.log)
            time.sleep(1.5)
            asked_by_then.extend([asked] if len(web.log) == asked else [])
        put_file(store, *arguments)

    monkeypatch.setattr(FolderStore, "put_file", put_when_the_crawl_stands_still)
    assert crawl(archive, seed).state == "complete"
    assert asked_by_then[0] < 100
    assert len(contents(archive)) == len(web.asked) == 2 * (300 + 2)


def test_a_spool_file_that_the_catalog_does_not_know_is_kept(archive, web, capsys):
    stray = archive.root / "spool/old-1234-20200101000000-00001-abcdef.warc.gz"
    stray.parent.mkdir()
    stray.write_bytes(b"precious")
    crawl(archive, country(web, sites=1, pages=1))
    assert stray.read_bytes() == b"precious"
    assert "archiver import" in capsys.readouterr().err


def test_a_proxy_that_is_down_stops_the_crawl_and_fails_no_url(make_archive):
    archive = make_archive({"crawl.proxy": f"http://127.0.0.1:{free_port()}"})
    with pytest.raises(Unavailable, match=r"Check crawl\.proxy"):
        crawl(archive, "http://a.pt/", name="c")
    assert archive.storage.crawl("c").state == "interrupted"


def test_a_page_that_trips_the_parser_is_kept_and_stops_nothing(archive, web, monkeypatch):
    def trip(*_arguments):
        raise RecursionError

    monkeypatch.setattr("archiver.extract.parsing.ParsedBody.resolved", trip)
    web.page("http://a.pt/", "odd")
    assert crawl(archive, "http://a.pt/").state == "complete"
    assert archive.get("http://a.pt/") == b"odd"
    assert log(archive)[-1].notes == "unreadable: RecursionError"
