"""Sorting inherited files into crawls: by their folders, their warcinfo records or their names."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from archiver.archive import Archive
from archiver.errors import Missing, Unavailable, UsageError
from archiver.store import split_address
from archiver.warc.header import named_fields, parse_header
from archiver.warc.record import PADDING
from archiver.warc.streams import BLOCK
from pipelines.executor.scratch import local_copy
from pipelines.ingest import containers
from pipelines.ingest.sources import ImportSource, is_named_like_an_archive

#: Crawlers make these folders inside each crawl's own, so they name no crawl.
_USUAL_FOLDERS = ("warc", "warcs", "arc", "arcs", "wacz", "archive", "latest")
_IN_ARC = re.compile(rb"<(?:\w+:)?isPartOf[^>]{0,200}>([^<]{1,1000})<")

#: The name of a file's crawl; None if the file does not tell.
Sorter = Callable[[ImportSource], str | None]


def sorter(archive: Archive, rule: str | None) -> Sorter:
    """From `folder`, `warcinfo` or a regular expression."""
    if rule is None:
        return lambda source: None
    if rule == "folder":
        return _by_folder
    if rule == "warcinfo":
        return lambda source: _by_warcinfo(archive, source)
    try:
        pattern = re.compile(rule)
    except re.error as error:
        raise UsageError(
            f"--crawl-from takes folder, warcinfo or a regular expression, and {rule!r} is none: "
            f"{error}."
        ) from None
    return lambda source: _by_pattern(pattern, source)


def _by_folder(source: ImportSource) -> str | None:
    folders = reversed(source.shown.removeprefix("s3://").split("/")[:-1])
    return next((_tidy(name) for name in folders if name.lower() not in _USUAL_FOLDERS), None)


def _by_pattern(pattern: re.Pattern[str], source: ImportSource) -> str | None:
    if not (found := pattern.search(source.name) or pattern.search(source.shown)):
        return None
    return _tidy(
        found.groupdict().get("crawl") or "-".join(filter(None, found.groups())) or found[0]
    )


def _by_warcinfo(archive: Archive, source: ImportSource) -> str | None:
    # A file that cannot be read is reported when its turn comes.
    with suppress(Missing, Unavailable, *containers.BAD_STREAM):
        start = source.start(archive)
        if containers.kind_of(start) is containers.ContainerKind.ZIP:
            start = _first_in_zip(archive, source)
        content = containers.unwrapped(start).lstrip(PADDING)
        if (header := parse_header(content)) and header.type == "warcinfo":
            info = content[len(header.raw) :][: header.length]
            if found := _IN_ARC.search(info):
                return _tidy(found[1].decode(errors="replace"))
            return _tidy(unquote(named_fields(info).get("ispartof", "")))
    return None


def _first_in_zip(archive: Archive, source: ImportSource) -> bytes:
    store, key = split_address(source.address)
    with (
        local_copy(archive, archive.storage.store_at(store), key) as path,
        zipfile.ZipFile(path) as package,
    ):
        for name in filter(is_named_like_an_archive, package.namelist()):
            with package.open(name) as member:
                return member.read(BLOCK)
    return b""


def _tidy(name: str) -> str | None:
    return "".join(c if c.isprintable() else " " for c in name).strip()[:200] or None
