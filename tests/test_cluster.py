"""One crawl on S3, PostgreSQL, Dask and OpenSearch, beside the same files on the embedded parts."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from archiver import tables
from tests.support.cli import run
from tests.support.cluster import Cluster
from tests.support.serving import Served
from tests.support.tools import real_site, wait_until
from tests.support.warcs import Page, write_warc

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
            store = archive.storage.stores.primary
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
    for entry in cluster.storage.stores.primary.list(""):
        embedded.storage.stores.primary.create()
        embedded.storage.stores.primary.put(
            entry.key, cluster.storage.stores.primary.get(entry.key)
        )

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


def run_while_the_worker_dies(cluster, tasks, archive, *arguments, status=0):
    cluster.kill_worker_after(tasks)
    setting = f"--set=compute.scheduler={cluster.address}"
    with ThreadPoolExecutor() as pool:
        command = pool.submit(run, archive, setting, *arguments, "--json", status=status)
        wait_until(lambda: cluster.workers[-1].poll() or command.done(), "the worker's death")
        assert cluster.workers[-1].poll(), command.result().err
        cluster.add_worker()
        return command.result()


@pytest.mark.slow
def test_import_verify_and_rebuild_count_everything_once_though_a_worker_dies(archive, tmp_path):
    (folder := tmp_path / "old").mkdir()
    urls = [f"http://{site}.pt/{page}" for site in "abcd" for page in "123"]
    for number in range(4):
        pages = [Page(url, url) for url in urls[number * 3 :][:3]]
        with write_warc(folder / f"{number}.warc.gz", pages).open("ab") as file:
            file.write(b"rubbish that must be reported")
    with Cluster(workers=1) as cluster:
        arguments = ("import", folder, "--no-index")
        imported = run_while_the_worker_dies(cluster, 2, archive, *arguments, status=1)
        reported = [(row["result"], row["captures"], len(row["problems"])) for row in imported.rows]
        assert reported == [("imported", 3, 1)] * 4
        captures = list(archive.captures())
        assert [capture.url for capture in captures] == urls

        # Rebuild reads each manifest in a task, and then each file.
        (rebuilt,) = run_while_the_worker_dies(cluster, 6, archive, "rebuild", "--no-index").rows
        assert (rebuilt["captures"], rebuilt["problems"]) == (12, [])
        assert list(archive.captures()) == captures

        keys = sorted({capture.file for capture in captures})
        for key in keys:
            archive.storage.stores.primary.put(key, b"rot")
        (audit,) = run_while_the_worker_dies(cluster, 2, archive, "verify", status=1).rows
        assert sorted(finding["file"] for finding in audit["findings"]) == keys
