import sys
import threading

import pytest

from pipelines.indexing import follower
from tests.support.crawling import Process
from tests.support.searching import found, page
from tests.support.tools import wait_until
from tests.support.warcs import add_pages
from tests.support.web import response


@pytest.mark.slow
def test_a_page_is_searchable_while_its_crawl_still_runs(make_archive, web):
    archive = make_archive({"crawl.warc_seconds": 0.5})
    searched = threading.Event()

    def held(_request):
        searched.wait(5)
        number = len(web.log)
        return response("<p>fim" if searched.is_set() else f"<a href=/{number}>mais</a>")

    web.site("http://a.pt", held)
    web.page("http://a.pt/robots.txt", status=404)
    web.page("http://a.pt/", "<p>farol <a href=/start>mais</a>")
    with Process(archive, "crawl", "http://a.pt/") as crawl:
        crawl.until(lambda: found(archive.unrestricted.search, "farol") == ["a.pt/"])
        assert crawl.popen.poll() is None
        searched.set()
        crawl.finish()
    assert len(found(archive.unrestricted.search, "fim")) == 1


def test_a_failure_is_told_once_and_tried_again(archive, monkeypatch):
    monkeypatch.setattr(follower, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(follower, "_RETRY_SECONDS", 0.01)
    add_pages(archive, "one", [page("a.pt/", "farol")])
    said, tries = [], []

    def command(*arguments):
        tries.append(arguments)
        return [sys.executable, "-S", "-c", "import sys; sys.exit('The disk is full.')"]

    with follower.following(archive.storage.catalog, command, said.append):
        wait_until(lambda: len(tries) > 2)
    assert said == ["New pages are not searchable yet, and the crawl goes on. The disk is full."]
