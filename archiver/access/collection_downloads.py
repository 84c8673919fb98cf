"""The WACZ file of a collection that waits to be downloaded. It can be made again at any time."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from archiver.access.rulebook import Rulebook
from archiver.model.collection import CuratedCollection
from archiver.storage.storage import Storage

#: In the archive's folder.
FOLDER = "exports"


@dataclass(frozen=True, slots=True)
class CollectionDownload:
    """A WACZ file, and what it was made from."""

    path: Path
    size: int
    made: str
    captures: int
    #: The uids of the crawls that it drew on.
    crawls: list[str]
    #: The `rules_digest` when it was begun.
    rules: str


def wacz_path(storage: Storage, collection: CuratedCollection) -> Path:
    return storage.root / FOLDER / f"{collection.name}.wacz"


def rules_digest(rulebook: Rulebook, crawls: Iterable[str]) -> str:
    """Changes when a rule that could concern the crawls of these names is added or lifted."""
    names, rules = {None, *crawls}, (*rulebook.rules(), *rulebook.permissions())
    ids = sorted(rule.id for rule in rules if not rule.lifted and rule.crawl in names)
    return hashlib.sha256(" ".join(ids).encode()).hexdigest()


def find(
    storage: Storage, collection: CuratedCollection, rulebook: Rulebook
) -> CollectionDownload | None:
    """None if there is no file, or if the rules or its crawls have changed since it was made."""
    path = wacz_path(storage, collection)
    try:
        found = CollectionDownload(path, **json.loads(path.with_suffix(".json").read_bytes()))
        if path.stat().st_size != found.size:
            return None
    except (OSError, ValueError, TypeError):
        return None
    names = {crawl.uid: crawl.name for crawl in collection.crawls(storage.crawls())}
    if not names.keys() >= set(found.crawls):
        return None
    return (
        found
        if found.rules == rules_digest(rulebook, map(names.__getitem__, found.crawls))
        else None
    )


def record(made: CollectionDownload) -> None:
    values = {name: getattr(made, name) for name in ("size", "made", "captures", "crawls", "rules")}
    made.path.with_suffix(".json").write_text(json.dumps(values))


def remove(storage: Storage, collection: CuratedCollection) -> None:
    path = wacz_path(storage, collection)
    path.with_suffix(".json").unlink(missing_ok=True)
    path.unlink(missing_ok=True)
