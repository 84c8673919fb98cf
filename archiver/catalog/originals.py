"""Finds the original of a duplicate fetch. It runs once for every fetch."""

from archiver.catalog.captures import Original
from archiver.catalog.digests import PREFIX_LENGTH
from archiver.catalog.files import FileState
from archiver.catalog.fixity import CopyCondition
from archiver.catalog.session import CatalogSession
from archiver.model.capture import RecordLocation

_IN_USABLE_FILE = f"""
    f.id = c.file_id AND (f.state = '{FileState.STORED}' OR f.writer = ?)
    AND f.state <> '{FileState.REPLACED}' AND NOT f.rewriting
    AND (
        SELECT count(*) = 0 OR count(*) > count(*) FILTER (
            WHERE k.condition IN ('{CopyCondition.MISSING}', '{CopyCondition.DAMAGED}')
        ) FROM checks k WHERE k.file_id = f.id
    )
"""
_ORIGINAL = """
    SELECT c.url, c.timestamp, c.digest, c.declared_digest, f.writer, f.key, c."offset", c.length
    FROM captures c CROSS JOIN files f WHERE c.sha256 = ?
"""
_BY_CONTENT = f"{_ORIGINAL} AND c.framing = ? AND {_IN_USABLE_FILE}"
# On PostgreSQL it takes two queries, so that each is planned for one partition.
_PLACE = f"""
    SELECT c.urlkey, c.file_id, c."offset" FROM capture_digests c CROSS JOIN files f
    WHERE c.prefix = ? AND c.framing = ? AND {_IN_USABLE_FILE}
"""
_BY_PLACE = f"""
    {_ORIGINAL} AND c.urlkey = ? AND c.file_id = ? AND c."offset" = ? AND f.id = c.file_id
"""
_ANY = "LIMIT 1"
# The sum keeps the planner on the index of contents, and off the primary key.
_NEWEST = 'ORDER BY c.file_id + 0 DESC, c."offset" DESC LIMIT 1'


class OriginalLookup:
    """Looks for originals in stored files and in one writer's own spool.

    A file is left out if it is being rewritten, or `verify` found every copy missing or damaged.
    """

    def __init__(self, session: CatalogSession, writer: str) -> None:
        self._session, self._writer = session, writer

    def find(
        self, sha256: str, framing: str, *, newest: bool = False
    ) -> tuple[Original, bool] | None:
        """A record with this content, and whether its file is the writer's own."""
        session, pick = self._session, _NEWEST if newest else _ANY
        if session.catalog.is_sqlite:
            rows = session.rows(_BY_CONTENT + pick, sha256, framing, self._writer)
        else:
            places = session.rows(_PLACE + pick, sha256[:PREFIX_LENGTH], framing, self._writer)
            rows = session.rows(_BY_PLACE, sha256, *places[0]) if places else []
        for url, timestamp, digest, declared, writer, *place in rows:
            original = Original(url, timestamp, digest, RecordLocation(*place), declared)
            return original, writer == self._writer
        return None
