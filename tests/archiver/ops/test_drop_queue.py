import pytest
import sqlalchemy as sa

from archiver.catalog import crawl_schema
from tests.support.cli import run
from tests.support.crawling import Process, contents, country, crawl
from tests.support.tools import wait_until


def working_rows(archive):
    names = ["runs", "workers", "leases", "url_batches", "sites", "urls", "roots", "robots"]
    counts = [sa.select(sa.func.count()).select_from(getattr(crawl_schema, name)) for name in names]
    with archive.storage.catalog.read() as connection:
        return [connection.scalar(count) for count in counts]


@pytest.mark.slow
def test_a_dropped_queue_frees_its_rows_and_leaves_all_else(make_archive, web, catalog_url):
    archive, seed = make_archive({"catalog.url": catalog_url}), country(web, sites=3, pages=7)
    crawl(archive, seed, name="other", max_pages=2)
    others = working_rows(archive)
    crawl(archive, seed, name="c", max_pages=4)
    before = contents(archive)

    said = run(archive, "edit-crawl", "c", "--drop-queue").err

    assert "Dropped" in said and "Dropped 0" not in said
    assert working_rows(archive) == others
    assert contents(archive) == before
    assert archive.storage.crawl("c").state == "bounded"
    assert "Dropped 0" in run(archive, "edit-crawl", "c", "--drop-queue").err
    assert "no queue" in run(archive, "crawl", "--crawl=c", status=2).err
    assert "bounded" in run(archive, "status").out
    assert crawl(archive, name="other").state == "complete"


@pytest.mark.slow
def test_the_queue_of_a_running_or_killed_crawl_is_kept(make_archive, web):
    archive = make_archive({"crawl.min_delay": 600, "crawl.lease_seconds": 3})
    with Process(archive, "crawl", country(web, sites=1, pages=3), "--crawl=c") as process:
        process.until(lambda: web.asked)
        assert "is running" in run(archive, "edit-crawl", "c", "--drop-queue", status=1).err

    def refusal():
        return run(archive, "edit-crawl", "c", "--drop-queue", status=1).err

    wait_until(lambda: "did not stop cleanly" in refusal())
    assert working_rows(archive)[0] == 1
