"""The links between a crawl's sites, and the graph that they make."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TextIO
from xml.sax.saxutils import quoteattr

import pyarrow as pa

from archiver.model.crawl import Crawl
from archiver.tables import Connection, Table, Tables, graph
from archiver.tables.query import batches, hashed
from reports.common.contents import ContentFilter, address, materialize_contents, rows_of
from reports.common.queries import create_view, materialize

#: The `capture` of the content that holds a link.
SOURCE = hashed("source_url", "timestamp")

_HOME_PAGE = r"[^/]*//[^/]*/((index|default)\.[a-z]{3,5})?"
_NOT_XML = re.compile(r"[\x00-\x1f\ufffe\uffff]")


@dataclass(frozen=True, slots=True)
class GraphTable:
    """The columns and the SQL source of a graph's nodes or edges."""

    columns: tuple[str, ...]
    source: str

    def rows(self, db: Connection) -> Iterator[tuple[Any, ...]]:
        return batches(db.execute(f"SELECT {', '.join(self.columns)} FROM {self.source}"))


NODES = GraphTable(
    ("site", "contents", "inlinks", "outlinks", "pagerank", "hub", "authority"),
    "ranks ORDER BY site",
)
EDGES = GraphTable(("source", "target", "links"), "edges ORDER BY source, target")


@contextmanager
def open_graph(tables: Tables, crawl: Crawl, content_filter: ContentFilter) -> Iterator[Connection]:
    """A connection from which `NODES` and `EDGES` can be read."""
    with tables.connect(crawls=[crawl], tables=(Table.CAPTURES, Table.LINKS)) as db:
        materialize_contents(db, "contents", crawl, content_filter)
        materialize_cross_site_links(db, "cross_site_links", crawl, "contents")
        rank_sites(db)
        yield db


def materialize_cross_site_links(db: Connection, name: str, crawl: Crawl, contents: str) -> None:
    """Make `name` a view of each distinct link from one of `contents` to another host."""
    materialize(
        db,
        name,
        f"""
        SELECT capture, source, target, address, to_home, holds_text FROM (
            SELECT DISTINCT {SOURCE} AS capture, {hashed("target_url")},
                source_host AS source, target_host AS target, {address("target_url")} AS address,
                regexp_full_match(target_url, '{_HOME_PAGE}', 'i') AS to_home
            FROM {rows_of("links", crawl)} WHERE {graph.IS_LINK} AND source_host <> target_host
        ) JOIN (SELECT capture, holds_text FROM {contents}) USING (capture)
        """,
    )


def rank_sites(db: Connection) -> None:
    """From the views `contents` and `cross_site_links`, make `edges` and `ranks`."""
    materialize(db, "nodes", "SELECT site, count(*) AS contents FROM contents GROUP BY site")
    materialize(
        db,
        "edges",
        "SELECT source, target, count(*) AS links FROM cross_site_links "
        "SEMI JOIN nodes ON site = target GROUP BY ALL",
    )
    sites = graph.read_graph(db, "SELECT site FROM nodes", "SELECT source, target FROM edges")
    hubs, authorities = graph.hits(sites)
    scores = {
        "site": pa.array(sites.names, pa.string()),
        "inlinks": sites.links.sum(axis=0),
        "outlinks": sites.links.sum(axis=1),
        # Beyond this, rounding errors would decide the order of ties.
        "pagerank": graph.pagerank(sites).round(10),
        "hub": hubs.round(9),
        "authority": authorities.round(9),
    }
    db.register("scores", pa.table(scores))
    create_view(db, "ranks", "FROM nodes JOIN scores USING (site)")


def write_graphml(db: Connection, out: TextIO) -> None:
    out.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    out.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
    for owner, names in (("node", NODES.columns[1:]), ("edge", ("weight",))):
        for name in names:
            kind = "double" if name in ("pagerank", "hub", "authority") else "long"
            out.write(f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n')
    out.write('<graph edgedefault="directed">\n')
    for site, *values in NODES.rows(db):
        pairs = zip(NODES.columns[1:], values, strict=True)
        data = "".join(f'<data key="{name}">{value}</data>' for name, value in pairs)
        out.write(f"<node id={_quoted(site)}>{data}</node>\n")
    for source, target, links in EDGES.rows(db):
        ends = f"source={_quoted(source)} target={_quoted(target)}"
        out.write(f'<edge {ends}><data key="weight">{links}</data></edge>\n')
    out.write("</graph>\n</graphml>\n")


def _quoted(text: str) -> str:
    return quoteattr(_NOT_XML.sub("\ufffd", text))
