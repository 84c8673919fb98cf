"""`archiver erase` and `archiver erasures`."""

import sys
from typing import Annotated

import typer
from pydantic_core import to_jsonable_python

from archiver.archive import Archive
from archiver.cli.context import AsJson, MatchOption, Since, Until, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json, print_table, say, suggestion
from archiver.errors import ArchiverError
from archiver.model.dates import readable
from archiver.model.erasure import Erasure
from archiver.ops import erasure as planning
from archiver.ops.erasure import ErasurePreview, describe, kept_out
from archiver.ops.takedown import resolve_address
from archiver.storage import erasures as records
from pipelines import rewriting
from pipelines.commands.index import ProgressLines

erasures = typer.Typer()

_Author = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who signs it off; by default, your user name.")
]
_Id = Annotated[str, typer.Argument(metavar="ID", help="As `archiver erasures` lists it.")]
_OUT_OF_REACH = (
    "It cannot reach backups and snapshots, earlier versions in a versioned bucket, files "
    "imported in place, or what was exported or downloaded earlier."
)


def erase(
    context: typer.Context,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It stays on record.")],
    url: Annotated[str | None, typer.Argument(help="In any form, or as replay shows it.")] = None,
    match: MatchOption = None,
    crawl: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Only this crawl and its patches. With no URL, all of it."
        ),
    ] = None,
    since: Since = None,
    until: Until = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    author: _Author = None,
    as_json: AsJson = False,
) -> None:
    """Destroy captures for good: in every replica, the catalog, the tables and search.

    It shows what would go, and asks. A record of the erasure stays, and keeps crawls and imports
    from bringing it back. If it is stopped, run it again. To hide and not destroy, use `block`.
    """
    archive = open_archive(context)
    if url:
        url, match = resolve_address(archive.unrestricted, archive.settings.serve, url, match)
    erasure = planning.plan(
        archive.storage,
        url,
        reason=reason,
        author=author,
        match=match,
        crawl=crawl,
        since=since,
        until=until,
    )
    preview = planning.preview(archive.storage, erasure)
    is_asking = dry_run or not yes
    if as_json and is_asking:
        print_json(to_jsonable_python(preview) | {"erased": False})
    for line in _preview_lines(erasure, preview):
        print(plain(line), file=sys.stdout if is_asking and not as_json else sys.stderr, flush=True)
    if dry_run:
        return say("Nothing was erased.")
    if not (yes or _is_confirmed()):
        raise ArchiverError("Nothing was erased. To erase with no question, add --yes.")
    return _run(archive, erasure, as_json)


def _preview_lines(erasure: Erasure, preview: ErasurePreview) -> list[str]:
    lines = [f"To be erased: {describe(erasure)}."]
    if preview.first and preview.last:
        lines.append(
            f"That is {counted(preview.captures, 'capture')} of {counted(preview.urls, 'URL')}, "
            f"from {readable(preview.first)} to {readable(preview.last)}, in "
            f"{counted(preview.files, 'file')} ({byte_size(preview.bytes)}):"
        )
        lines += (f"  {url}" for url in preview.examples)
        lines += ["  and more"] if preview.urls > len(preview.examples) else []
    else:
        lines.append("No capture matches now.")
    if preview.same_content:
        lines.append("Some of the same content is in other captures, which stay:")
        lines += (f"  {url}" for url in preview.same_content)
    if preview.in_place:
        lines.append("These files were imported in place. Their other records will be copied into")
        lines.append("the store, and the files themselves are for you to destroy:")
        lines += (f"  {location}" for location in preview.in_place)
    return [*lines, kept_out(erasure)]


def _is_confirmed() -> bool:
    print("This cannot be undone. Erase? [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not answer.endswith("\n") or not sys.stdin.isatty():
        say("")
    return answer.strip().lower() in ("y", "yes")


def _run(archive: Archive, erasure: Erasure, as_json: bool) -> None:
    try:
        erasure = rewriting.erase(archive.storage, archive.settings, erasure, ProgressLines())
    except BaseException:
        if any(e.id == erasure.id and not e.finished for e in records.every(archive.storage)):
            finish = suggestion(archive, "erasures", "finish", erasure.id)
            say(f"The erasure has not finished. No other capture is lost. To go on: {finish}")
        raise
    if as_json:
        print_json(to_jsonable_python(erasure) | {"erased": True})
    else:
        print(
            f"Erased {counted(erasure.captures, 'capture')} from {counted(erasure.files, 'file')}. "
            f"The record is erasure {erasure.id}."
        )
    for sentence in erasure.unreached:
        say(plain(f"Not reached: {sentence}"))
    say(_OUT_OF_REACH)


@erasures.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    """List the erasures, oldest first, each with its reason, author and state."""
    if context.invoked_subcommand:
        return
    every = records.every(open_archive(context).storage)
    if as_json:
        for erasure in every:
            print_json(erasure)
    elif every:
        rows = [
            (e.id, readable(e.created), e.author, describe(e), _state(e), e.reason) for e in every
        ]
        print_table(("Erasure", "Ordered", "By", "Erases", "State", "Reason"), rows)
    else:
        say("Nothing has been erased.")


def _state(erasure: Erasure) -> str:
    if not erasure.finished:
        return "not finished"
    allowed = f"; allowed again by {erasure.allowed_by}" if erasure.allowed else ""
    return f"{counted(erasure.captures, 'capture')} erased{allowed}"


@erasures.command()
def finish(context: typer.Context, erasure_id: _Id, as_json: AsJson = False) -> None:
    """Finish an erasure that was stopped, or repeat one after a backup has been restored."""
    archive = open_archive(context)
    _run(archive, records.get(archive.storage, erasure_id), as_json)


@erasures.command()
def allow(
    context: typer.Context,
    erasure_id: _Id,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why it may come back.")],
    author: _Author = None,
) -> None:
    """Let crawls and imports add again what was erased. Nothing is restored."""
    storage = open_archive(context).storage
    erasure = planning.allow(storage, erasure_id, reason=reason, author=author)
    print(plain(f"Erasure {erasure.id} no longer keeps out {describe(erasure)}."))
