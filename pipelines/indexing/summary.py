"""The outcome of an `index` run."""

from dataclasses import dataclass, field

from pipelines.indexing.unreadable import ExtractionFailure


@dataclass(slots=True)
class IndexSummary:
    """The counts and failures of one `index` run."""

    files: int = 0
    captures: int = 0
    #: Contents parsed.
    documents: int = 0
    links: int = 0
    #: Whether PageRank and anchor text were worked out again.
    links_analysed: bool = False
    search_written: int = 0
    search_removed: int = 0
    failures: list[ExtractionFailure] = field(default_factory=list)
    #: The keys of files that could not be read whole. The next run tries them again.
    damaged: list[str] = field(default_factory=list)
