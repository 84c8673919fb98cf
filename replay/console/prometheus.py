"""The Prometheus metrics of crawls, servers and stores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from flask import Blueprint, Response
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from archiver.errors import ArchiverError
from archiver.model.crawl import CrawlKind, CrawlState
from archiver.ops.status import health
from archiver.storage.storage import Storage
from replay.common import metrics
from replay.console.context import ConsoleContext, console
from replay.console.monitor import STOPPING

#: For each of a crawl's counts, its metric's name and help text.
_CRAWL_COUNTERS = {
    "fetched": ("fetches", "Requests sent."),
    "captured": ("captures", "Captures written, duplicates included."),
    "duplicates": ("duplicates", "Captures written as revisits."),
    "failed": ("failures", "Fetches that got no answer."),
    "refused": ("refusals", "URLs refused by a rule."),
    "sites": ("sites", "Sites that were sent a request."),
    "received": ("received_bytes", "Bytes received."),
    "saved": ("saved_bytes", "Bytes of duplicates that were not written."),
    "written": ("written_bytes", "Bytes of WARC written."),
}

pages = Blueprint("prometheus", __name__)


@pages.get("/metrics")
def exposition() -> Response:
    registry = CollectorRegistry()
    registry.register(_ArchiveCollector(console()))
    return Response(generate_latest(registry), mimetype="text/plain; version=0.0.4")


class _ArchiveCollector(Collector):
    def __init__(self, context: ConsoleContext) -> None:
        self._console = context

    def collect(self) -> Iterator[Metric]:
        yield from _servers(self._console.storage.root)
        from_catalog: list[Metric] = []
        # The request metrics matter most during an outage, so they are still sent.
        with suppress(ArchiverError):
            from_catalog = [*_crawls(self._console), _copies(self._console.storage)]
        yield from from_catalog
        yield _family("catalog_up", "Whether the catalog answers.", [], [(bool(from_catalog),)])


def _servers(root: Path) -> Iterator[Metric]:
    counts, labels = metrics.read(root), ["route", "status"]
    requests = [(count.route, count.status, count.requests) for count in counts]
    seconds = [(count.route, count.status, count.seconds) for count in counts]
    yield _family("http_requests_total", "Requests answered by `serve`.", labels, requests)
    yield _family("http_request_seconds_total", "Time until those replies began.", labels, seconds)


def _crawls(context: ConsoleContext) -> Iterator[Metric]:
    """Only running crawls and the newest of each series, to bound the number of labels."""
    crawls = context.storage.crawls()
    newest = {crawl.series: crawl for crawl in crawls if crawl.kind is not CrawlKind.IMPORT}
    overviews = {
        crawl.uid: context.monitor.overview(crawl)
        for crawl in crawls
        if crawl.state is CrawlState.RUNNING or crawl is newest.get(crawl.series)
    }
    states = Counter(overviews.get(crawl.uid, crawl).state for crawl in crawls)
    states[CrawlState.RUNNING] += states[STOPPING]
    yield _family(
        "crawls", "Crawls in each state.", ["state"], [(s, states[s]) for s in CrawlState]
    )
    shown = [(s.crawl.name, s.crawl.series, s.progress) for s in overviews.values() if s.progress]
    labels = ["crawl", "series"]
    for attribute, (name, help_text) in _CRAWL_COUNTERS.items():
        rows = [(crawl, series, getattr(p.counts, attribute)) for crawl, series, p in shown]
        yield _family(f"crawl_{name}_total", help_text, labels, rows)
    queued = [(crawl, series, p.counts.queued) for crawl, series, p in shown]
    workers = [(crawl, series, len(p.workers)) for crawl, series, p in shown]
    heartbeats = [(crawl, series, p.heartbeat / 1000) for crawl, series, p in shown if p.heartbeat]
    yield _family("crawl_queued_urls", "URLs waiting in the frontier.", labels, queued)
    yield _family("crawl_workers", "Running workers.", labels, workers)
    yield _family("crawl_heartbeat_timestamp_seconds", "The latest heartbeat.", labels, heartbeats)


def _copies(storage: Storage) -> Metric:
    conditions = ("sound", "damaged", "missing", "unchecked")
    rows = [(s.url, c, getattr(s, c)) for s in health(storage).stores for c in conditions]
    help_text = "Copies of files, by what their last check found."
    return _family("file_copies", help_text, ["store", "condition"], rows)


def _family(
    name: str, help_text: str, labels: Sequence[str], rows: Iterable[Sequence[str | float]]
) -> Metric:
    """Each row holds the label values, then the sample."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"archiver_{name}", help_text, labels=labels)
    for *values, sample in rows:
        family.add_metric([str(value) for value in values], float(sample))
    return family
