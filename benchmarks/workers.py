"""One worker and two on PostgreSQL, and what the database spends on each URL."""

from collections.abc import Iterator

import psutil

from archiver.archive import Archive
from benchmarks.crawling import crawl, new_archive
from benchmarks.harness import Bench, Figure, cpu_so_far
from benchmarks.origin import origin
from tests.support.servers import PostgreSQL

SITES = 2000


def run(bench: Bench) -> Iterator[Figure]:
    seeds = bench.folder / "seeds.txt"
    seeds.write_text("".join(f"http://site{n}.pt/\n" for n in range(bench.sized(SITES))))
    fetched = []
    with origin("small") as web, PostgreSQL() as database:
        server = int(next(database.folder.rglob("postmaster.pid")).read_text().split()[0])
        for workers in (1, 2):
            with new_archive(bench, web, {"catalog.url": database.new_url()}) as archive:
                empty, before = _size(archive), cpu_so_far(server)
                work = crawl(archive, web, str(seeds), f"--workers={workers}")
                spent, size = cpu_so_far(server) - before, _size(archive) - empty
            fetched.append(work.fetched)
            name = f"{workers} worker{'s' * (workers > 1)} on PostgreSQL"
            detail = f"{work.rate:,.0f} a CPU-second; {psutil.cpu_count()} cores for all processes"
            yield Figure(name, work.requests / work.cost.wall, "fetches/s", detail=detail)
            detail = f"{size / work.requests:,.0f} bytes on disk"
            each = 1e6 * spent / work.requests
            yield Figure(f"{name}: the database's CPU for a URL", each, "µs", detail=detail)
    assert fetched[0] == fetched[1]


def _size(archive: Archive) -> int:
    with archive.storage.catalog.read() as connection:
        query = "SELECT pg_database_size(current_database())"
        return int(connection.exec_driver_sql(query).scalar_one())
