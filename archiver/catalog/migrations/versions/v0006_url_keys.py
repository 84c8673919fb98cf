"""Sites such as www24.pt get their own keys, and URLs lose their passwords."""

from collections.abc import Callable, Mapping
from typing import Any

import sqlalchemy as sa
from alembic import op

from archiver.urls import surt_key, without_userinfo

revision = "0006"
down_revision = "0005"

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

#: Matches every URL that may change: its host has a user, an escape, or a `www` that may name it.
AFFECTED = r"(?i)^([^/]*//)?([^/?#]*[@%]|\.*www([0-9]+\.|\.+[^./]*\.*([:/?#]|$)))"
_BATCH = 5000

Values = Mapping[str, Any]


def upgrade() -> None:
    op.create_table("upgrades", sa.Column("name", KEY, primary_key=True))
    for name in ("tables", "search"):
        op.execute(f"INSERT INTO upgrades SELECT '{name}' WHERE EXISTS (SELECT 1 FROM indexed)")
    # The drafts of half-indexed files hold the old keys.
    op.execute("DELETE FROM indexed WHERE stage <> 'done'")
    _rewrite("captures", ["file_id", "offset"], ["url", "redirect", "original_url"], _of_capture)
    _rewrite("revisit_references", ["file_id", "offset"], ["url"], _of_url)
    _rewrite("fetches", ["id"], ["url", "via"], _of_url)


def _of_url(urls: Values) -> Values:
    return {"urlkey": surt_key(urls["url"])}


def _of_capture(urls: Values) -> Values:
    key, target = surt_key(urls["url"]), urls["redirect"]
    return {"urlkey": key, "self_redirect": target is not None and surt_key(target) == key}


def _rewrite(
    name: str, primary: list[str], columns: list[str], derived: Callable[[Values], Values]
) -> None:
    connection = op.get_bind()
    table = sa.Table(name, sa.MetaData(), autoload_with=connection)
    order = [table.c[each] for each in primary]
    affected = (
        sa.select(*order, *(table.c[each] for each in columns))
        .where(sa.or_(*(table.c[each].regexp_match(AFFECTED) for each in columns)))
        .order_by(*order)
        .limit(_BATCH)
    )
    update = table.update().where(*(each == sa.bindparam(f"at_{each.name}") for each in order))
    query = affected
    while rows := connection.execute(query).mappings().all():
        changes = []
        for row in rows:
            urls = {each: row[each] and without_userinfo(row[each]) for each in columns}
            changes.append({**urls, **derived(urls), **{f"at_{n}": row[n] for n in primary}})
        connection.execute(update, changes)
        query = affected.where(sa.tuple_(*order) > tuple(rows[-1][each] for each in primary))
