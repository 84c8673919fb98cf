"""Challenges, rate limits and retries, as the reports count them."""

import pytest
from pytest import approx

from archiver import Archive
from pipelines.indexing import index
from reports.crawl.report import crawl_report
from reports.persistence.report import persistence_report
from tests.support.crawled import invoke, links
from tests.support.records import page, save
from tests.support.reports import web_report_of
from tests.support.unfriendly_servers import CHALLENGES, error
from tests.support.warcs import Page, add_pages, import_files
from tests.support.web import Web, response

HOSTS = ("cloudflare.pt", "aws.pt", "later.pt", "limited.pt", "partly.pt", "retried.pt", "gone.pt")


def failing_once(fault, body):
    answers = iter([fault])
    return lambda request: next(answers, response(body))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Two crawls: all is well in the first, and only gone.pt is gone in the second."""
    settings = {
        **{"crawl.min_delay": 0, "crawl.max_delay": 0, "crawl.delay_factor": 0},
        **{"crawl.retries": 1, "crawl.unreachable_seconds": 0.5},
    }
    with Web() as web:
        settings["crawl.proxy"] = web.proxy
        web.page("http://a.pt/", links(*(f"http://{host}/" for host in HOSTS)))
        for host in HOSTS:
            web.page(f"http://{host}/", host + links("/news"))
            web.page(f"http://{host}/news", f"News of {host}")
        web.page("http://partly.pt/news", links("/story"))
        web.page("http://partly.pt/story", "A story")
        with Archive.create(tmp_path_factory.mktemp("a"), "pt", "a@b.pt", settings) as archive:
            crawl = ("crawl", "http://a.pt/", "--no-index", "--crawl")
            invoke(archive, "--set=crawl.simulated_date=2019", *crawl, "first")
            web.answer("http://cloudflare.pt/robots.txt", CHALLENGES[0])
            web.answer("http://cloudflare.pt/", CHALLENGES[0])
            web.answer("http://aws.pt/", CHALLENGES[1])
            web.answer("http://later.pt/", error(503, {"Retry-After": "86400"}))
            web.answer("http://limited.pt/", error(429))
            web.answer("http://partly.pt/news", CHALLENGES[0])
            web.answer(
                "http://retried.pt/", failing_once(error(503), "retried.pt" + links("/news"))
            )
            cut = iter([response("News of retried.pt")[:-5]])
            web.answer("http://retried.pt/news", failing_once(cut, "News of retried.pt"))
            web.answer("http://gone.pt/", error(410))
            invoke(archive, "--set=crawl.simulated_date=2020", *crawl, "second")
            index(archive.storage, archive.settings)
            yield archive


@pytest.fixture(scope="module")
def second(archive):
    return crawl_report(archive.tables, archive.storage.crawl("second")).values


@pytest.mark.slow
class TestRealCrawls:
    def test_challenging_and_deferring_sites_are_listed(self, second):
        challenged = {row["site"]: row["kept"] for row in second["sites_challenged"]}
        assert challenged == {"cloudflare.pt": 0, "aws.pt": 0, "partly.pt": 1}
        assert [row["site"] for row in second["sites_deferred"]] == ["later.pt"]
        failing = [(row["site"], row["reason"]) for row in second["sites_failing"]]
        assert failing == [("limited.pt", "http-429")]

    def test_a_url_that_was_retried_counts_once(self, archive, second):
        (retried,) = (row for row in second["sites_admitted"] if row["site"] == "retried.pt")
        assert retried["captures"] == 2
        # The start page, the home page of partly.pt, and both pages of retried.pt.
        assert web_report_of(archive, archive.storage.crawl("second")).values["contents"] == 4

    def test_only_the_site_that_is_gone_is_reported_gone(self, archive):
        found = persistence_report(archive.tables).values
        (deaths,), (pair,) = found["deaths"], found["pairs"]
        assert (deaths["missing"], deaths["site_gone"], deaths["unknown"]) == approx(
            (12, 2 / 12, 10 / 12)
        )
        assert (pair["sites_upper"], pair["unchanged"]) == approx((7 / 8, 1))
        # Four URLs last and two are gone. Three sites last and one is gone.
        shares = [pair[f"{things}_judged"] for things in ("urls", "contents", "sites")]
        assert shares == approx([4 / 6, 4 / 6, 3 / 4])

    def test_a_link_to_a_challenge_is_not_broken(self, archive):
        # The links that can be judged lead to retried.pt (two), partly.pt and gone.pt.
        found = web_report_of(archive, archive.storage.crawl("second")).values
        assert found["broken_links"] == approx(1 / 4)


def test_captured_challenges_and_rate_limits_of_other_tools_are_inconclusive(make_archive):
    archive = make_archive()
    # A challenge with its vendor's header would not be imported as a capture.
    answers = {
        "cloudflare": (403, {"Server": "cloudflare"}),
        "aws": (202, {}),
        **{"limited": (429, {}), "busy": (503, {}), "gone": (404, {"Server": "cloudflare"})},
    }
    for year, changes in (("2019", {}), ("2020", answers)):
        pages = []
        for name in (*answers, "steady"):
            status, headers = changes.get(name, (200, {}))
            pages.append(
                Page(f"http://{name}.pt/", name, f"{year}0101000000", status, headers=headers)
            )
        add_pages(archive, year, pages, series="old")
    index(archive.storage, archive.settings)
    found = persistence_report(archive.tables).values
    assert (found["deaths"][0]["site_gone"], found["deaths"][0]["unknown"]) == approx((0.2, 0.8))
    assert found["pairs"][0]["sites_upper"] == approx(5 / 6)


def test_a_rising_number_of_challenges_gives_no_half_life(make_archive):
    archive = make_archive()
    for year in range(4):
        statuses = [429] * year + [200] * (5 - year)
        pages = [
            Page(f"http://s{n}.pt/", str(n), f"202{year}0101000000", s)
            for n, s in enumerate(statuses)
        ]
        add_pages(archive, f"202{year}", pages, series="old")
    index(archive.storage, archive.settings)
    models = persistence_report(archive.tables).values["models"]
    assert [model["half_life_days"] for model in models.values()] == [None] * 3


def test_a_complete_capture_is_preferred_to_a_later_truncated_body_or_error(make_archive, tmp_path):
    archive, later = make_archive(), "2020-01-01T00:00:09Z"
    whole = [page(f"http://a.pt/{name}", b"x" * 100) for name in ("cut", "busy", "deleted")]
    cut = page("http://a.pt/cut", b"x" * 10, later, Truncated="disconnect")
    import_files(archive, save(tmp_path / "a.warc", *whole, cut), crawl="old")
    errors = {"http://a.pt/busy": 503, "http://a.pt/deleted": 404}
    add_pages(archive, "old", [Page(u, "No", "20200101000009", s) for u, s in errors.items()])
    index(archive.storage, archive.settings)

    found = web_report_of(archive, archive.storage.crawl("old")).values
    assert (found["contents"], found["size"]) == (2, 100)
    found = crawl_report(archive.tables, archive.storage.crawl("old")).values
    assert (sum(row["urls"] for row in found["outcomes"]), found["sites_failing"]) == (3, [])
