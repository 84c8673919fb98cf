"""Finds whether a crawl already has a capture that a browser's visit has fetched again."""

from typing import NamedTuple

from archiver.catalog.session import CatalogSession
from archiver.model.crawl import Crawl
from archiver.urls import surt_key

_QUERY = """
    SELECT c.request_key, c.status FROM captures c CROSS JOIN files f
    WHERE c.urlkey = ? AND c.timestamp >= ? AND c.url = ? AND c.sha256 || '' = ?
      AND f.id = c.file_id AND f.crawl_id = (SELECT id FROM crawls WHERE uid = ?)
"""


class CaptureIdentity(NamedTuple):
    """A request and its response. A crawl needs only one capture of each."""

    url: str
    request_key: str | None
    status: int | None
    sha256: str | None


def is_in_crawl(session: CatalogSession, crawl: Crawl, identity: CaptureIdentity) -> bool:
    # The `||` keeps the planner off the index of contents, where millions of URLs may share one.
    url, request_key, status, sha256 = identity
    rows = session.rows(_QUERY, surt_key(url), crawl.started, url, sha256, crawl.uid)
    return (request_key, status) in map(tuple, rows)
