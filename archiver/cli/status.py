"""`archiver status`."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json, print_table, suggestion
from archiver.model.crawl import CrawlKind, CrawlState
from archiver.model.dates import readable
from archiver.ops.status import ArchiveStatus, CrawlStatus, FixityStatus, StoreHealth, health
from archiver.ops.status import status as read_status
from archiver.storage import erasures


def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the crawls, their sizes, what deduplication saved, and what is waiting."""
    archive = open_archive(context)
    found, fixity = read_status(archive.storage), health(archive.storage)
    if as_json:
        print_json(_as_json(found, fixity))
    elif not found.crawls:
        print("The archive is empty. To fill it:")
        print(f"  {suggestion(archive, 'crawl', 'URL')}\n  {suggestion(archive, 'import', 'PATH')}")
    else:
        headings = ("Crawl", "Series", "State", "Started", "Captures", "Revisits", "Size", "Saved")
        print_table(headings, map(_row, found.crawls))
        paragraphs = (
            _sizes(found),
            map(_store_line, fixity.stores),
            _pending_work(archive, found, fixity),
        )
        for lines in filter(None, map(list, paragraphs)):
            print("", *map(plain, lines), sep="\n")


def _as_json(found: ArchiveStatus, fixity: FixityStatus) -> dict[str, Any]:
    crawls = [
        {
            **{k: v for k, v in dataclasses.asdict(item.crawl).items() if k != "settings"},
            **dataclasses.asdict(item.totals),
            "progress": item.progress,
        }
        for item in found.crawls
    ]
    return {
        "crawls": crawls,
        **dataclasses.asdict(found.totals),
        "imported_duplicates": found.imported_duplicates,
        "waiting": found.waiting,
        **dataclasses.asdict(fixity),
    }


def _row(item: CrawlStatus) -> tuple[str, ...]:
    crawl, totals = item.crawl, item.totals
    return (
        *(crawl.name, crawl.series, crawl.state, readable(crawl.started)[:16]),
        *(f"{totals.captures:,}", f"{totals.revisits:,}"),
        *(byte_size(totals.bytes), byte_size(totals.saved_bytes)),
    )


def _sizes(found: ArchiveStatus) -> Iterator[str]:
    totals, extra = found.totals, found.imported_duplicates
    yield (
        f"{counted(totals.captures, 'capture')} with {byte_size(totals.content_bytes)} of content, "
        f"in {counted(totals.files, 'file')} of {byte_size(totals.bytes)}."
    )
    share = totals.saved_bytes / (totals.content_bytes or 1)
    yield (
        f"Deduplication saved {byte_size(totals.saved_bytes)} ({share:.0%} of the content), "
        f"in {counted(totals.revisits - totals.waiting_revisits, 'revisit')}."
    )
    if extra.captures:
        yield (
            f"Another {byte_size(extra.content_bytes)} is duplicated among imported files: "
            f"{counted(extra.captures, 'capture')}, taking up {byte_size(extra.stored_bytes)}."
        )


def _store_line(store: StoreHealth) -> str:
    name = f"{'Replica' if store.is_replica else 'Store'} {store.url}"
    if store.oldest_check is None:
        return f"{name}: never verified."
    counts = {"sound": store.sound, "damaged": store.damaged, "missing": store.missing}
    counts["not yet checked"] = store.unchecked
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return f"{name}: {summary}. The oldest check is from {readable(store.oldest_check)[:16]}."


def _pending_work(archive: Archive, found: ArchiveStatus, fixity: FixityStatus) -> Iterator[str]:
    for item in found.crawls:
        crawl, progress = item.crawl, item.progress
        if progress and progress.workers:
            yield (
                f"{crawl.name} is running: {counted(len(progress.workers), 'worker')}, "
                f"{progress.rate:.1f} fetches a second, {progress.counts.queued:,} queued."
            )
        elif crawl.state is CrawlState.INTERRUPTED and crawl.kind is not CrawlKind.IMPORT:
            resume = suggestion(archive, crawl.kind, "--crawl", crawl.name)
            yield f"{crawl.name} was interrupted. To resume: {resume}"
        elif crawl.state is CrawlState.RUNNING and crawl.kind is CrawlKind.IMPORT:
            yield f"{crawl.name} is being imported. If that was stopped, run it again."
    for erasure in erasures.every(archive.storage):
        if not erasure.finished:
            finish = suggestion(archive, "erasures", "finish", erasure.id)
            yield f"An erasure has not finished. If it was stopped: {finish}"
    waiting, index = found.waiting, suggestion(archive, "index")
    verify = suggestion(archive, "verify")
    for count, noun, text in (
        (waiting.in_spool, "file", "in a crawl's spool, not yet stored."),
        (waiting.arriving, "file", "of an import or rebuild. If it was stopped, run it again."),
        (waiting.to_index, "file", f"to be indexed: {index}"),
        (found.totals.waiting_revisits, "revisit", f"with no original. To list them: {verify}"),
        (len(fixity.bad_copies), "repair", f"of missing or damaged copies: {verify} --repair"),
    ):
        if count:
            yield f"Waiting: {counted(count, noun)} {text}"
