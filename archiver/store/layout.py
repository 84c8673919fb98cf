"""The keys in a store, and the version of this layout."""

import json

from archiver.errors import ArchiverError, Damaged, Missing
from archiver.store.base import Store

#: The highest that we read. A store has format 1 until something in it needs more.
FORMAT = 2

FORMAT_KEY = "format.json"
WARCS = "warcs/"
#: A key under this folder has only its manifest in the store; the manifest says where the file is.
IN_PLACE = "warcs/in-place/"
IMPORTED = "warcs/imported/"
#: Imported files that cannot be read at an offset. What was unpacked from them is under `WARCS`.
ORIGINALS = "originals/"
IN_PLACE_ORIGINALS = IN_PLACE + ORIGINALS
#: Damaged copies that a repair has replaced. Nothing reads them.
QUARANTINE = "quarantine/"
CRAWLS = "crawls/"
RULES = "rules/"
ERASURES = "erasures/"
REPORTS = "reports/"
QA = "qa/"
COLLECTIONS = "collections/"
NOMINATIONS = "nominations/"
USERS = "users/"
AUDIT = "audit/"
SITES = "sites/"
WATCHES = "watches/"
CATEGORIES_KEY = "categories.json"
#: The small files that cannot be rebuilt, or the folders that hold them.
METADATA_FOLDERS = (
    FORMAT_KEY,
    CRAWLS,
    RULES,
    ERASURES,
    SITES,
    CATEGORIES_KEY,
    REPORTS,
    QA,
    COLLECTIONS,
    NOMINATIONS,
    USERS,
    AUDIT,
    WATCHES,
)
#: Derived, and so not replicated.
TABLES = "tables/"

MANIFEST_SUFFIX = ".manifest.jsonl.gz"
#: Marks a file as lost. If its writer resumes and uploads it later, the file is ignored.
LOST_SUFFIX = ".lost"
#: Marks a file as rewritten or removed. A copy that turns up later is ignored, and deleted.
REPLACED_SUFFIX = ".replaced"


def crawl_key(uid: str) -> str:
    return f"{CRAWLS}{uid}.json"


def rule_key(rule_id: str) -> str:
    return f"{RULES}{rule_id}.json"


def audit_key(entry_id: str) -> str:
    """An entry's id begins with its date, and each month has a folder."""
    return f"{AUDIT}{entry_id[:6]}/{entry_id}.json"


def erasure_key(erasure_id: str) -> str:
    return f"{ERASURES}{erasure_id}.json"


def format_mark(version: int) -> bytes:
    return json.dumps({"format": version}).encode() + b"\n"


def is_original(key: str) -> bool:
    """Whether a file is an imported original, which is read only through its unpacked copy."""
    return key.startswith((ORIGINALS, IN_PLACE_ORIGINALS))


def check_format(store: Store) -> bool:
    """Whether the store has been marked as an archive's. One in a newer format is refused."""
    return _format_of(store) is not None


def _format_of(store: Store) -> int | None:
    try:
        version = int(json.loads(store.get(FORMAT_KEY))["format"])
    except Missing:
        return None
    except (ValueError, KeyError, TypeError):
        raise Damaged(
            f"{FORMAT_KEY} in {store.url} cannot be read. Copy it from a replica or a backup."
        ) from None
    if version > FORMAT:
        raise ArchiverError(
            f"The store at {store.url} has format {version}, newer than the format {FORMAT} that "
            "this archiver reads. Nothing was changed. Upgrade archiver."
        )
    return version


def mark(store: Store, like: Store | None = None) -> None:
    """Write the format marker, unless the store has one. A replica gets that of its primary."""
    store.create()
    if not check_format(store):
        store.put(FORMAT_KEY, format_mark((like and _format_of(like)) or 1))


def raise_format(store: Store) -> None:
    """Call it before storing what a reader of format 1 would misread."""
    if _format_of(store) != FORMAT:
        store.put(FORMAT_KEY, format_mark(FORMAT))
