"""When a link analysis is due: by how much of the graph has changed since the last one."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from archiver.access import rulebook
from archiver.catalog import index_state, rules, searchable
from archiver.model import dates
from archiver.model.rules import AccessRule
from archiver.urls import key_ranges
from pipelines.indexing.link_analysis.results import LinkAnalysis

#: The graph is measured in rows: captures and links. It is analysed again when this share changed.
CHANGED_SHARE = 0.1
#: A smaller graph takes a fraction of a second, so it is analysed after any change.
SMALL_GRAPH = 50_000
#: No change waits for longer.
MAX_AGE = timedelta(days=30)
_CHANGED, _RULES_SEEN = "graph rows changed", "last rule counted"
_EVERYTHING = 1 << 44


def count_change(connection: sa.Connection, rows: int = _EVERYTHING) -> None:
    """Count rows of the graph as changed. With no number, the next `index` analyses it."""
    index_state.save(connection, _CHANGED, changed_rows(connection) + rows)


def changed_rows(connection: sa.Connection) -> int:
    return int(index_state.load(connection, _CHANGED) or 0)


def count_changed_rules(connection: sa.Connection, last: LinkAnalysis | None) -> None:
    """A hidden page gives no anchor text, so a rule changes the rows of all that it covers."""
    seen = index_state.load(connection, _RULES_SEEN) or 0
    latest, _ = rules.last_change(connection)
    if latest == seen:
        return
    if last:
        changed = map(rulebook.decode, rules.since(connection, seen))
        captures = sum(_captures_under(connection, rule, last.captures) for rule in changed)
        count_change(connection, max(captures, 1) * _rows(last) // max(last.captures, 1))
    index_state.save(connection, _RULES_SEEN, latest)


def _captures_under(connection: sa.Connection, rule: AccessRule, all_captures: int) -> int:
    if rule.crawl:
        # It is made before the captures that it hides, and those count when they are stored.
        return 1
    if not rule.url:
        return 1 if rule.sha256 else all_captures
    enough = int(all_captures * CHANGED_SHARE) + 1
    ranges = key_ranges(rule.url, rule.match)
    return sum(searchable.count_within(connection, keys, enough) for keys in ranges)


def is_due(connection: sa.Connection, last: LinkAnalysis | None, has_embargo: bool) -> bool:
    """With an embargo, time alone changes which pages may give anchor text."""
    changed = changed_rows(connection)
    if last is None:
        return True
    if not changed and not has_embargo:
        return False
    is_old = datetime.now(UTC) - dates.to_datetime(last.finished) > MAX_AGE
    return is_old or _rows(last) < SMALL_GRAPH or changed >= CHANGED_SHARE * _rows(last)


def record(connection: sa.Connection, analysis: LinkAnalysis | None, changes_seen: int) -> None:
    """Put an analysis in force. `changes_seen` is what `changed_rows` gave before it began."""
    LinkAnalysis.save(connection, analysis)
    count_change(connection, -changes_seen)


def _rows(analysis: LinkAnalysis) -> int:
    return analysis.captures + analysis.links
