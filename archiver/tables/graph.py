"""The link graph of pages or sites, with PageRank and HITS."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from archiver.tables.query import Connection, hashed

Scores = NDArray[np.float64]

#: The rows of `links` that a reader could follow.
IS_LINK = "NOT embed AND kind <> 'sitemap'"

DAMPING = 0.85
_TOLERANCE, _MAX_ITERATIONS = 1e-10, 200


@dataclass(frozen=True, slots=True)
class LinkGraph:
    """A directed graph, as node names and a sparse adjacency matrix."""

    #: In ascending order.
    names: list[str]
    #: A square matrix, true at [i, j] if node i links to node j.
    links: sparse.csr_array


def read_graph(connection: Connection, nodes: str, edges: str) -> LinkGraph:
    """Build a graph from a query of node names and a query of (source, target) names.

    An edge counts once. Self-links, and edges to or from an unknown node, are left out.
    """
    connection.execute(
        "CREATE OR REPLACE TEMP TABLE _nodes AS "
        f"SELECT name, {hashed('name')} AS key, "
        "(row_number() OVER (ORDER BY name) - 1)::INT AS number "
        f"FROM (SELECT DISTINCT name FROM ({nodes}) AS given(name) WHERE name IS NOT NULL)"
    )
    edge_rows = connection.execute(
        "SELECT DISTINCT a.number AS source, b.number AS target "
        f"FROM ({edges}) AS edge(source, target) "
        f"JOIN _nodes a ON a.key = {hashed('edge.source')} "
        f"JOIN _nodes b ON b.key = {hashed('edge.target')} WHERE a.number <> b.number"
    ).fetchnumpy()
    node_rows = connection.execute("SELECT name FROM _nodes ORDER BY number").fetchnumpy()
    names: list[str] = node_rows["name"].tolist()
    connection.execute("DROP TABLE _nodes")
    ones = np.ones(len(edge_rows["source"]), dtype=bool)
    shape = (len(names), len(names))
    return LinkGraph(
        names, sparse.csr_array((ones, (edge_rows["source"], edge_rows["target"])), shape=shape)
    )


def page_graph(connection: Connection, by: Literal["url", "surtkey"] = "url") -> LinkGraph:
    """The URLs captured with status 200, or their keys, and the links that may be followed."""
    node = "url" if by == "url" else "url_surtkey"
    return read_graph(
        connection,
        f"SELECT {node} FROM captures WHERE fetch_status = 200",
        f"SELECT source_{by}, target_{by} FROM links WHERE {IS_LINK} AND nofollow IS NOT TRUE",
    )


def pagerank(graph: LinkGraph, damping: float = DAMPING) -> Scores:
    """Each node's PageRank. A node with no outlinks is treated as linking to every node."""
    count = len(graph.names)
    if not count:
        return np.zeros(0)
    degrees = np.diff(graph.links.indptr)
    shares = np.divide(damping, degrees, out=np.zeros(count), where=degrees > 0)
    inward = graph.links.T.astype(np.float64)
    rank: Scores = np.full(count, 1 / count)
    for _ in range(_MAX_ITERATIONS):
        before, rank = rank, inward @ (rank * shares)
        rank += (1 - rank.sum()) / count
        if np.abs(rank - before).sum() < _TOLERANCE:
            break
    return rank


def hits(graph: LinkGraph) -> tuple[Scores, Scores]:
    """Kleinberg's hub scores and authority scores. Each set adds up to 1, if there is any link."""
    count = len(graph.names)
    if not graph.links.nnz:
        return np.zeros(count), np.zeros(count)
    outward = graph.links.astype(np.float64)
    hubs: Scores = np.full(count, 1 / count)
    for _ in range(_MAX_ITERATIONS):
        authorities = outward.T @ hubs
        authorities /= authorities.sum()
        before, hubs = hubs, outward @ authorities
        hubs /= hubs.sum()
        if np.abs(hubs - before).sum() < _TOLERANCE:
            break
    return hubs, authorities
