"""PageRank, with one partition of the graph in memory at a time.

It solves x = 1 + d A x, where A shares a page's score among its links. That is PageRank up to a
factor, and needs no sum over the whole graph. In a round, each partition iterates on its own links,
with what the others sent it in the round before. Partitions are ranges of URL keys, so most links
stay inside one, and few rounds are needed.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.tables.graph import DAMPING, Scores
from archiver.tables.reading import open_parquet, read_matching
from archiver.tables.writing import write_parquet
from pipelines.indexing.link_analysis.gather import RESULT_GROUP_ROWS
from pipelines.indexing.link_analysis.results import AnalysisLayout

#: The scores are final when none grows by more than this share. Search rounds them far more.
TOLERANCE = 1e-5
_MAX_ITERATIONS = 200
#: With inflow still to come, more would be spent on scores that the next round replaces.
_ITERATIONS_A_ROUND = 25


class RoundResult(NamedTuple):
    """One partition's scores after a round."""

    pages: int
    total: float
    least: float
    most: float
    #: The largest share by which a score grew.
    growth: float


def build_matrix(storage: Storage, partition: int, *, layout: AnalysisLayout) -> None:
    """Collect the links from this partition's pages, in order of their targets."""
    store = storage.stores.primary
    nodes = _read(store, layout.work("nodes", partition), "node")["node"].to_numpy()
    links = _sent_to(store, layout, "inlinks", partition)
    order, sources = np.argsort(nodes), links["source"].to_numpy()
    # A link from a page whose status is not 200 is no edge.
    is_edge = np.isin(sources, nodes)
    numbers = order[np.searchsorted(nodes[order], sources[is_edge])].astype(np.int32)
    targets = links["target_partition"].to_numpy().astype(np.int64) << 32
    targets = (targets | links["target"].to_numpy())[is_edge]
    by_target = np.lexsort((numbers, targets))
    matrix = pa.table({"target": targets[by_target], "source": numbers[by_target]})
    write_parquet(store, layout.work("matrix", partition), matrix)


def iterate(
    storage: Storage, partition: int, *, layout: AnalysisLayout, number: int
) -> RoundResult:
    """Do round `number`, counted from 0. It overwrites nothing that it reads."""
    store, is_alone = storage.stores.primary, len(layout.bounds) == 1
    with open_parquet(store, layout.work("nodes", partition)) as nodes:
        count = nodes.metadata.num_rows
    targets, matrix = _load_matrix(store, layout.work("matrix", partition), count)
    is_own = targets >> 32 == partition
    own_targets, own_links = targets[is_own] & 0xFFFFFFFF, matrix[is_own]
    base, before = np.ones(count), np.ones(count)
    if number:
        before = _read(store, _scores_key(layout, number - 1, partition))["score"].to_numpy()
        inflow = _sent_to(store, layout, f"flows{(number - 1) % 2}", partition)
        base += np.bincount(inflow["target"].to_numpy(), inflow["flow"].to_numpy(), count)
    scores = before
    for _ in range(_MAX_ITERATIONS if is_alone else _ITERATIONS_A_ROUND):
        last, scores = scores, base.copy()
        scores[own_targets] += own_links @ last
        if _growth(last, scores) < TOLERANCE / 100:
            break
    write_parquet(store, _scores_key(layout, number, partition), pa.table({"score": scores}))
    if not is_alone:
        others, flows = targets[~is_own], (matrix @ scores)[~is_own]
        sent = pa.table({"partition": others >> 32, "target": others & 0xFFFFFFFF, "flow": flows})
        write_parquet(store, layout.work(f"flows{number % 2}", partition), sent)
    extremes = float(scores.min(initial=np.inf)), float(scores.max(initial=0))
    return RoundResult(count, float(scores.sum()), *extremes, _growth(before, scores))


def write_ranks(
    storage: Storage, partition: int, *, layout: AnalysisLayout, last_round: int, least: float
) -> None:
    store = storage.stores.primary
    keys = _read(store, layout.work("nodes", partition), "urlkey")["urlkey"]
    scores = _read(store, _scores_key(layout, last_round, partition))["score"].to_numpy()
    ranks = pa.table({"urlkey": keys, "rank": (scores / least).astype(np.float32)})
    write_parquet(store, layout.result("ranks", partition), ranks, RESULT_GROUP_ROWS)


def _load_matrix(store: Store, key: str, count: int) -> tuple[np.ndarray, sparse.csr_array]:
    """The distinct targets, and for each a row of the shares of its sources' scores."""
    links = _read(store, key)
    targets, sources = links["target"].to_numpy(), links["source"].to_numpy()
    starts = np.flatnonzero(np.diff(targets, prepend=-1))
    shares = DAMPING / np.bincount(sources, minlength=count)[sources]
    rows = (shares, sources, np.append(starts, len(targets)))
    return targets[starts], sparse.csr_array(rows, shape=(len(starts), count))


def _growth(before: Scores, after: Scores) -> float:
    return float(np.abs(after / before - 1).max(initial=0))


def _scores_key(layout: AnalysisLayout, number: int, partition: int) -> str:
    return layout.work(f"scores{number % 2}", partition)


def _sent_to(store: Store, layout: AnalysisLayout, name: str, partition: int) -> pa.Table:
    keys = (layout.work(name, sender) for sender in layout.partitions)
    return pa.concat_tables(read_matching(store, key, "partition", [partition]) for key in keys)


def _read(store: Store, key: str, *columns: str) -> pa.Table:
    with open_parquet(store, key) as file:
        return file.read(list(columns) or None, use_threads=False)
