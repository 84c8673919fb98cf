"""Import into the catalog, beside cdxj-indexer on the same files; then verify, rebuild and export.

The files hold the Debian handbook's editions as a crawler would have written them, each page made
distinct. Import also copies and checks each file and takes two digests of each body; the peer
only lists the records.
"""

import json
import mimetypes
import shutil
from collections.abc import Iterator
from pathlib import Path

from archiver import Archive
from archiver.warc import writer
from archiver.warc.writer import WarcWriter, block_digest, record_id
from benchmarks.harness import Bench, Cost, Figure, measure, peer
from tests.support.tools import real_site

HOSTS = 260
HOSTS_A_FILE = 26


def run(bench: Bench) -> Iterator[Figure]:
    hosts = bench.sized(HOSTS)
    pages = _collection(bench, hosts, "*.html")
    yield _compare_with_peer(bench, "pages", pages, 1.5)
    yield _compare_with_peer(
        bench, "pages and pictures", _collection(bench, hosts * 3 // 10 or 1, "**/*.*"), 1.2
    )

    small, _ = _imported(bench, _collection(bench, max(hosts // 10, 1), "*.html"))
    large, archive = _imported(bench, pages)
    detail = f"{large.cpu:.1f} s against {small.cpu:.1f} s"
    yield Figure("Import, at ten times the input", large.cpu / small.cpu, at_most=12, detail=detail)

    count = sum(1 for _ in archive.captures())
    megabytes = sum(path.stat().st_size for path in pages) / 1e6
    yield Figure("Verify", megabytes / measure(archive.command("verify")).cpu, "MB a CPU-second")
    for name, *command in (
        ("Rebuild of the catalog", "rebuild", "--no-index"),
        ("Export to WACZ", "export", "-o", str(bench.folder / "all.wacz")),
    ):
        yield Figure(name, count / measure(archive.command(*command)).cpu, "captures a CPU-second")


def _compare_with_peer(bench: Bench, what: str, files: list[Path], aim: float) -> Figure:
    listed: list[set[tuple[str, str, int, int]]] = []

    def ours() -> float:
        cost, archive = _imported(bench, files)
        with archive:
            listed.append({(c.urlkey, c.digest, c.offset, c.length) for c in archive.captures()})
        shutil.rmtree(archive.root)
        return cost.cpu

    def theirs() -> float:
        cost = measure([peer("cdxj-indexer"), *files])
        rows = (line.split(" ", 2) for line in cost.output.decode().splitlines())
        found = ((key, json.loads(fields)) for key, _, fields in rows)
        listed.append(
            {(k, f["digest"][-32:], int(f["offset"]), int(f["length"])) for k, f in found}
        )
        return cost.cpu

    own, other = bench.medians(ours, theirs)
    if any(one != listed[0] for one in listed):
        raise RuntimeError("The catalog and cdxj-indexer do not list the same captures.")
    count = len(listed[0])
    detail = f"{count / own:,.0f} captures a CPU-second against {count / other:,.0f}, of {count:,}"
    return Figure(f"Import of {what}, to cdxj-indexer", other / own, at_least=aim, detail=detail)


def _imported(bench: Bench, files: list[Path]) -> tuple[Cost, Archive]:
    archive = Archive.create(bench.scratch(), "pt", "bench@example.org")
    return measure(archive.command("import", "--no-index", *map(str, files))), archive


def _collection(bench: Bench, hosts: int, pattern: str) -> list[Path]:
    editions = sorted(path for path in real_site("doc/debian-handbook/html").iterdir())
    folder, files = bench.scratch(), []
    for first in range(0, hosts, HOSTS_A_FILE):
        files.append(folder / f"{first}.warc.gz")
        with files[-1].open("wb") as file:
            warc = WarcWriter(file)
            for number in range(first, min(first + HOSTS_A_FILE, hosts)):
                edition = editions[number % len(editions)]
                for path in sorted(edition.glob(pattern)):
                    _write(warc, f"site{number}.pt", f"/{path.relative_to(edition)}", path)
    return files


def _write(warc: WarcWriter, host: str, name: str, path: Path) -> None:
    body = path.read_bytes() + (f"<!-- {host} -->".encode() if path.suffix == ".html" else b"")
    head = (
        "HTTP/1.1 200 OK\r\nServer: Apache\r\nDate: Wed, 01 Jan 2020 00:00:00 GMT\r\n"
        f"Content-Type: {mimetypes.guess_type(name)[0]}\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    request = f"GET {name} HTTP/1.1\r\nHost: {host}\r\nUser-Agent: Wget\r\nAccept: */*\r\n\r\n"
    shared = {"WARC-Target-URI": f"http://{host}{name}", "WARC-Date": "2020-01-01T00:00:00Z"}
    request_fields = {
        "WARC-Type": "request",
        "WARC-Record-ID": record_id(),
        "Content-Type": writer.REQUEST,
    }
    response_fields = {
        "WARC-Type": "response",
        "WARC-Record-ID": record_id(),
        "WARC-Concurrent-To": request_fields["WARC-Record-ID"],
        "WARC-Payload-Digest": block_digest([body]),
        "Content-Type": writer.RESPONSE,
    }
    warc.write(request_fields | shared, request.encode())
    warc.write(response_fields | shared, head.encode() + body)
