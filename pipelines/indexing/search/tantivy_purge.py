"""Removing deleted entries from the files of a Tantivy index.

They stay until their segment is merged, and the library has no call that asks for a merge. It does
merge eight small segments by itself. So each segment that has deleted entries is put in an index of
its own, described there as small, and given seven companions.
"""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import tantivy

from archiver.search.backends.fields import IndexField
from archiver.search.backends.tantivy_snapshot import schema
from archiver.store import FolderStore
from archiver.store.folder import sync

_META, _MANAGED = "meta.json", ".managed.json"
#: By segment, how many of its deleted entries are only companions.
_PURGED = "purged.json"
_STAGING = "purging"
_COMPANIONS = 7
_COMPANION_STAMP = -1
_SEGMENT_FILE = re.compile(r"([0-9a-f]{32})\..*")

_Segment = dict[str, Any]


def purge(folder: Path) -> bool:
    """The caller holds the indexing lock, and has no writer open. False if a merge failed."""
    if not (folder / _META).exists():
        return True
    purged = _read(folder / _PURGED) if (folder / _PURGED).exists() else {}
    for segment in _read(folder / _META)["segments"]:
        if _deleted(segment) > purged.get(_name(segment), 0):
            if not (merged := _merge(folder, segment)):
                return False
            purged[_name(merged)] = _deleted(merged)
    names = set(map(_name, _read(folder / _META)["segments"]))
    _write(folder / _PURGED, {name: count for name, count in purged.items() if name in names})
    shutil.rmtree(folder / _STAGING, ignore_errors=True)
    for path in folder.iterdir():
        if (found := _SEGMENT_FILE.fullmatch(path.name)) and found[1] not in names:
            path.unlink()
    return True


def _merge(folder: Path, segment: _Segment) -> _Segment | None:
    """Replace a segment with one that has only its live entries. Searches go on meanwhile."""
    staging, meta = folder / _STAGING, _read(folder / _META)
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir()
    for path in folder.glob(f"{_name(segment)}.*"):
        (staging / path.name).symlink_to(path.absolute())
    as_small = segment["deletes"] | {"num_deleted_docs": segment["max_doc"] - 1}
    _write(staging / _META, meta | {"segments": [segment | {"deletes": as_small}]})
    index = tantivy.Index.open(str(staging))
    index.config_reader("manual")
    writer = index.writer(num_threads=1)
    for _ in range(_COMPANIONS):
        companion = {IndexField.STAMP: _COMPANION_STAMP}
        writer.add_document(tantivy.Document.from_dict(companion, schema()))
        writer.commit()
    writer.wait_merging_threads()
    writer = index.writer(num_threads=1)
    writer.delete_documents_by_term(IndexField.STAMP, _COMPANION_STAMP)
    writer.commit()
    writer.wait_merging_threads()

    staged = _read(staging / _META)
    merged, *others = staged["segments"]
    live = segment["max_doc"] - _deleted(segment)
    if others or (merged["max_doc"], _deleted(merged)) != (live + _COMPANIONS, _COMPANIONS):
        return None
    paths = list(staging.glob(f"{_name(merged)}.*"))
    # Tantivy deletes only the files that this list names.
    _write(folder / _MANAGED, [*_read(folder / _MANAGED), *(path.name for path in paths)])
    for path in paths:
        path.rename(folder / path.name)
    sync(folder)
    segments = [merged if each == segment else each for each in meta["segments"]]
    _write(folder / _META, meta | {"segments": segments, "opstamp": staged["opstamp"]})
    return dict(merged)


def _name(segment: _Segment) -> str:
    return str(segment["segment_id"]).replace("-", "")


def _deleted(segment: _Segment) -> int:
    return int(segment["deletes"]["num_deleted_docs"]) if segment.get("deletes") else 0


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _write(path: Path, value: object) -> None:
    FolderStore(path.parent).put(path.name, json.dumps(value).encode())
