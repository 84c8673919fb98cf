"""End to end on real input: Debian's manuals, crawled twice into S3, replayed and searched."""

import mimetypes
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

from archiver import Archive
from archiver.urls import site
from tests.support.cli import run
from tests.support.serving import Served, get
from tests.support.tools import free_port, listens, peer, program, real_site, wait_until
from tests.support.web import Web, response

pytestmark = pytest.mark.slow

CORE = {"manual.pt": "doc/debian-handbook/html/pt-BR", "referencia.gov.pt": "debian-reference"}
OUTSIDE_CORE = {
    "manual-brasileiro.com": "doc/debian-handbook/html/pt-BR",
    "manual-castellano.com": "doc/debian-handbook/html/es-ES",
    "handbook-english.org": "doc/debian-handbook/html/en-US",
}
DATES = {"first": "2020-01-10", "second": "2021-01-10"}


def original(url):
    path = unquote(url.split("/", 3)[3]) or "index.html"
    return (real_site((CORE | OUTSIDE_CORE)[site(url)]) / path).read_bytes()


@pytest.fixture(scope="module")
def debian():
    with Web() as web:
        for host, folder in (CORE | OUTSIDE_CORE).items():
            web.folder(f"http://{host}", real_site(folder))
        targets = [
            "manual.pt/",
            "referencia.gov.pt/index.pt.html",
            *(f"{h}/" for h in OUTSIDE_CORE),
        ]
        links = "".join(f'<a href="http://{target}">Debian</a>' for target in targets)
        web.answer("http://inicio.pt/", response(links))
        yield web


@pytest.fixture(scope="module")
def crawled(debian, seaweedfs, tmp_path_factory):
    settings = {
        "store.url": seaweedfs.new_url(),
        "crawl.proxy": debian.proxy,
        "crawl.min_delay": 0,
        "crawl.delay_factor": 0,
        "crawl.retries": 0,
        "crawl.browser": "never",
    }
    with Archive.create(tmp_path_factory.mktemp("real"), "pt", "a@b.pt", settings) as archive:
        for name, date in DATES.items():
            clock = ("-s", f"crawl.simulated_date={date}")
            run(archive, *clock, "crawl", "http://inicio.pt/", "--crawl", name)
        yield archive


@pytest.fixture(scope="module")
def files(crawled):
    """The captures of the manuals' own files."""
    return [c for c in crawled.captures() if c.status == 200 and site(c.url) in CORE | OUTSIDE_CORE]


@pytest.fixture(scope="module")
def warcs(crawled, tmp_path_factory):
    folder, store = tmp_path_factory.mktemp("warcs"), crawled.storage.stores.primary
    for entry in store.list("warcs/"):
        if entry.key.endswith(".warc.gz"):
            (folder / Path(entry.key).name).write_bytes(store.get(entry.key))
    return sorted(folder.iterdir())


def test_the_core_holds_all_that_wget_finds(debian, files, tmp_path):
    starts = ["http://manual.pt/", "http://referencia.gov.pt/index.pt.html"]
    environment = {"PATH": os.environ["PATH"], "http_proxy": debian.proxy}
    wget = [program("wget"), "--quiet", "--mirror", "--page-requisites", *starts]
    subprocess.run(wget, cwd=tmp_path, env=environment)
    found = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    core = [c for c in files if c.crawl == "first" and c.scope == "core"]

    assert {"text/html", "text/css", "image/png"} <= {mimetypes.guess_type(p)[0] for p in found}
    # The handbook writes images//logo.png, which a file's path cannot keep.
    assert found <= {str(Path(unquote(c.url.removeprefix("http://")))) for c in core}


def test_only_the_portuguese_site_outside_the_core_is_kept(crawled, files):
    outside = [c for c in files if site(c.url) in OUTSIDE_CORE]
    assert {site(c.url) for c in outside} == {"manual-brasileiro.com"}
    assert {c.scope for c in outside if c.mime == "text/html"} == {"linked"}
    assert sum(c.mime == "text/html" and c.crawl == "first" for c in outside) > 60
    assert run(crawled, "why", "manual-castellano.com", "--json").rows[0]["outcome"] == "refused"


def test_the_second_crawl_is_revisits_and_both_replay_byte_for_byte(crawled, files):
    first, second = ({c.url: c for c in files if c.crawl == name} for name in DATES)
    assert first.keys() == second.keys()
    assert all(capture.revisit for capture in second.values())
    with Served(crawled) as served:
        for capture in files:
            answer = served.get(f"/web/{capture.timestamp}id_/{capture.url}")
            assert answer.body == original(capture.url), capture


def test_every_file_passes_warcio_check(warcs):
    assert len(warcs) >= 2
    subprocess.run([Path(sys.executable).with_name("warcio"), "check", *warcs], check=True)


def test_stock_pywb_replays_the_files_alone(warcs, files, tmp_path):
    for arguments in (["init", "web"], ["add", "web", *warcs]):
        subprocess.run([peer("wb-manager"), *arguments], cwd=tmp_path, check=True)
    port = free_port()
    wayback = [peer("wayback"), "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(wayback, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: listens(port), "pywb")
            sample = files[::7]
            assert {capture.revisit for capture in sample} == {True, False}
            for capture in sample:
                answer = get(f"http://127.0.0.1:{port}/web/{capture.timestamp}id_/{capture.url}")
                assert answer.body == original(capture.url), capture
        finally:
            process.terminate()


def test_a_portuguese_word_opens_the_page_with_its_pictures(crawled, browser):
    with Served(crawled) as served:
        page = browser.new_page()
        page.goto(served.portal)
        page.fill("input[name=q]", "particionamento assistido site:manual.pt")
        page.keyboard.press("Enter")
        page.locator("main a[href*='/web/'][href$='sect.installation-steps.html']").first.click()
        page.wait_for_url("**/web/**")

        def archived():
            page.wait_for_timeout(50)
            return [frame for frame in page.frames if frame.locator(".figure img").count()]

        (frame,) = wait_until(archived, "the archived page")
        frame.wait_for_load_state("load")
        widths = frame.eval_on_selector_all("img", "all => all.map(img => img.naturalWidth)")
        assert len(widths) > 10
        assert all(widths)
        page.close()
