"""A password in a seed is sent to its site alone, and is stored and shown nowhere."""

import base64
import gzip
import threading

import pytest

from archiver.errors import UsageError
from archiver.model.userinfo import mask_passwords
from replay.common.search_log import SearchLog
from spiders.seeds.lists import parse_seed, read_seeds
from tests.support.browsing import texts
from tests.support.cli import run
from tests.support.console import Console
from tests.support.crawled import links
from tests.support.crawling import Process, crawl, kept, progress
from tests.support.tools import wait_until
from tests.support.web import response

SECRET = "s3cr3t"
SEED = f"http://ana:{SECRET}@a.pt/"
TOKEN = base64.b64encode(f"ana:{SECRET}".encode()).decode()
PAGES = {"http://a.pt/", "http://a.pt/1", "http://a.pt/2"}


def protect(web, origin="http://a.pt"):
    def answer(request):
        if request.headers.get("authorization") != f"Basic {TOKEN}":
            return response(status=401)
        return response(request.url + links("/1", "/2", "http://b.pt/"))

    web.site(origin, answer)
    web.page("http://b.pt/", "Open")


def files_with_the_password(archive):
    found = []
    for path in filter(lambda path: path.is_file(), archive.root.rglob("*")):
        raw = path.read_bytes()
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
        if any(form in raw.replace(b"\0", b"") for form in (SECRET.encode(), TOKEN.encode())):
            found.append(path)
    return found


def test_a_seeds_password_is_taken_out_of_its_url():
    seed = parse_seed("HTTP://ana:p%2Fq@ç@A.pt/x")
    assert (seed.url, seed.credential.username) == ("http://a.pt/x", "ana")
    assert seed.credential.password == "p/q@ç" and "p/q" not in repr(seed)


@pytest.mark.parametrize(
    "text", ["ana:s3cr3t@a.pt", "ftp://ana:s3cr3t@a.pt", "http://ana:x/s3cr3t@a.pt/"]
)
def test_a_seed_that_is_skipped_is_reported_without_its_password(text):
    problems = []
    assert list(read_seeds([text], problems.append)) == []
    assert "***@a.pt" in problems[0] and SECRET not in problems[0]


@pytest.mark.parametrize(
    "text", ["http://a.pt/@ana", "http://a.pt:8080/x?to=ana@b.pt", "http://a.pt;ana@b.pt"]
)
def test_other_addresses_are_not_masked(text):
    assert mask_passwords(text) == text


def test_one_typed_into_the_portal_is_not_kept_in_the_search_log(archive):
    log = SearchLog(archive.storage.catalog, days=90)
    log.count(SEED, found=False)
    log.write()
    with archive.storage.catalog.read() as connection:
        rows = connection.exec_driver_sql("SELECT * FROM searches").all()
    assert "http://***@a.pt/" in rows[0]


def test_an_email_address_in_the_next_column_is_not_a_password(tmp_path):
    (path := tmp_path / "seeds.csv").write_text("http://a.pt;ana@b.pt\nhttp://c.pt;rui@d.pt\n")
    assert [seed.url for seed in read_seeds([str(path)], print)] == ["http://a.pt/", "http://c.pt/"]


@pytest.mark.slow
def test_every_local_worker_sends_it_to_its_site_alone_and_none_stores_it(archive, web):
    origins = [f"http://s{number}.pt" for number in range(12)]
    for origin in origins:
        protect(web, origin)
    release = threading.Event()
    web.answer("http://held.pt/", lambda _: release.wait(300) and response("Held"))
    seeds = [origin.replace("//", f"//ana:{SECRET}@") for origin in origins]
    arguments = ("--crawl=c", "--workers=2", "--no-index")
    with Process(archive, "crawl", "http://held.pt/", *seeds, *arguments) as process:
        process.until(lambda: (now := progress(archive, "c")) and len(now.workers) == 2)
        # Seeds of the same sites need no new password, and some fall to the second worker.
        run(archive, "add-seeds", *(f"{origin}/late" for origin in origins))
        refusal = run(archive, "add-seeds", SEED, status=2).err
        process.until(lambda: all(f"{origin}/late" in web.asked for origin in origins))
        release.set()
        said = process.finish()
    assert "No seed was added" in refusal and SECRET not in said + refusal
    assert {r.host for r in web.log if "authorization" not in r.headers} == {"b.pt", "held.pt"}
    assert {r.host for r in web.log if TOKEN.encode() in r.raw} == {o[7:] for o in origins}
    assert files_with_the_password(archive) == []


def test_a_resume_without_it_says_so_and_loses_nothing(archive, web):
    protect(web)
    stopped = crawl(archive, SEED, name="c", max_pages=1)
    asked = len(web.log)
    with pytest.raises(UsageError, match=r"(?s)never stored.*http://USER:PASSWORD@a\.pt/"):
        crawl(archive, name="c")
    assert (len(web.log), archive.storage.crawl("c").state) == (asked, stopped.state)
    assert crawl(archive, SEED, name="c").state == "complete"
    assert {c.url for c in archive.captures() if c.status == 200} >= PAGES
    assert all(c.status != 401 for c in archive.captures())


@pytest.mark.slow
def test_later_crawls_and_refreshes_do_not_fetch_the_site_without_it(archive, web):
    protect(web)
    crawl(archive, SEED, name="c")
    with pytest.raises(UsageError, match="needs a password"):
        crawl(archive, after="c", name="next")
    said = run(archive, "refresh", "--policy=uniform", "--no-index").err
    assert "Left out for lack of a password: 3 URLs" in said
    run(archive, "refresh", "--policy=uniform", "--no-index", "--crawl=r", f"--sites={SEED}")
    assert set(kept(archive, "r")) == PAGES
    assert all("authorization" in request.headers for request in web.log if request.host == "a.pt")


@pytest.mark.slow
def test_the_console_saves_no_password_and_asks_for_it_to_resume(archive, web):
    def ended(console):
        page = console.get("/crawl", name="c")
        return texts(page, "#output .badge") == ["done"] and page

    protect(web)
    with Console(archive) as console:
        console.post("/new", {"max-pages": 1}, crawl="c", seeds=SEED)
        page = wait_until(lambda: ended(console))
        assert texts(page, "#passwords") == ["http://USER:PASSWORD@a.pt/"]
        refused = console.post("/crawl/resume", name="c", passwords=texts(page, "#passwords")[0])
        assert "Replace USER and PASSWORD" in texts(refused, "[role=alert] pre")[0]
        console.post("/crawl/resume", name="c", passwords=SEED)
        console.post("/crawl/exclude", name="c", url=SEED + "private/")
        assert SECRET not in wait_until(lambda: ended(console)).text + console.get("/commands").text
    assert set(kept(archive)) >= PAGES
    assert files_with_the_password(archive) == []
