"""The state of fixity and of the replicas."""

from collections import Counter
from dataclasses import dataclass

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from archiver.archive import Archive
from archiver.catalog import files, fixity
from replay.console.desk import desk, field, refuse, start

_MOST_LISTED = 200

pages = Blueprint("preservation", __name__)


@dataclass(frozen=True, slots=True)
class StoreState:
    url: str
    #: Its copies, by what the last check of each found.
    copies: Counter[str]
    #: The time of the check that is longest ago.
    oldest: str | None


def store_states(archive: Archive) -> list[StoreState]:
    """The primary store, the replicas, then any other place that holds checked files."""
    with archive.catalog.read() as connection:
        tallies = fixity.tallies(connection)
    named = [store.url for store in (archive.stores.primary, *archive.stores.replicas)]
    states = []
    for url in dict.fromkeys([*named, *(tally.store for tally in tallies)]):
        own = [tally for tally in tallies if tally.store == url]
        copies = Counter({str(tally.condition): tally.files for tally in own})
        states.append(StoreState(url, copies, min((tally.oldest for tally in own), default=None)))
    return states


@pages.get("/fixity")
def state() -> str:
    archive = desk().archive
    with archive.catalog.read() as connection:
        stored, checked = files.find(connection), fixity.last_runs(connection)
        unsound = fixity.unsound(connection)
    return render_template(
        "fixity.html",
        files=len(stored),
        size=sum(file.size for file in stored),
        unchecked=sum(file.id not in checked for file in stored),
        stores=store_states(archive),
        replicas=len(archive.stores.replicas),
        faults=len(unsound),
        unsound=unsound[:_MOST_LISTED],
        task=desk().tasks.last(["verify"]),
    )


@pages.post("/fixity")
def verify() -> ResponseReturnValue:
    if (last := desk().tasks.last(["verify"])) and last.is_running:
        return refuse("A check is already at work. Wait for it to end.", state)
    start(["verify", "--repair"] if field("repair") else ["verify"])
    return redirect(url_for(".state"), 303)
