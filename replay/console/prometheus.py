"""The crawler's and the servers' figures, for Prometheus."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from archiver.archive import Archive
from archiver.errors import ArchiverError
from archiver.model.crawl import CrawlKind, CrawlState
from archiver.ops.status import health
from replay.common import metrics
from replay.console.context import ConsoleContext, desk
from replay.console.monitor import STOPPING

#: A field of the crawl's tally: its metric, and what that counts.
_CRAWL_COUNTERS = {
    "fetched": ("fetches", "Requests sent."),
    "captured": ("captures", "Captures written, duplicates included."),
    "duplicates": ("duplicates", "Captures written as revisits."),
    "failed": ("failures", "Fetches that got no answer."),
    "refused": ("refusals", "URLs that a rule kept out."),
    "sites": ("sites", "Sites asked for something."),
    "received": ("received_bytes", "Bytes that crossed the wire."),
    "saved": ("saved_bytes", "Bytes of duplicates that were not written."),
    "written": ("written_bytes", "Bytes of WARC written."),
}

pages = Blueprint("prometheus", __name__)


@pages.get("/metrics")
def exposition() -> Response:
    registry = CollectorRegistry()
    registry.register(_Figures(desk()))
    return Response(generate_latest(registry), mimetype="text/plain; version=0.0.4")


class _Figures(Collector):
    def __init__(self, desk: ConsoleContext) -> None:
        self._desk = desk

    def collect(self) -> Iterator[Metric]:
        yield from _servers(self._desk.archive)
        from_catalog: list[Metric] = []
        # An outage is when the servers' figures are wanted most.
        with suppress(ArchiverError):
            from_catalog = [*_crawls(self._desk), _copies(self._desk.archive)]
        yield from from_catalog
        yield _family("catalog_up", "Whether the catalog answers.", [], [(bool(from_catalog),)])


def _servers(archive: Archive) -> Iterator[Metric]:
    counts, labels = metrics.read(archive), ["route", "status"]
    requests = [(count.route, count.status, count.requests) for count in counts]
    seconds = [(count.route, count.status, count.seconds) for count in counts]
    yield _family("http_requests_total", "Requests answered by `serve`.", labels, requests)
    yield _family("http_request_seconds_total", "Time until those replies began.", labels, seconds)


def _crawls(desk: ConsoleContext) -> Iterator[Metric]:
    """Only those at work and the newest of each series, or the labels would grow without end."""
    crawls = desk.archive.storage.crawls()
    newest = {crawl.series: crawl for crawl in crawls if crawl.kind is not CrawlKind.IMPORT}
    standings = {
        crawl.uid: desk.follower.standing(crawl)
        for crawl in crawls
        if crawl.state is CrawlState.RUNNING or crawl is newest.get(crawl.series)
    }
    states = Counter(standings.get(crawl.uid, crawl).state for crawl in crawls)
    states[CrawlState.RUNNING] += states[STOPPING]
    yield _family(
        "crawls", "Crawls in each state.", ["state"], [(s, states[s]) for s in CrawlState]
    )
    shown = [(s.crawl.name, s.crawl.series, s.progress) for s in standings.values() if s.progress]
    labels = ["crawl", "series"]
    for attribute, (name, meaning) in _CRAWL_COUNTERS.items():
        rows = [(crawl, series, getattr(p.counts, attribute)) for crawl, series, p in shown]
        yield _family(f"crawl_{name}_total", meaning, labels, rows)
    queued = [(crawl, series, p.counts.queued) for crawl, series, p in shown]
    workers = [(crawl, series, len(p.workers)) for crawl, series, p in shown]
    beats = [(crawl, series, p.heartbeat / 1000) for crawl, series, p in shown if p.heartbeat]
    yield _family("crawl_queued_urls", "URLs waiting in the frontier.", labels, queued)
    yield _family("crawl_workers", "Workers at work.", labels, workers)
    yield _family("crawl_heartbeat_timestamp_seconds", "The last sign of life.", labels, beats)


def _copies(archive: Archive) -> Metric:
    conditions = ("sound", "damaged", "missing", "unchecked")
    rows = [(s.url, c, getattr(s, c)) for s in health(archive.storage).stores for c in conditions]
    meaning = "Copies of files, by what their last check found."
    return _family("file_copies", meaning, ["store", "condition"], rows)


def _family(
    name: str, meaning: str, labels: Sequence[str], rows: Iterable[Sequence[str | float]]
) -> Metric:
    """Each row holds the values of the labels, then the figure."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"archiver_{name}", meaning, labels=labels)
    for *values, figure in rows:
        family.add_metric([str(value) for value in values], float(figure))
    return family
