"""One crawl on S3, PostgreSQL, Dask and OpenSearch, beside the same files on the embedded parts."""

import subprocess

import pytest

from archiver import tables
from tests.support.cli import run
from tests.support.cluster import Cluster
from tests.support.serving import Served
from tests.support.tools import real_site, wait_until

QUERIES = (
    "instalação",
    "disco -rede",
    '"tabela de partições"',
    "kernel lang:es",
    "site:ro.pt grub",
)


def rows(archive, table):
    with tables.connect(archive) as connection:
        return connection.execute(f"SELECT * FROM {table} ORDER BY ALL").fetchall()


def hits(archive, query):
    return {(hit.url, hit.timestamp, hit.title) for hit in archive.search(query, limit=500)}


def index_while_a_worker_dies(archive):
    with Cluster(workers=2) as cluster:
        command = archive.command(f"--set=compute.scheduler={cluster.address}", "index")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as index:
            store = archive.stores.primary
            wait_until(lambda: len(list(store.list("tables/drafts/"))) >= 3, "the first files")
            assert not list(store.list("tables/captures/"))
            cluster.workers[0].kill()
            messages = index.stderr.read()
    assert index.returncode == 0, messages
    return messages


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_answers_as_one_machine(
    make_archive, web, seaweedfs, postgresql, opensearch
):
    editions = {"pt.pt": "pt", "espelho.pt": "pt", "es.pt": "es", "ro.pt": "ro"}
    for host, edition in editions.items():
        web.folder(f"http://{host}", real_site(f"doc/installation-guide-amd64/{edition}"))
    cluster = make_archive(
        {
            "store.url": seaweedfs.new_url(),
            "catalog.url": postgresql.new_url(),
            "search.url": opensearch.new_url(),
            "crawl.warc_bytes": 60_000,
        }
    )
    seeds = [f"http://{host}/index.html" for host in editions]
    run(cluster, "crawl", *seeds, "--scope=site", "--series=domain", "--workers=3", "--no-index")
    embedded = make_archive()
    for entry in cluster.stores.primary.list(""):
        embedded.stores.primary.create()
        embedded.stores.primary.put(entry.key, cluster.stores.primary.get(entry.key))

    messages = index_while_a_worker_dies(cluster)
    run(embedded, "rebuild")

    assert f"Indexed {len(list(cluster.captures()))} captures" in messages
    for table in (tables.Table.CAPTURES, tables.Table.LINKS, tables.Table.FETCHES):
        assert rows(cluster, table) == rows(embedded, table) != []
    assert len(rows(cluster, "documents")) == len(rows(embedded, "documents"))
    for query in QUERIES:
        assert hits(cluster, query) == hits(embedded, query) != set(), query
    for report in ("web", "crawl"):
        ours, theirs = (run(a, "report", report, "--json").rows[0] for a in (cluster, embedded))
        # The queue is working state, which is not in the store.
        assert ours | {"queued": None} == theirs | {"queued": None}
    with Served(cluster) as served:
        (first, *_) = served.get("/textsearch", q="partições site:espelho.pt").json[
            "response_items"
        ]
        page = (
            real_site("doc/installation-guide-amd64/pt") / first["originalURL"].rpartition("/")[2]
        )
        assert served.get(first["linkToOriginalFile"], follow=True).body == page.read_bytes()
