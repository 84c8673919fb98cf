"""The public's nominations. They share one file in the store, so visitors cannot fill it."""

import re
import secrets
from dataclasses import replace

from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.model import dates
from archiver.model.collection import one_line, paragraphs, seed_key
from archiver.model.nomination import (
    MAX_REASON,
    MAX_URL,
    Nomination,
    NominationList,
    NominationState,
)
from archiver.storage.json_folder import JsonFolder
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.urls import has_public_suffix, normalize, site, typed_url

MAX_WAITING = 500
MAX_DECIDED = 500

_FOLDER = JsonFolder(layout.NOMINATIONS, NominationList)
_FILE = "inbox"
_SCHEME = re.compile("https?:", re.I)
_HOST = re.compile(r"(?=.{1,253}$)(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]+")


class TooManyNominations(ArchiverError):
    """No more are taken until a curator has decided on some."""


def load(storage: Storage) -> NominationList:
    return _FOLDER.get(storage, _FILE) or NominationList()


def public_url(typed: str) -> str:
    """The normalized URL, if it is on a public host name.

    A seed that names a private address turns off the crawler's guard for that address, so a
    visitor may not propose one.
    """
    typed = typed.strip()
    is_word = len(typed) <= MAX_URL and len(typed.split()) == 1
    url = normalize(typed_url(typed)) if is_word else None
    has_user = "@" in typed.split("://", 1)[-1].partition("/")[0]
    host = site(url) if url and len(url) <= MAX_URL and not has_user else ""
    if not (url and _HOST.fullmatch(host) and has_public_suffix(host)):
        raise UsageError(f"{typed[:100]!r} is not the address of a public site.")
    # Without a scheme, the crawler tries each.
    return url if _SCHEME.match(typed) else url.removeprefix("http://")


def add(storage: Storage, typed: str, reason: str = "", collection: str = "") -> None:
    """A second nomination of an address that waits is counted with the first."""
    new = Nomination(
        id=secrets.token_hex(4),
        url=public_url(typed),
        received=dates.now(),
        reason=paragraphs(reason)[:MAX_REASON],
        collection=collection,
    )
    key = _key(new)

    def with_it(known: NominationList | None) -> NominationList:
        known = known or NominationList()
        if len(known.waiting) >= MAX_WAITING:
            raise TooManyNominations(f"{MAX_WAITING} nominations wait for a decision.")
        merged = tuple(_merged(old, new) if _key(old) == key else old for old in known.waiting)
        return replace(known, waiting=(*merged, new) if merged == known.waiting else merged)

    # Tried first without the catalog's write lock, which crawls need.
    with_it(load(storage))
    _FOLDER.update(storage, _FILE, with_it)


def waiting(known: NominationList, nomination_id: str) -> Nomination:
    if found := next((each for each in known.waiting if each.id == nomination_id), None):
        return found
    raise NotArchived(
        f"No nomination with the id {nomination_id!r} is waiting. It may have been decided "
        "already. To list them: archiver nominations"
    )


def decide(
    storage: Storage,
    ids: list[str],
    state: NominationState,
    author: str,
    *,
    remark: str = "",
    collection: str | None = None,
) -> None:
    def decided(each: Nomination) -> Nomination:
        return replace(
            each,
            state=state,
            decided=dates.now(),
            decided_by=author,
            remark=one_line(remark)[:MAX_REASON],
            collection=collection or each.collection,
        )

    def change(known: NominationList | None) -> NominationList:
        known = known or NominationList()
        chosen = [waiting(known, each) for each in dict.fromkeys(ids)]
        left = tuple(each for each in known.waiting if each not in chosen)
        return NominationList(left, (*known.decided, *map(decided, chosen))[-MAX_DECIDED:])

    _FOLDER.update(storage, _FILE, change)


def _key(nomination: Nomination) -> tuple[str, str]:
    return seed_key(typed_url(nomination.url)), nomination.collection


def _merged(old: Nomination, new: Nomination) -> Nomination:
    reasons = old.reason if new.reason in old.reason else f"{old.reason}\n{new.reason}".strip()
    return replace(old, times=old.times + 1, reason=reasons[:MAX_REASON])
