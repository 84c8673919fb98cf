"""The keys in a store, and the version of this layout."""

import json

from archiver.errors import ArchiverError, Damaged, Missing
from archiver.store.base import Store

FORMAT = 1

FORMAT_KEY = "format.json"
FORMAT_MARK = json.dumps({"format": FORMAT}).encode() + b"\n"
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
REPORTS = "reports/"
QA = "qa/"
COLLECTIONS = "collections/"
NOMINATIONS = "nominations/"
USERS = "users/"
AUDIT = "audit/"
SITES = "sites/"
CATEGORIES_KEY = "categories.json"
#: The small files that cannot be rebuilt, or the folders that hold them.
METADATA_FOLDERS = (
    FORMAT_KEY,
    CRAWLS,
    RULES,
    SITES,
    CATEGORIES_KEY,
    REPORTS,
    QA,
    COLLECTIONS,
    NOMINATIONS,
    USERS,
    AUDIT,
)
#: Derived, and so not replicated.
TABLES = "tables/"

MANIFEST_SUFFIX = ".manifest.jsonl.gz"
#: Marks a file as lost. If its writer resumes and uploads it later, the file is ignored.
LOST_SUFFIX = ".lost"


def crawl_key(uid: str) -> str:
    return f"{CRAWLS}{uid}.json"


def rule_key(rule_id: str) -> str:
    return f"{RULES}{rule_id}.json"


def audit_key(entry_id: str) -> str:
    """An entry's id begins with its date, and each month has a folder."""
    return f"{AUDIT}{entry_id[:6]}/{entry_id}.json"


def is_original(key: str) -> bool:
    """Whether a file is an imported original, which is read only through its unpacked copy."""
    return key.startswith((ORIGINALS, IN_PLACE_ORIGINALS))


def check_format(store: Store) -> bool:
    """Whether the store has been marked as an archive's. One in a newer format is refused."""
    try:
        version = int(json.loads(store.get(FORMAT_KEY))["format"])
    except Missing:
        return False
    except (ValueError, KeyError, TypeError):
        raise Damaged(
            f"{FORMAT_KEY} in {store.url} cannot be read. Copy it from a replica or a backup."
        ) from None
    if version > FORMAT:
        raise ArchiverError(
            f"The store at {store.url} has format {version}, newer than the format {FORMAT} that "
            "this archiver reads. Nothing was changed. Upgrade archiver."
        )
    return True


def mark(store: Store) -> None:
    """Write the format marker, unless the store has one."""
    store.create()
    if not check_format(store):
        store.put(FORMAT_KEY, FORMAT_MARK)
