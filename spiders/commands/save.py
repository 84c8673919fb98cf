"""`archiver save`."""

import os
import signal
import threading
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, plain, print_json, say, suggestion
from archiver.errors import ArchiverError, NotArchived, UsageError
from archiver.model import dates
from archiver.model.rules import Visitor
from archiver.model.save import STOPPED, Save, SaveState
from archiver.ops.saves import SaveQueue
from spiders.save.queue_worker import SaveQueueWorker

_INTERRUPTED = 130


def save(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(metavar="URL", help="The page.")] = None,
    queue: Annotated[
        bool,
        typer.Option("--queue", help="Save the pages that visitors ask for, until it is stopped."),
    ] = False,
    as_json: AsJson = False,
    # A request that the console or the queue has recorded. The URL is then only for the audit log.
    request: Annotated[str | None, typer.Option(hidden=True)] = None,
    # Stop when this process has ended.
    parent: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Capture one page now, with all that it needs, and print its permanent address.

    The page is loaded in the browser if there is one. It is searchable when the command ends.
    """
    if queue == bool(url or request):
        raise UsageError("Give the address of a page, or --queue.")
    archive = open_archive(context)
    if queue:
        _work_through_queue(archive, parent)
        return
    requests = SaveQueue(archive.storage, archive.settings)
    asked = requests.find(request) if request else requests.add(url or "", by_visitor=False)
    if asked is None:
        raise NotArchived("That request is no longer in the queue.")
    # Imported late, so that a refusal is quick and the queue's own process is small.
    from spiders.commands.progress import ProgressDisplay
    from spiders.save.job import SaveJob, start
    from spiders.worker.run import PARENT

    if asked.by_visitor:
        os.environ[PARENT] = str(parent or 0)
        SaveJob(archive.storage, archive.settings, asked, say).run()
        return
    say(plain(f"Saving {asked.url}"))
    with ProgressDisplay() as display:
        started = start(archive.storage, asked)
        ended = SaveJob(archive.storage, archive.settings, started, display.say, display.show).run()
    _report(archive, ended, as_json)


def _work_through_queue(archive: Archive, parent: int | None) -> None:
    stopped = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    if parent is None:
        say("Saving the pages that visitors ask for. Press Ctrl-C to stop.")
    worker = SaveQueueWorker(archive.storage, archive.command, say)
    worker.run(lambda: stopped.is_set() or parent not in (None, os.getppid()))


def _report(archive: Archive, ended: Save, as_json: bool) -> None:
    from archiver.ops.citations import Citation
    from spiders.worker.reason_texts import REASON_TEXTS

    if ended.reason == STOPPED:
        say("Stopped. To save the page, run the command again.")
        raise typer.Exit(_INTERRUPTED)
    if not (ended.final_url and ended.timestamp):
        cause = REASON_TEXTS.get(ended.reason or "", "")
        raise ArchiverError(plain(f"{ended.url} was not saved ({ended.reason}). {cause}"))
    view = archive.unrestricted
    capture = view.find(ended.final_url, ended.timestamp)
    cited = Citation.of(capture, view.search, archive.settings)
    name = archive.settings.portal.name
    name = name.get("en", next(iter(name.values()), "")) if isinstance(name, dict) else name
    citation = plain(
        f"“{cited.title}”. {cited.site}, as captured on {dates.readable(cited.timestamp)} UTC. "
        f"{name or 'Web Archive'}. {cited.link}"
    )
    say(plain(f"Saved in {capture.crawl}: {counted(ended.captures, 'capture')}."))
    if ended.status and ended.status >= 400:
        say(f"The site answered {ended.status}, so what is saved is its error page.")
    if not archive.rulebook.access_filter(Visitor()).admits(capture):
        say(f"An access rule hides it from the public: {suggestion(archive, 'rules')}")
    is_searchable = ended.state is SaveState.SAVED
    if not is_searchable:
        say(f"It replays, but is not searchable until this ends: {suggestion(archive, 'index')}")
    if as_json:
        found = {"url": capture.url, "timestamp": capture.timestamp, "status": capture.status}
        found |= {"crawl": capture.crawl, "captures": ended.captures, "searchable": is_searchable}
        print_json(found | {"address": cited.link, "citation": citation})
    else:
        print(f"{plain(cited.link)}\n{citation}")
