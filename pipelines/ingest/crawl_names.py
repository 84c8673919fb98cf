"""Naming an imported file's crawl: by its folder, its warcinfo record, a pattern or the date."""

import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from urllib.parse import unquote

from archiver.errors import Missing, Unavailable, UsageError
from archiver.model import dates
from archiver.model.crawl import Crawl, CrawlKind, CrawlState
from archiver.storage.storage import Storage
from archiver.store import split_address
from archiver.warc.header import named_fields, parse_header
from archiver.warc.record import PADDING
from archiver.warc.streams import BLOCK
from pipelines.executor.scratch import local_copy
from pipelines.ingest import containers
from pipelines.ingest.sources import ImportSource, has_archive_suffix

#: Crawlers make these folders inside each crawl's own, so they name no crawl.
_GENERIC_FOLDERS = ("warc", "warcs", "arc", "arcs", "wacz", "archive", "latest")
_DEFAULT_NAME = re.compile(r"import-\d{8}-\d{6}")
_ARC_IS_PART_OF = re.compile(rb"<(?:\w+:)?isPartOf[^>]{0,200}>([^<]{1,1000})<")

#: Returns the name of a file's crawl, or None if the file gives none.
CrawlNamer = Callable[[ImportSource], str | None]


def default_name(known: Iterable[Crawl], settings: Mapping[str, object]) -> str:
    """A name from the time. An unfinished import of the same paths keeps its earlier name."""
    if crawl := unfinished_import(known, settings):
        return crawl.name
    now = dates.now()
    return f"import-{now[:8]}-{now[8:]}"


def has_default_name(crawl: Crawl) -> bool:
    return crawl.kind is CrawlKind.IMPORT and bool(_DEFAULT_NAME.fullmatch(crawl.name))


def unfinished_import(known: Iterable[Crawl], settings: Mapping[str, object]) -> Crawl | None:
    """The crawl of an import of the same paths that was interrupted, or is running now."""
    for crawl in filter(has_default_name, known):
        if crawl.state is not CrawlState.COMPLETE and crawl.settings == settings:
            return crawl
    return None


def crawl_namer(storage: Storage, rule: str | None) -> CrawlNamer:
    """`rule` is the value of --crawl-from: `folder`, `warcinfo` or a regular expression."""
    if rule is None:
        return lambda source: None
    if rule == "folder":
        return _by_folder
    if rule == "warcinfo":
        return lambda source: _by_warcinfo(storage, source)
    try:
        pattern = re.compile(rule)
    except re.error as error:
        raise UsageError(
            f"--crawl-from takes folder, warcinfo or a regular expression, and {rule!r} is none: "
            f"{error}."
        ) from None
    return lambda source: _by_pattern(pattern, source)


def _by_folder(source: ImportSource) -> str | None:
    folders = reversed(source.display_path.removeprefix("s3://").split("/")[:-1])
    return next(
        (_clean_name(name) for name in folders if name.lower() not in _GENERIC_FOLDERS), None
    )


def _by_pattern(pattern: re.Pattern[str], source: ImportSource) -> str | None:
    if not (match := pattern.search(source.name) or pattern.search(source.display_path)):
        return None
    return _clean_name(
        match.groupdict().get("crawl") or "-".join(filter(None, match.groups())) or match[0]
    )


def _by_warcinfo(storage: Storage, source: ImportSource) -> str | None:
    # A file that cannot be read is reported when it is imported.
    with suppress(Missing, Unavailable, *containers.DECOMPRESSION_ERRORS):
        start = source.read_start(storage)
        if containers.kind_of(start) is containers.ContainerKind.ZIP:
            start = _first_in_zip(storage, source)
        content = containers.decompress_start(start).lstrip(PADDING)
        if (header := parse_header(content)) and header.type == "warcinfo":
            info = content[len(header.raw) :][: header.length]
            if match := _ARC_IS_PART_OF.search(info):
                return _clean_name(match[1].decode(errors="replace"))
            return _clean_name(unquote(named_fields(info).get("ispartof", "")))
    return None


def _first_in_zip(storage: Storage, source: ImportSource) -> bytes:
    store, key = split_address(source.address)
    with (
        local_copy(storage.root, storage.store_at(store), key) as path,
        zipfile.ZipFile(path) as package,
    ):
        for name in filter(has_archive_suffix, package.namelist()):
            with package.open(name) as member:
                return member.read(BLOCK)
    return b""


def _clean_name(name: str) -> str | None:
    return "".join(c if c.isprintable() else " " for c in name).strip()[:200] or None
