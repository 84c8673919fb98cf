"""`archiver watch`."""

import fcntl
import re
from dataclasses import replace
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.changes.page_text import is_selector
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import plain, print_json, print_table, say, suggestion
from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.model import dates
from archiver.model.staff import Author
from archiver.model.watch import Recipient, Watch, mailbox
from archiver.ops.saves import SaveQueue
from archiver.ops.schedule.history import FOLDER
from archiver.storage import watches
from archiver.urls import typed_url
from spiders.watch import mail, webhook
from spiders.watch.deliveries import deliver

MAX_RECIPIENTS = 20

watch = typer.Typer()

Url = Annotated[str, typer.Argument(metavar="URL")]
Webhooks = Annotated[
    list[str] | None, typer.Option("--webhook", metavar="URL", help="Gets each change as JSON.")
]
Emails = Annotated[
    list[str] | None, typer.Option("--email", metavar="ADDRESS", help="Gets each change by mail.")
]


@watch.callback(invoke_without_command=True)
def root(context: typer.Context, as_json: AsJson = False) -> None:
    """Capture pages on a schedule, and tell a webhook or an address when their text changes.

    `run-due` checks them. With no subcommand, list them.
    """
    if not context.invoked_subcommand:
        listing(context, as_json)


@watch.command("list")
def listing(context: typer.Context, as_json: AsJson = False) -> None:
    """List the watched pages."""
    known = watches.every(open_archive(context).storage)
    if as_json:
        for each in known:
            print_json(_as_object(each))
    elif known:
        headings = ("url", "every", "checked (UTC)", "changed", "problem", "waiting", "tells")
        print_table(headings, map(_as_row, known))
        for each in known:
            for delivery in filter(lambda delivery: delivery.error, each.next_deliveries):
                say(plain(f"{Recipient(delivery.address).label}: {delivery.error}"))
    else:
        say("No page is watched. To watch one: archiver watch add URL")


@watch.command()
def add(
    context: typer.Context,
    url: Url,
    every: Annotated[
        str | None, typer.Option(metavar="T", help="How often: 30m, 6h, weekly. Else daily.")
    ] = None,
    webhooks: Webhooks = None,
    emails: Emails = None,
    ignore: Annotated[
        str | None, typer.Option(metavar="CSS", help="A selector for parts that do not count.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Watch a page. For one that is watched already, add recipients or change the options."""
    archive, author = open_archive(context), Author.of_process()
    settings = archive.settings
    url = SaveQueue(archive.storage, settings).checked_url(url)
    given = _recipients(webhooks, emails)
    for recipient in given:
        if recipient.is_webhook:
            webhook.check_address(recipient, settings.crawl)
        elif not settings.mail.host:
            raise UsageError(mail.NO_SERVER)
    if every is not None:
        dates.parse_duration(every)
    if ignore and not is_selector(ignore):
        raise UsageError(f"{ignore!r} is not a CSS selector. Write it like '.weather, #ticker'.")

    def change(old: Watch) -> Watch:
        recipients = {each.address: each for each in (*old.recipients, *given)}
        if len(recipients) > MAX_RECIPIENTS:
            raise UsageError(f"A page takes {MAX_RECIPIENTS} recipients. Use a mailing list.")
        return replace(
            old,
            every=every.strip() if every else old.every,
            ignore=old.ignore if ignore is None else ignore,
            recipients=tuple(recipients.values()),
            author=old.author or author.name,
        )

    added = watches.add(archive.storage, url, change)
    if as_json:
        print_json(_as_object(added))
    say(plain(f"Watching {typed_url(added.url)}. The time between checks is {added.every}."))
    if given and not settings.serve.portal_url:
        say("Links in the notices will lead to this machine until serve.portal_url is set.")
    say(f"To check it, have cron run: {suggestion(archive, 'run-due')}")


@watch.command()
def remove(
    context: typer.Context, url: Url, webhooks: Webhooks = None, emails: Emails = None
) -> None:
    """Stop watching a page, or only stop telling some recipients. Its captures stay."""
    storage = open_archive(context).storage
    found, gone = watches.named(storage, url), {r.address for r in _recipients(webhooks, emails)}
    if not gone:
        watches.remove(storage, found.id)
        say(plain(f"{typed_url(found.url)} is no longer watched."))
        return
    for address in gone - {each.address for each in found.recipients}:
        raise NotArchived(f"{Recipient(address).label} is not told of that page.")
    watches.update(
        storage,
        found.id,
        lambda old: replace(
            old,
            recipients=tuple(each for each in old.recipients if each.address not in gone),
            deliveries=tuple(each for each in old.deliveries if each.address not in gone),
        ),
    )
    say("Removed. The page is still watched.")


@watch.command()
def check(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(metavar="[URL]")] = None,
) -> None:
    """Check the pages that are due, or this one at once, and send what waits.

    Exit status 1 means that a delivery, or the archive itself, failed. It will be tried again.
    """
    archive = open_archive(context)
    storage = archive.storage
    (storage.root / FOLDER).mkdir(exist_ok=True)
    with (storage.root / FOLDER / "watch.lock").open("w") as lock:
        # Two processes at once would both send what waits.
        fcntl.flock(lock, fcntl.LOCK_EX)
        chosen = [watches.named(storage, url)] if url else watches.every(storage)
        due = [each for each in chosen if url or each.next_work <= dates.now()]
        due.sort(key=lambda each: each.next_work)
        failures = sum(_check_one(archive, each.id, at_once=bool(url)) for each in due)
    if failures:
        raise typer.Exit(1)


def _check_one(archive: Archive, watch_id: str, *, at_once: bool) -> int:
    """The number of failures. A site's own is none."""
    before, failures = watches.get(archive.storage, watch_id), 0
    if before and (at_once or before.next_check <= dates.now()):
        try:
            result = _check_page(archive, before)
        except ArchiverError as cause:
            # The other pages must still be checked. This one stays due.
            result, failures = f"FAILED. {cause}", 1
        print(plain(f"{typed_url(before.url)}: {result}"), flush=True)
    for recipient, error in deliver(archive.views, archive.settings, watch_id, at_once=at_once):
        failures += bool(error)
        say(
            plain(f"Cannot tell {recipient.label}. {error}" if error else f"Told {recipient.label}")
        )
    return failures


def _check_page(archive: Archive, before: Watch) -> str:
    # Imported late, since the other subcommands need no crawler.
    from spiders.watch.check import check as check_page

    after = check_page(archive.storage, archive.settings, before)
    if after.problem:
        return f"not compared ({after.problem})"
    if not before.seen:
        return "captured for the first time"
    return "no change" if after.changed == before.changed else "changed"


def _recipients(webhooks: list[str] | None, emails: list[str] | None) -> list[Recipient]:
    is_trusted = not Author.of_process().is_in_console
    typed = (part for each in emails or () for part in re.split("[,;]", each) if part.strip())
    return [
        *(Recipient.webhook(each, is_trusted=is_trusted) for each in webhooks or ()),
        *(Recipient(mailbox(each)) for each in typed),
    ]


def _as_row(each: Watch) -> tuple[object, ...]:
    times = (dates.readable(time)[:16] if time else None for time in (each.checked, each.changed))
    told = ", ".join(recipient.label for recipient in each.recipients)
    waiting = f"{len(each.deliveries)}" + f" ({each.undelivered} given up)" * bool(each.undelivered)
    return typed_url(each.url), each.every, *times, each.problem or None, waiting, told or None


def _as_object(each: Watch) -> dict[str, object]:
    return {
        "url": typed_url(each.url),
        "every": each.every,
        "ignore": each.ignore or None,
        "recipients": [recipient.label for recipient in each.recipients],
        "checked": each.checked,
        "changed": each.changed,
        "problem": each.problem or None,
        "waiting": len(each.deliveries),
        "undelivered": each.undelivered,
    }
