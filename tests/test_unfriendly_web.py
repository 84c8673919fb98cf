"""A crawl of real sites behind unfriendly servers, with default settings but for its delays."""

import os

import pytest

from archiver import Archive
from archiver.errors import NotArchived
from reports.crawl.report import crawl_report
from spiders.worker.explain import why
from tests.support.cli import run
from tests.support.serving import Served
from tests.support.unfriendly import SHORT_DELAYS, UNDISCOVERED, UnfriendlyWeb

pytestmark = pytest.mark.slow

#: Other mixtures can be tried by hand, such as "3:proxy 4:direct".
MIXTURES = os.environ.get("ARCHIVER_UNFRIENDLY_WEBS", "1:direct").split()


@pytest.fixture(scope="module", params=MIXTURES)
def unfriendly(request):
    seed, route = request.param.split(":")
    with UnfriendlyWeb(int(seed), as_proxy=route == "proxy") as web:
        yield web


@pytest.fixture(scope="module")
def crawled(unfriendly, tmp_path_factory):
    settings = unfriendly.settings | SHORT_DELAYS
    with Archive.create(tmp_path_factory.mktemp("a"), "pt", "a@b.pt", settings) as archive:
        run(archive, "crawl", unfriendly.start, "--no-index")
        yield archive


@pytest.fixture(scope="module")
def reachable(unfriendly):
    return [page for page in unfriendly.pages if page.cause is None]


@pytest.fixture(scope="module")
def lost(unfriendly):
    return [page for page in unfriendly.pages if page.cause not in (None, UNDISCOVERED)]


@pytest.fixture(scope="module")
def captured(crawled):
    """The URLs that have a whole capture with status 200."""
    return {c.url for c in crawled.captures() if c.status == 200 and not c.truncated}


def test_the_crawl_keeps_every_page_that_retries_can_fetch(crawled, reachable, captured):
    assert crawled.storage.crawls()[0].state == "complete"
    assert len(reachable) > 1000
    assert [page.url for page in reachable if page.url not in captured] == []


def test_get_gives_each_page_as_its_site_has_it(crawled, reachable, captured):
    kept = [page for page in reachable if page.url in captured]
    assert [page.url for page in kept if crawled.get(page.url) != page.file.read_bytes()] == []


def test_no_error_is_shown_where_a_good_capture_exists(unfriendly, crawled, reachable, captured):
    affected = [
        page for page in reachable if unfriendly.got_wrong_response(page) and page.url in captured
    ]
    assert len(affected) > 10
    wrong = []
    with Served(crawled) as served:
        for page in affected:
            # The time of the crawl's first capture is nearer to an error than to the retry.
            start = next(crawled.captures(unfriendly.start)).timestamp
            first = next(crawled.captures(page.url)).timestamp
            for time in ("2000", first[:12], "2100", *[start] * (start != first)):
                shown = served.get(f"/web/{time}id_/{page.url}", follow=True).body
                if {shown, crawled.get(page.url, at=time)} != {page.file.read_bytes()}:
                    wrong.append((page.url, time))
    assert wrong == []


def test_a_challenge_is_never_a_version(crawled, lost):
    challenged = [page.url for page in lost if page.cause == "challenge"]
    assert challenged
    for url in challenged:
        with pytest.raises(NotArchived):
            crawled.get(url)


def reported_cause(explanation):
    if explanation.outcome not in ("captured", "duplicate"):
        return explanation.reason
    return "truncated" if "truncated" in (explanation.notes or "") else f"http-{explanation.status}"


def test_why_gives_the_true_cause_of_each_lost_page(crawled, lost):
    reported = {
        page.url: [reported_cause(explanation) for explanation in why(crawled.storage, page.url)]
        for page in lost
    }
    assert reported == {page.url: [page.cause] for page in lost}


def test_the_report_gives_each_site_its_true_causes_and_no_other(unfriendly, crawled, lost):
    values = crawl_report(crawled.tables, crawled.storage.crawls()[0]).values
    reported = {
        *((row["site"], "challenge") for row in values["sites_challenged"]),
        *((row["site"], "wait-too-long") for row in values["sites_deferred"]),
        *((row["site"], row["reason"]) for row in values["sites_failing"]),
    }
    # The manuals also link to hosts that this web does not have.
    hosts = {page.host for page in unfriendly.pages}
    assert {pair for pair in reported if pair[0] in hosts} == {
        (page.host, page.cause) for page in lost
    }
