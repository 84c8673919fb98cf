"""Indexing and searching behind a proxy that rejects, loses and repeats OpenSearch's requests."""

import itertools
import json
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from archiver import Archive
from archiver.errors import ArchiverError, Unavailable
from archiver.search.backends import opensearch_client, opensearch_snapshot
from archiver.search.backends.clauses import EVERYTHING
from archiver.search.backends.fields import IndexField
from pipelines.indexing.search import opensearch_writer
from tests.support.faults import HttpFaults, Reply
from tests.support.searching import clear, found, page, update
from tests.support.warcs import add_pages

pytestmark = pytest.mark.slow

PAGES = [page(f"s{n}.pt/", f"A ponte número {n}. " + "rio " * (n % 3)) for n in range(23)]
NAMES = sorted(f"s{n}.pt/" for n in range(23))
REJECTED = {"status": 429, "error": {"type": "rejected_execution_exception"}}


def as_json(status, body):
    return Reply(status, json.dumps(body).encode(), {"Content-Type": "application/json"})


def reject_items(request, taken):
    """Let the first `taken` items of a bulk request through, and answer 429 for the others."""
    lines = request.body.splitlines(keepends=True)
    items = []
    if taken:
        part = replace(request, body=b"".join(lines[: 2 * taken]))
        items = json.loads(part.forward().body)["items"]
    items += [{"index": REJECTED}] * (len(lines) // 2 - len(items))
    return as_json(200, {"errors": True, "items": items})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("faults"), "pt", "t@example.org") as archive:
        add_pages(archive, "pages", PAGES, index=True)
        return archive.root


@pytest.fixture
def proxy(opensearch, monkeypatch):
    monkeypatch.setattr(opensearch_client, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(opensearch_snapshot, "_WINDOW", 5)
    with HttpFaults(opensearch.port) as proxy:
        yield proxy


@pytest.fixture
def archive(root, proxy, opensearch):
    settings = {"search.url": proxy.reroute(opensearch.new_url()), "search.shards": 2}
    with Archive.open(root, settings) as archive:
        yield archive


def test_indexing_and_search_go_on_through_429(archive, proxy):
    count = itertools.count()

    def overloaded(request):
        if next(count) % 2:
            return as_json(429, REJECTED)
        return reject_items(request, 7) if "_bulk" in request.path else None

    proxy.fault = overloaded
    update(archive)
    assert sorted(found(archive.unrestricted.search, "ponte")) == NAMES


def test_a_cluster_that_rejects_for_good_ends_the_run(archive, proxy, monkeypatch):
    monkeypatch.setattr(opensearch_writer, "WRITER_SECONDS", 0.1)
    proxy.fault = lambda request: reject_items(request, 0) if "_bulk" in request.path else None
    with pytest.raises(Unavailable, match="rejected_execution"):
        update(archive)


@pytest.mark.parametrize("fault", ["lost", "bad gateway", "repeated"])
def test_no_hit_is_skipped_when_a_request_is_made_twice(archive, proxy, fault):
    update(archive)
    snapshot, count = archive.search_index.snapshot(), itertools.count()
    ranked = found(archive.unrestricted.search, "ponte rio")
    assert len(ranked) == 15

    def twice(request):
        is_later_page = request.method == "POST" and urlsplit(request.path).path[:2] == "/_"
        if is_later_page and next(count) % 2 == 0:
            reply = request.forward()
            return {"lost": replace(reply, cut_at=-1), "bad gateway": Reply(502)}.get(fault)
        return None

    proxy.fault = twice
    (stamps,) = snapshot.columns(EVERYTHING, [IndexField.STAMP])
    assert len(stamps) == len(set(stamps)) == len(PAGES)
    assert found(archive.unrestricted.search, "ponte rio") == ranked
    assert next(count) > 4


def with_shards(archive, shards):
    return Archive.open(archive.root, archive.overrides | {"search.shards": shards})


def shards_of(archive):
    client = opensearch_client.OpenSearchClient(archive.settings.search.url, 30, 30)
    found = client.request("GET", f"/{client.index},{client.index}.*/_settings").values()
    return [int(each["settings"]["index"]["number_of_shards"]) for each in found]


def test_more_shards_need_no_document_sent_again_and_a_stopped_split_is_redone(archive, proxy):
    update(archive)
    before = archive.unrestricted.search.search("ponte rio", limit=30)
    with with_shards(archive, 6) as uneven, pytest.raises(ArchiverError, match="to 4, 8"):
        update(uneven)
    proxy.fault = lambda request: Reply(500) if "_aliases" in request.path else None
    with with_shards(archive, 4) as larger:
        with pytest.raises(Unavailable):
            update(larger)
        assert sorted(found(larger.unrestricted.search, "ponte")) == NAMES
        proxy.fault = lambda request: Reply(500) if "_bulk" in request.path else None
        assert update(larger).written == 0
        assert shards_of(larger) == [4]
        after = larger.unrestricted.search.search("ponte rio", limit=30)
        assert [hit.url for hit in after.hits] == [hit.url for hit in before.hits]
    proxy.fault = lambda request: None
    with with_shards(archive, 8) as largest:
        assert (update(largest).written, shards_of(largest)) == (0, [8])
    assert (update(archive).written, shards_of(archive)) == (0, [8])
    clear(archive)
    assert (update(archive).written, shards_of(archive)) == (len(PAGES), [2])
