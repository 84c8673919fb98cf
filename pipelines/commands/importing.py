"""`archiver import`."""

from collections import Counter
from itertools import groupby
from typing import Annotated, Any

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json, say, suggestion
from pipelines import ingest
from pipelines.commands.index import ProgressLines, index_and_report
from pipelines.executor import Executor
from pipelines.ingest import ImportPlan, ImportResult, ImportStatus
from pipelines.ingest.file_import import may_be_archive
from pipelines.preservation.replicas import catch_up


def import_files(
    context: typer.Context,
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders and s3:// prefixes.")
    ],
    crawl: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The crawl that they join; else one named for today."),
    ] = None,
    crawl_from: Annotated[
        str | None,
        typer.Option(
            metavar="folder|warcinfo|REGEX",
            help="Name each file's crawl by its folder, by the isPartOf of its warcinfo record, or "
            "by what a pattern (or its groups) finds in its name or path.",
        ),
    ] = None,
    series: Annotated[
        str | None, typer.Option(metavar="NAME", help="The series of new crawls; else domain.")
    ] = None,
    in_place: Annotated[
        bool,
        typer.Option("--in-place", help="Leave the files where they are, and only read them."),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show each file's crawl, and change nothing.")
    ] = False,
    no_index: Annotated[bool, typer.Option("--no-index", help="Do not index afterwards.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import ARC, WARC and WACZ files, unchanged, and index them.

    A file that is here already adds nothing, so an import that was stopped can be run again. Each
    problem is reported with its file and offset, and all that can be read is kept. The exit status
    is 1 if any file was damaged or could not be read.
    """
    archive = open_archive(context)
    planned = ingest.plan(
        archive.storage, paths, crawl=crawl, crawl_from=crawl_from, series=series, in_place=in_place
    )
    executor = Executor(archive.storage, archive.settings.compute)
    if dry_run:
        succeeded = _print_plan(archive, planned, as_json)
    else:
        succeeded, has_files = _import(archive, executor, planned, as_json)
        if has_files:
            catch_up(executor)
            if not no_index:
                index_and_report(archive)
    if not succeeded:
        raise typer.Exit(1)


def _print_plan(archive: Archive, planned: ImportPlan, as_json: bool) -> bool:
    for path in planned.unlisted:
        say(plain(f"{path.display_path}: {path.cause}."))
    tasks = [task for task in planned.tasks if may_be_archive(archive.storage, task.source)]
    unnamed = {task.source for task in tasks} & set(planned.unnamed)
    for name, group in groupby(sorted(tasks, key=lambda t: t.crawl.name), lambda t: t.crawl.name):
        crawl_tasks = list(group)
        series, size = (
            crawl_tasks[0].crawl.series,
            byte_size(sum(task.source.size for task in crawl_tasks)),
        )
        if not as_json:
            print(f"{name} (series {series}): {counted(len(crawl_tasks), 'file')}, {size}")
        for source in (task.source for task in crawl_tasks):
            if as_json:
                print_json(
                    {
                        "file": source.display_path,
                        "size": source.size,
                        "crawl": name,
                        "series": series,
                    }
                )
            else:
                print(plain(f"  {source.display_path}"))
    if unnamed:
        say(f"--crawl-from gave no name for {counted(len(unnamed), 'file')}. --crawl names theirs.")
    say("Nothing was changed." if tasks else "There is no ARC, WARC or WACZ file to import.")
    return bool(tasks) and not planned.unlisted


def _import(
    archive: Archive, executor: Executor, planned: ImportPlan, as_json: bool
) -> tuple[bool, bool]:
    """Returns whether there were no errors, and whether the archive now holds any of the files."""
    results: Counter[ImportStatus] = Counter()
    captures: Counter[str | None] = Counter()
    with_errors, progress = 0, ProgressLines()
    try:
        for outcome in ingest.run(executor, planned):
            results[outcome.result] += 1
            with_errors += outcome.has_errors
            if outcome.files:
                captures[outcome.crawl] += outcome.captures
            _report(outcome, as_json)
            progress("Importing files", results.total(), len(planned.tasks) + len(planned.unlisted))
    except KeyboardInterrupt:
        say("Stopped. What was imported is kept. To go on, run the same command again.")
        raise
    _summarise(archive, results, captures, with_errors)
    has_files = any(
        results[r] for r in (ImportStatus.IMPORTED, ImportStatus.KNOWN, ImportStatus.RESTORED)
    )
    return (has_files or bool(results[ImportStatus.ERASED])) and not with_errors, has_files


def _report(outcome: ImportResult, as_json: bool) -> None:
    for name, problem in outcome.problems:
        where = name if problem.offset is None else f"{name}, offset {problem.offset}"
        say(plain(f"{'' if problem.is_damage else 'Warning: '}{where}: {problem.text}."))
    if as_json:
        print_json(_as_json(outcome))


def _as_json(outcome: ImportResult) -> dict[str, Any]:
    problems = [
        {"file": name, "offset": p.offset, "problem": p.text, "damage": p.is_damage}
        for name, p in outcome.problems
    ]
    return {
        "file": outcome.source,
        "result": outcome.result,
        "crawl": outcome.crawl if outcome.files else None,
        "captures": outcome.captures,
        "stored_as": outcome.files,
        "problems": problems,
    }


def _summarise(
    archive: Archive,
    results: Counter[ImportStatus],
    captures: Counter[str | None],
    with_errors: int,
) -> None:
    if results[ImportStatus.IMPORTED]:
        crawls = (
            f"the crawl {next(iter(captures))}" if len(captures) == 1 else f"{len(captures)} crawls"
        )
        files = counted(results[ImportStatus.IMPORTED], "file")
        say(f"Imported {files} with {counted(captures.total(), 'capture')} into {crawls}.")
    for count, text in (
        (results[ImportStatus.KNOWN], "Already in the archive, and not added again"),
        (results[ImportStatus.RESTORED], "Restored, in place of a missing or damaged copy"),
        (results[ImportStatus.ERASED], "Not imported, since all that is new in it was erased"),
        (results[ImportStatus.SKIPPED], "Skipped as not ARC, WARC or WACZ"),
        (with_errors - results[ImportStatus.FAILED], "Damaged, with every readable record kept"),
        (results[ImportStatus.FAILED], "Could not be imported"),
    ):
        if count:
            say(f"{text}: {counted(count, 'file')}.")
    if results.total() == results[ImportStatus.SKIPPED]:
        say("There is no ARC, WARC or WACZ file to import.")
    elif waiting := ingest.waiting_revisits(archive.storage):
        verify = suggestion(archive, "verify")
        say(f"Waiting for an original: {counted(waiting, 'revisit')}. To list them: {verify}")
