"""Finding the original that a new fetch repeats. It is asked once for every fetch."""

from archiver.capture import Place
from archiver.catalog.captures import Original
from archiver.catalog.files import FileState
from archiver.catalog.session import Session

_QUERY = f"""
    SELECT c.url, c.timestamp, c.digest, c.declared_digest, f.key, c."offset", c.length
    FROM captures c CROSS JOIN files f
    WHERE c.sha256 = ? AND c.framing = ? AND f.id = c.file_id
      AND (f.state = '{FileState.STORED}' OR f.writer = ?)
    LIMIT 1
"""


def find(session: Session, sha256: str, framing: str, writer: str) -> Original | None:
    """A record with this content and framing, in a stored file or in this writer's own spool."""
    for url, timestamp, digest, declared, *place in session.rows(_QUERY, sha256, framing, writer):
        return Original(url, timestamp, digest, Place(*place), declared)
    return None
