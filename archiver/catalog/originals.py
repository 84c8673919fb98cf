"""Finding the original that a new fetch repeats. It is asked once for every fetch."""

from archiver.capture import Place
from archiver.catalog.captures import Original
from archiver.catalog.files import FileState
from archiver.catalog.fixity import Condition
from archiver.catalog.session import Session

_QUERY = f"""
    SELECT c.url, c.timestamp, c.digest, c.declared_digest, f.key, c."offset", c.length
    FROM captures c CROSS JOIN files f
    WHERE c.sha256 = ? AND c.framing = ? AND f.id = c.file_id
      AND (f.state = '{FileState.STORED}' OR f.writer = ?)
      AND (
        SELECT count(*) = 0 OR count(*) > count(*) FILTER (
          WHERE k.condition IN ('{Condition.MISSING}', '{Condition.DAMAGED}')
        ) FROM checks k WHERE k.file_id = f.id
      )
"""


class Originals:
    """The records in stored files and in one writer's own spool.

    A file is left out if `verify` last found every copy of it missing or damaged.
    """

    def __init__(self, session: Session, writer: str) -> None:
        self._session, self._writer = session, writer
        self._left_out: set[int] = set()
        self._query = f"{_QUERY} LIMIT 1"

    def find(self, sha256: str, framing: str) -> Original | None:
        rows = self._session.rows(self._query, sha256, framing, self._writer)
        for url, timestamp, digest, declared, *place in rows:
            return Original(url, timestamp, digest, Place(*place), declared)
        return None

    def leave_out(self, file_id: int) -> None:
        self._left_out.add(file_id)
        self._query = f"{_QUERY} AND f.id NOT IN ({','.join(map(str, self._left_out))}) LIMIT 1"
