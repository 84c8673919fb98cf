"""Finds the original of a duplicate fetch. It runs once for every fetch."""

from archiver.catalog.captures import Original
from archiver.catalog.files import FileState
from archiver.catalog.fixity import CopyCondition
from archiver.catalog.session import CatalogSession
from archiver.model.capture import RecordLocation

_QUERY = f"""
    SELECT c.url, c.timestamp, c.digest, c.declared_digest, f.writer, f.key, c."offset", c.length
    FROM captures c CROSS JOIN files f
    WHERE c.sha256 = ? AND c.framing = ? AND f.id = c.file_id
      AND (f.state = '{FileState.STORED}' OR f.writer = ?)
      AND (
        SELECT count(*) = 0 OR count(*) > count(*) FILTER (
          WHERE k.condition IN ('{CopyCondition.MISSING}', '{CopyCondition.DAMAGED}')
        ) FROM checks k WHERE k.file_id = f.id
      )
"""
_ANY = f"{_QUERY} LIMIT 1"
# The sum keeps the planner on the index of contents, and off the primary key.
_NEWEST = f'{_QUERY} ORDER BY c.file_id + 0 DESC, c."offset" DESC LIMIT 1'


class OriginalLookup:
    """Looks for originals in stored files and in one writer's own spool.

    A file is left out if `verify` last found every copy of it missing or damaged.
    """

    def __init__(self, session: CatalogSession, writer: str) -> None:
        self._session, self._writer = session, writer

    def find(
        self, sha256: str, framing: str, *, newest: bool = False
    ) -> tuple[Original, bool] | None:
        """A record with this content, and whether its file is the writer's own."""
        rows = self._session.rows(_NEWEST if newest else _ANY, sha256, framing, self._writer)
        for url, timestamp, digest, declared, writer, *place in rows:
            original = Original(url, timestamp, digest, RecordLocation(*place), declared)
            return original, writer == self._writer
        return None
