"""Looking for words in every byte that an archive keeps, with its compression undone."""

import io
import json
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import pyarrow.parquet as pq
import tantivy

from archiver.search.backends.fields import FieldKind, IndexField

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def forms(data, depth=0):
    """The bytes, and what each gzip member, zstd frame, ZIP or Parquet file in them holds."""
    yield data
    if depth == 3:
        return
    unpackers = {b"\x1f\x8b\x08": lambda: zlib.decompressobj(31)}
    unpackers[b"\x28\xb5\x2f\xfd"] = zstd.ZstdDecompressor
    for magic, unpacker in unpackers.items():
        for found in re.finditer(re.escape(magic), data):
            with suppress(zlib.error, zstd.ZstdError):
                yield from forms(unpacker().decompress(data[found.start() :]), depth + 1)
    if data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            for name in package.namelist():
                yield from forms(package.read(name), depth + 1)
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        yield repr(pq.ParquetFile(io.BytesIO(data)).read(use_threads=False).to_pylist()).encode()


def has(data, words):
    return any(word.encode() in form for form in map(bytes.lower, forms(data)) for word in words)


def in_folder(folder, *words):
    """The paths of the files, and of the Tantivy indexes, with any of these lower-case words."""
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    found = [path for path in paths if has(path.read_bytes(), words)]
    found += [p.parent for p in paths if p.name == "meta.json" and _in_tantivy(p.parent, words)]
    return sorted(str(path.relative_to(folder)) for path in found)


def in_store(store, *words):
    return [entry.key for entry in store.list("") if has(store.get(entry.key), words)]


def _in_tantivy(folder, words):
    """Its terms and stored texts, read from a copy in which no entry counts as deleted."""
    with tempfile.TemporaryDirectory() as name:
        copy = shutil.copytree(folder, Path(name, "index"))
        meta = json.loads((copy / "meta.json").read_text())
        meta["segments"] = [segment | {"deletes": None} for segment in meta["segments"]]
        (copy / "meta.json").write_text(json.dumps(meta))
        searcher = tantivy.Index.open(str(copy)).searcher()
        texts = (f for f in IndexField if f.kind in (FieldKind.FREQUENCIES, FieldKind.POSITIONS))
        if any(searcher.terms_with_prefix(field, word) for field in texts for word in words):
            return True
        hits = searcher.search(tantivy.Query.all_query(), 10_000).hits
        return any(has(data, words) for _, at in hits for data in searcher.doc(at)["stored"])
