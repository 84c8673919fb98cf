import random

import pytest

from archiver import tables
from archiver.tables import graph
from pipelines.indexing.link_analysis import job
from pipelines.indexing.link_analysis.results import LinkAnalysis
from tests.support.searching import page
from tests.support.warcs import add_pages


def test_pagerank_in_partitions_equals_that_of_the_whole_graph_in_memory(archive, monkeypatch):
    monkeypatch.setattr(job, "PARTITION_CAPTURES", 70)
    chance = random.Random(4)

    def link(site):
        other = chance.randrange(8) if chance.random() < 0.3 else site
        nofollow = " rel=nofollow" * (chance.random() < 0.1)
        return f"<a href=http://s{other}.pt/{int(28 * chance.random() ** 3)}{nofollow}>x</a>"

    for sites in (range(4), range(4, 8)):
        pages = [
            page(f"s{site}.pt/{n}", "".join(link(site) for _ in range(chance.randrange(6))))
            for site in sites
            for n in range(25)
        ]
        pages.append(page(f"s{sites[0]}.pt/26", link(0), status=203))
        add_pages(archive, "one", pages, index=sites[0] > 0)

    with tables.connect(archive) as connection:
        whole = graph.page_graph(connection, by="surtkey")
    scores = graph.pagerank(whole)
    with archive.storage.catalog.read() as connection:
        analysis = LinkAnalysis.load(connection)
    ranks = analysis.ranks(archive.storage.stores.primary, [*whole.names, "pt,nowhere)/"])
    assert len(analysis.layout.bounds) == 3
    expected = dict(zip(whole.names, scores / scores.min(), strict=True))
    assert ranks == pytest.approx(expected, rel=1e-3)
    assert analysis.mean_rank == pytest.approx(scores.mean() / scores.min(), rel=1e-3)
