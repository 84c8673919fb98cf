"""Seconds from a visitor's form to a page that replays and is found, during a national crawl."""

import json
import os
import time
from collections.abc import Iterator
from statistics import median
from urllib.parse import urlencode

from benchmarks.crawling import new_archive
from benchmarks.harness import Bench, Figure, running
from benchmarks.origin import origin
from tests.support.console import FORM
from tests.support.serving import Served
from tests.support.tools import wait_until

#: At the default delay, each site gives a page a second.
CRAWLED_SITES = 20
#: The crawl stores a file this often, so that its indexing is nearly always under way.
WARC_SECONDS = 5
#: Editions of the handbook that the crawl does not fetch, so each page is new to the archive.
EDITIONS = ("de-de", "fr-fr", "es-es", "it-it", "nb-no", "ca-es")


def run(bench: Bench) -> Iterator[Figure]:
    settings = {"crawl.min_delay": 1, "crawl.warc_seconds": WARC_SECONDS, "portal.save": True}
    settings["crawl.browser_sandbox"] = os.geteuid() != 0
    seeds = [f"http://pt-br-{n}.pt/index.html" for n in range(bench.sized(CRAWLED_SITES))]
    with origin("handbook") as web:
        archive = new_archive(bench, web, settings)
        crawling = archive.command("--set=crawl.browser=never", "crawl", *seeds)
        with running(crawling) as crawl, Served(archive) as served:
            wait_until(lambda: _finds(served, "debian"), "the crawl's first pages", 600)
            web.take_log()
            started, waits, visited = time.monotonic(), [], 0
            for number in range(bench.repeats):
                host = f"{EDITIONS[number % len(EDITIONS)]}-{number}.com"
                waits.append(_seconds_to_save(served, host))
                capture = archive.unrestricted.find(f"http://{host}/sect.apt-get.html")
                visited += archive.unrestricted.screenshot(capture) is not None
            assert crawl.poll() is None, "The crawl ended before the last save."
            requests = sum(".pt/" in url for url, _, _ in web.take_log())
            rate = requests / (time.monotonic() - started)
        archive.close()
    yield Figure(
        "Save now: the longest wait until a page replays and is found",
        max(waits),
        "s",
        at_most=30,
        detail=f"{len(waits)} pages, {visited} of them in the browser; median "
        f"{median(waits):.1f} s, beside a crawl of {rate:.0f} requests a second and its indexing",
    )


def _seconds_to_save(served: Served, host: str) -> float:
    url, started = f"http://{host}/sect.apt-get.html", time.monotonic()
    assert served.get("/save", FORM, method="POST", body=urlencode({"url": url})).status == 303
    wait_until(lambda: _finds(served, f"aptitude site:{host}"), "the saved page", 600)
    assert b"aptitude" in served.get(f"/web/9999mp_/{url}", follow=True).body
    return time.monotonic() - started


def _finds(served: Served, query: str) -> bool:
    time.sleep(0.5)
    answer = served.get("/textsearch", q=query)
    return answer.status == 200 and bool(json.loads(answer.body)["response_items"])
