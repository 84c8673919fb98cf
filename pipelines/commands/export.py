"""`archiver export`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, CrawlFilter, MatchOption, Since, Until, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json_with_list, say, suggestion
from archiver.errors import UsageError
from archiver.model.rules import Visitor
from archiver.storage import collections
from archiver.storage.audit import audit
from archiver.view import View
from pipelines import indexing
from pipelines.export import ExportFilter, ExportFormat, job, read_urls


def export(
    context: typer.Context,
    output: Annotated[
        Path,
        typer.Option(
            "-o",
            "--output",
            metavar="FILE",
            help="Its suffix chooses the format: .warc.gz, .warc, .wacz, .cdxj (an index) or "
            ".jsonl (texts).",
        ),
    ],
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Without any, every URL.")
    ] = None,
    match: MatchOption = None,
    url_list: Annotated[
        Path | None, typer.Option("--urls", metavar="FILE", help="A list or CSV file of URLs.")
    ] = None,
    crawl: CrawlFilter = None,
    collection: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this collection's crawls.")
    ] = None,
    since: Since = None,
    until: Until = None,
    query: Annotated[
        str | None, typer.Option(metavar="Q", help="Only the pages that this search finds.")
    ] = None,
    file_format: Annotated[
        ExportFormat | None,
        typer.Option("--format", help="The format, whatever the file's suffix."),
    ] = None,
    restricted: Annotated[
        bool,
        typer.Option("--restricted", help="Include the reading room's, trials and logins too."),
    ] = False,
    blocked: Annotated[
        bool, typer.Option("--blocked", help="Include everything: takedowns and embargoes too.")
    ] = False,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="With either of those: why, for the audit log.")
    ] = "",
    as_json: AsJson = False,
) -> None:
    """Write a self-contained extract, leaving out what access rules hide.

    A revisit whose original is outside the extract is written as a full response.
    """
    archive = open_archive(context)
    all_urls = [*(urls or ()), *(_read_url_list(url_list) if url_list else ())]
    if match and not all_urls:
        raise UsageError("--match says how much a URL stands for. Give the URL too.")
    export_filter = ExportFilter(
        urls=tuple(all_urls), match=match, crawl=crawl, since=since, until=until, query=query
    )
    if collection is not None:
        chosen = collections.named(archive.storage, collection)
        names = tuple(each.name for each in chosen.crawls(archive.storage.crawls()))
        export_filter = replace(export_filter, crawls=names, collection=chosen)
    if query is not None and (waiting := indexing.pending(archive.storage.catalog)):
        index = suggestion(archive, "index")
        files = counted(waiting, "file")
        say(f"The search leaves out {files} not yet indexed. To index them: {index}")
    view_for: Callable[[Visitor], View] = archive.view
    if restricted or blocked:
        staff_view = _staff_view(archive, output, reason, with_blocked=blocked)
        view_for = lambda _visitor: staff_view  # noqa: E731
    counts = job.export(
        archive.storage, view_for, archive.settings.index, export_filter, output, file_format
    )
    for line in counts.unreadable:
        say(plain(line))
    size = byte_size(output.stat().st_size)
    say(f"Wrote {counted(counts.captures, 'capture')} to {output} ({size}).")
    if counts.restored:
        revisits = counted(counts.restored, "revisit")
        say(f"Written in full, since the original is outside: {revisits}.")
    if counts.waiting:
        say(f"Left out, since the original is not archived: {counted(counts.waiting, 'revisit')}.")
    if as_json:
        summary = {name: getattr(counts, name) for name in ("captures", "restored", "waiting")}
        print_json_with_list(summary, "unreadable", counts.unreadable)
    if counts.unreadable:
        raise typer.Exit(1)


def _staff_view(archive: Archive, output: Path, reason: str, *, with_blocked: bool) -> View:
    """The command's own entry in the audit log has its arguments, and so what was exported."""
    if not reason.strip():
        raise UsageError("An extract of restricted captures is logged. Say why with --reason.")
    action = "export blocked" if with_blocked else "export restricted"
    audit(archive.storage, action, f"{output}: {reason.strip()}")
    return archive.unrestricted if with_blocked else archive.views.without_blocked()


def _read_url_list(path: Path) -> list[str]:
    urls, skipped = read_urls(path)
    if skipped:
        numbers = ", ".join(map(str, skipped[:20])) + (", ..." if len(skipped) > 20 else "")
        say(f"{path}: no URL on {counted(len(skipped), 'line')} ({numbers}).")
    return urls
