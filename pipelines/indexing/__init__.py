"""From stored files to the tables, and from the tables to search.

Each file goes through two passes. The first reads it, and parses the contents that are new to the
archive. The second, once every content has its document, writes the file's captures and links.
The change log then tells the stages, such as search, which URLs to look at again.
"""

from pipelines.indexing.job import (
    LinkAnalysisMode,
    clear_search,
    clear_vectors,
    forget,
    index,
    index_and_purge,
    index_saves,
    pending,
    upgrade_search,
)
from pipelines.indexing.summary import IndexSummary
from pipelines.indexing.unreadable import ExtractionFailure, failures

__all__ = [
    "ExtractionFailure",
    "IndexSummary",
    "LinkAnalysisMode",
    "clear_search",
    "clear_vectors",
    "failures",
    "forget",
    "index",
    "index_and_purge",
    "index_saves",
    "pending",
    "upgrade_search",
]
