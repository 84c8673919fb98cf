"""Sixty-four clients mix replay, CDX and search, while crawls and their indexing run."""

import http.client
import itertools
import random
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from archiver import Archive
from benchmarks.harness import Bench, Figure, measure
from tests.support.serving import Served
from tests.support.tools import real_site
from tests.support.web import Web

CLIENTS = 64
SECONDS = 60
WORDS = ("pacote", "servidor", "rede", "kernel", "debian+apt", "%22sistema+de+arquivos%22")


@dataclass(frozen=True)
class RequestOutcome:
    """The duration of one request, and what went wrong if it failed."""

    seconds: float
    failure: str | None


def run(bench: Bench) -> Iterator[Figure]:
    editions = sorted(real_site("doc/debian-handbook/html").glob("??-??"))
    with Web() as web:
        settings = {"crawl.proxy": web.proxy, "crawl.min_delay": 0, "crawl.delay_factor": 0}
        archive = Archive.create(bench.folder / "archive", "pt", "bench@example.org", settings)
        _crawl(archive, web, "first", editions[0].with_name("pt-BR"))
        with archive, Served(archive, {"serve.workers": 2}) as served:
            requests = _requests(served)
            end = time.monotonic() + bench.sized(SECONDS)
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients = [pool.submit(_client, requests, seed, end) for seed in range(CLIENTS)]
                for crawls, edition in enumerate(itertools.cycle(editions), 1):
                    _crawl(archive, web, f"site{crawls}", edition)
                    if time.monotonic() > end:
                        break
            outcomes = [outcome for client in clients for outcome in client.result()]
    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    centiles = statistics.quantiles((outcome.seconds for outcome in outcomes), n=100)
    detail = (
        f"{len(outcomes):,} requests beside {crawls} crawls, each with its indexing; half within "
        f"{centiles[49]:.2f} s and 99% within {centiles[98]:.2f} s"
    )
    detail += f"; first failure: {failures[0]}" if failures else ""
    yield Figure(f"Failures under {CLIENTS} clients", len(failures), "", at_most=0, detail=detail)


def _crawl(archive: Archive, web: Web, name: str, edition: Path) -> None:
    web.folder(f"http://{name}.pt", edition)
    measure(archive.command("crawl", f"http://{name}.pt/", "--scope", "site", "--crawl", name))


def _requests(served: Served) -> list[list[tuple[int, str, bytes]]]:
    """For each kind of request, the ports and paths to choose from, and what must come back."""
    good = [capture for capture in served.archive.captures() if capture.status == 200]
    pages = [capture for capture in good if capture.mime == "text/html"]
    pictures = [capture for capture in good if capture.mime == "image/png"]
    portal, replay = served.port, served.replay_port
    return [
        [(replay, f"/web/{c.timestamp}/{c.url}", b"<iframe") for c in pages],
        [(replay, f"/web/{c.timestamp}mp_/{c.url}", b"</html>") for c in pages],
        [(replay, f"/web/{c.timestamp}im_/{c.url}", b"IEND") for c in pictures],
        [(portal, f"/cdx?url={c.url}", c.digest.encode()) for c in good],
        [(portal, "/cdx/search/cdx?url=*.first.pt&limit=100", b"pt,first)/")],
        [(portal, f"/search?q={words}", b"<mark>") for words in WORDS],
        [(portal, f"/textsearch?q={words}&maxItems=10", b"originalURL") for words in WORDS],
    ]


def _client(
    requests: list[list[tuple[int, str, bytes]]], seed: int, end: float
) -> list[RequestOutcome]:
    generator, outcomes = random.Random(seed), []
    ports = {port for kind in requests for port, _, _ in kind}
    connections = {port: http.client.HTTPConnection("127.0.0.1", port, 60) for port in ports}
    while (started := time.monotonic()) < end:
        port, path, expected = generator.choice(generator.choice(requests))
        try:
            connections[port].request("GET", path)
            response = connections[port].getresponse()
            is_right = expected in response.read() and response.status == 200
            failure = None if is_right else f"{path}: {response.status}"
        except (OSError, http.client.HTTPException) as error:
            failure = f"{path}: {error!r}"
            connections[port].close()
        outcomes.append(RequestOutcome(time.monotonic() - started, failure))
    for connection in connections.values():
        connection.close()
    return outcomes
