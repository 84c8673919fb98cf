"""Taking captures out of an archive, and reading what `archiver qa` then says."""

from archiver.catalog.schema import captures
from tests.support.cli import run


def remove(archive, *urls):
    """As if the crawl had never fetched these."""
    with archive.storage.catalog.write() as connection:
        for url in urls:
            assert connection.execute(captures.delete().where(captures.c.url == url)).rowcount, url


def qa(archive, crawl, *arguments):
    """Each site's result, the worst first."""
    return {
        row["site"]: row for row in run(archive, "qa", "--crawl", crawl, "--json", *arguments).rows
    }


def flagged(results):
    return {site: row["missing"] for site, row in results.items() if row["flagged"]}
