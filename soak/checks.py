"""Checking the archive against the expected pages: none may be lost or duplicated."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from soak.commands import Commands, SoakFailure
from soak.files import archive_files
from soak.pages import COMMON_WORD, ExpectedPages

#: The sites have no robots.txt, and a resumed crawl correctly asks for it again.
_ROBOTS = "/robots.txt"


def check_all(commands: Commands, expected_pages: ExpectedPages) -> None:
    _check_stores(commands.root, expected_pages)
    _check_derived(commands, expected_pages)
    before = _catalog(commands)
    print("After deleting the catalog, the tables and the search index, and `rebuild`:")
    for path in commands.root.glob("catalog.sqlite*"):
        path.unlink()
    for folder in ("store/tables", "search"):
        shutil.rmtree(commands.root / folder)
    commands.run("rebuild")
    _check_derived(commands, expected_pages)
    _assert_same("captures with every field as before", _catalog(commands), before)


def _assert_same(what: str, found: Iterable[Hashable], expected: Iterable[Hashable]) -> None:
    have, wanted = Counter(found), Counter(expected)
    if have != wanted:
        lost, extra = wanted - have, have - wanted
        raise SoakFailure(
            f"Wrong {what}: {lost.total():,} lost, such as {list(lost)[:3]}; "
            f"{extra.total():,} too many, such as {list(extra)[:3]}."
        )
    print(f"  {have.total():>7,} {what}")


def _check_stores(root: Path, expected_pages: ExpectedPages) -> None:
    print("None lost and none doubled, of:")
    records = [(page.url, page.sha256) for pages in expected_pages.values() for page in pages]
    stores = root / "store", root / "replica"
    _assert_same("WARC records in the store, read by warcio", _records(stores[0]), records)
    _assert_same("files in the replica, the same as the store's", *map(_digests, reversed(stores)))
    if left := list((root / "spool").glob("*.warc.gz")):
        raise SoakFailure(f"Files are left in the spool: {left}")


def _records(store: Path) -> Iterator[tuple[str, str | None]]:
    """The URL and body digest of each response and revisit. A revisit has its original's."""
    bodies, seen = {}, []
    for path in archive_files(store):
        if path.is_relative_to(store / "warcs") and path.name.endswith((".warc", ".warc.gz")):
            with path.open("rb") as file:
                for record in ArchiveIterator(file, check_digests="raise"):
                    fields, body = record.rec_headers, record.content_stream().read()
                    digest = fields["WARC-Payload-Digest"]
                    if record.rec_type == "response":
                        bodies[digest] = hashlib.sha256(body).hexdigest()
                    if record.rec_type in ("response", "revisit"):
                        seen.append((fields["WARC-Target-URI"], digest))
    return ((url, bodies.get(digest)) for url, digest in seen if not url.endswith(_ROBOTS))


def _digests(store: Path) -> Iterator[tuple[Path, bytes]]:
    for path in archive_files(store):
        yield path.relative_to(store), hashlib.sha256(path.read_bytes()).digest()


def _check_derived(commands: Commands, expected_pages: ExpectedPages) -> None:
    captured = [(crawl, page) for crawl, pages in expected_pages.items() for page in pages]
    captures = [(crawl, page.url, page.sha256) for crawl, page in captured]
    versions = {(page.url, page.sha256) for _, page in captured if page.mime == "text/html"}

    def rows(fields: str, *arguments: str) -> Iterator[tuple[str, ...]]:
        found = (tuple(row[f] for f in fields.split()) for row in commands.rows(*arguments))
        return (row for row in found if not any(str(v).endswith(_ROBOTS) for v in row))

    def table(name: str, fields: str, condition: str = "true") -> Iterator[tuple[str, ...]]:
        columns = ", ".join(fields.split())
        return rows(fields, "sql", f"SELECT {columns} FROM {name} WHERE {condition}")

    (status,) = commands.rows("status")
    crawls = ((crawl["name"], crawl["state"]) for crawl in status["crawls"])
    _assert_same("complete crawls", crawls, ((name, "complete") for name in expected_pages))
    _assert_same("captures", rows("crawl url sha256", "captures"), captures)
    _assert_same("rows of `captures`", table("captures", "crawl url content_sha256"), captures)
    _assert_same(
        "rows of `documents`",
        table("documents", "content_sha256", "content_mime_type = 'text/html'"),
        ((sha256,) for _, sha256 in versions),
    )
    _assert_same(
        "rows of `links`",
        table("links", "crawl source_url target_url"),
        ((crawl, page.url, link) for crawl, page in captured for link in page.links),
    )
    _assert_same(
        "rows of `fetches`",
        table("fetches", "crawl url"),
        ((crawl, url) for crawl, url, _ in captures if crawl.startswith("crawl")),
    )
    urls = {(url,) for url, _ in versions}
    _assert_same("search hits", rows("url", "search", COMMON_WORD, "--all"), urls)
    _assert_same(
        "searchable versions", rows("url sha256", "search", COMMON_WORD, "--versions"), versions
    )
    (audit,) = commands.rows("verify", "--records")
    if audit["findings"]:
        raise SoakFailure(f"`verify` found: {audit['findings'][:3]}")
    print(f"  {audit['checked']:>7,} files that pass `verify --records`")


def _catalog(commands: Commands) -> list[str]:
    return commands.run("captures", "--json").splitlines()
