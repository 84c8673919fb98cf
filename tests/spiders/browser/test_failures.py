"""Crawls with no browser, with pages that misbehave, and with a worker that is killed."""

import os
import threading

import psutil
import pytest

from tests.support.cli import run
from tests.support.crawled import links
from tests.support.crawling import PORTUGUESE, Process, crawl, log, progress
from tests.support.tools import program, wait_until
from tests.support.web import response

BROWSER = {"crawl.browser": "auto", "crawl.browser_sandbox": False}
SCRIPTED = "<p>Texto<script>fetch(['', 'data'].join('/'))</script>"


@pytest.fixture
def no_chromium(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))


def notes(archive):
    return {entry.url: entry.notes or "" for entry in log(archive)}


def test_a_crawl_of_pages_with_no_script_does_not_import_playwright(make_archive, web):
    web.page("http://a.pt/", PORTUGUESE + '<script type="application/ld+json">{}</script>')
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run(make_archive(BROWSER), "crawl", "--no-index", "http://a.pt/", env=environment)
    assert "scrapy" in done.err and "playwright" not in done.err and "no browser" not in done.err


def test_with_no_chromium_the_crawl_goes_on_and_says_so_once(
    make_archive, web, no_chromium, capsys
):
    for name in "abc":
        web.page(f"http://{name}.pt/", SCRIPTED)
    archive = make_archive(BROWSER)
    assert crawl(archive, *(f"http://{name}.pt/" for name in "abc")).state == "complete"
    assert capsys.readouterr().err.count("playwright install chromium") == 1
    assert [archive.get(f"http://{name}.pt/") for name in "abc"] == [SCRIPTED.encode()] * 3


@pytest.mark.skipif(os.geteuid() != 0, reason="The sandbox fails for certain only as root.")
def test_with_no_sandbox_the_crawl_goes_on_and_says_what_to_do(make_archive, web, capsys):
    web.page("http://a.pt/", SCRIPTED)
    archive = make_archive({"crawl.browser": "auto"})
    crawl(archive, "http://a.pt/")
    assert capsys.readouterr().err.count("crawl.browser_sandbox = false") == 1
    assert notes(archive)["http://a.pt/"] == ""


def test_always_fails_before_any_request_if_there_is_no_chromium(make_archive, web, no_chromium):
    archive = make_archive(BROWSER | {"crawl.browser": "always"})
    done = run(archive, "crawl", "http://a.pt/", status=None)
    assert done.status and "crawl.browser is always" in done.err and "No Chromium" in done.err
    assert web.asked == []


@pytest.mark.slow
def test_a_page_that_misbehaves_costs_a_bounded_time_and_is_kept(make_archive, web):
    program("chromium")
    scripts = {
        "loop": "for (;;);",
        "memory": "for (const all = [];;) all.push(new Array(1e7).fill(0.5));",
        "busy": "setInterval(() => fetch('/' + Math.random()), 300)",
        "dialogs": "alert(1); confirm(2); print(); onbeforeunload = () => 'Fique'",
        "reload": "location.reload()",
    }
    pages = {f"http://{name}.pt/": f"<p>A<script>{code}</script>" for name, code in scripts.items()}
    for url, page in pages.items():
        web.page(url, page)
    archive = make_archive(BROWSER | {"crawl.browser_timeout": 3})
    assert crawl(archive, *pages).state == "complete"
    assert {url: archive.get(url).decode() for url in pages} == pages
    found = notes(archive)
    assert found["http://loop.pt/"] == "browser-timeout"
    assert found["http://memory.pt/"].startswith(("browser-crashed", "browser-timeout"))
    assert all(found[url].startswith("browser") for url in pages)
    assert web.asked.count("http://reload.pt/") <= 2


@pytest.mark.slow
def test_a_killed_crawl_leaves_no_chromium_and_resumes_as_it_had_decided(make_archive, web):
    program("chromium")
    may_answer = threading.Event()

    def held(body):
        return lambda request: may_answer.wait(300) and response(body)

    script = "<script src=/app.js></script>"
    code = "fetch('/data?page=' + location.pathname.length)"
    web.page("http://app.pt/", PORTUGUESE + script + links("/b"))
    web.page("http://app.pt/b", PORTUGUESE + script + "b")
    web.page("http://app.pt/app.js", code, type="text/javascript")
    web.page("http://app.pt/data?page=1", PORTUGUESE, type="text/plain")
    web.answer("http://app.pt/data?page=2", held("two"))
    web.page("http://plain.pt/", PORTUGUESE + "<script></script>" + links("/b"))
    web.answer("http://plain.pt/b", held(PORTUGUESE + "<script></script>"))
    archive = make_archive(BROWSER)
    seeds = "http://app.pt/", "http://plain.pt/"
    with Process(archive, "crawl", "--no-index", "--crawl", "c", *seeds) as process:
        process.until(lambda: {"http://app.pt/data?page=2", "http://plain.pt/b"} <= set(web.asked))
        process.until(lambda: progress(archive, "c").counts.pages >= 2)
        children = psutil.Process(process.popen.pid).children(recursive=True)
        assert any("chrom" in child.name() for child in children)
    wait_until(lambda: not any(map(is_alive, children)), "the end of Chromium")
    may_answer.set()
    crawl(archive, name="c")
    urls = [capture.url for capture in archive.captures()]
    assert len(urls) == len(set(urls)) == len(log(archive))
    assert archive.get("http://app.pt/data?page=2") == b"two"
    visited = {url for url, note in notes(archive).items() if note.startswith("browser")}
    assert visited == {*seeds, "http://app.pt/b"}


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
