"""The page on which a curator saves a page now, and sees the latest saves."""

import time

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from archiver.errors import UsageError
from archiver.ops.citations import Citation
from archiver.ops.saves import SaveQueue, SaveRefused
from archiver.translation import _
from archiver.warc.writer import timestamp_at
from replay.console.context import console, field, form_error, start

_SHOWN = 50

pages = Blueprint("saving", __name__)


@pages.get("/save")
def listing() -> str:
    queue, view = _queue(), console().views.unrestricted
    save, capture = queue.find(field("id")), None
    if save and save.final_url and save.timestamp:
        capture = view.exactly(save.final_url, save.timestamp)
    return render_template(
        "save.html",
        save=save,
        capture=capture,
        cited=capture and Citation.of(capture, view.search, console().settings),
        command=save and console().commands.last(["save"], f"--request={save.id}"),
        latest=queue.latest(_SHOWN),
        now=time.time(),
        timestamp=timestamp_at,
        portal_name=console().settings.portal.name,
    )


@pages.post("/save")
def save() -> ResponseReturnValue:
    try:
        queued = _queue().add(field("url"), by_visitor=False)
    except UsageError:
        return form_error(_("Type the address of one page, with no name or password."), listing)
    except SaveRefused:
        return form_error(_("That address is blocked or was erased, so it is not saved."), listing)
    start(["save", f"--request={queued.id}", "--", queued.url])
    return redirect(url_for(".listing", id=queued.id), 303)


def _queue() -> SaveQueue:
    return SaveQueue(console().storage, console().settings)
