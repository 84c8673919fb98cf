"""`archiver serve`."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated

import typer
from flask import Flask

from archiver.archive import Archive
from archiver.cli.context import open_archive
from archiver.cli.output import say
from archiver.errors import UsageError
from replay.common.metrics import RequestMetrics
from replay.common.search_log import SearchLog
from replay.portal import nominating, published, saving
from replay.portal.theme import Theme
from replay.server import gunicorn_server, portal_app, qa_server
from replay.server.public_app import PublicApp


def serve(
    context: typer.Context,
    port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="For the portal and the APIs.")
    ] = 8080,
    replay_port: Annotated[
        int, typer.Option(min=1, max=65535, metavar="N", help="For archived pages.")
    ] = 8081,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Where to listen; serve.host, or 127.0.0.1."),
    ] = None,
    no_save_queue: Annotated[
        bool,
        typer.Option("--no-save-queue", help="`archiver save --queue` runs on another machine."),
    ] = False,
    for_qa: Annotated[bool, typer.Option("--for-qa", hidden=True)] = False,
) -> None:
    """Serve the portal and the APIs on one port, and replay on another.

    Archived pages run their own scripts, so they never share the portal's port. New captures and
    new access rules take effect with no restart. Stop the server with Ctrl-C.
    """
    if port == replay_port:
        raise UsageError("--port and --replay-port must differ: replay needs an origin of its own.")
    archive = open_archive(context)
    if for_qa:
        _serve_for_qa(archive, port, replay_port)
        return
    if host:
        archive = Archive.open(archive.root, archive.overrides | {"serve.host": host})
    settings = archive.settings.serve

    def announce() -> None:
        portal = settings.portal_url or gunicorn_server.address(settings.host, port)
        say(f"Portal and APIs: {portal}/")
        replay = settings.replay_url or gunicorn_server.address(settings.host, replay_port)
        say(f"Replay:          {replay}/web/TIMESTAMP/URL")
        say("Press Ctrl-C to stop.")

    # Fail now if the catalog or the store cannot be read.
    archive.rulebook.rules()
    archive.unrestricted.check_store()
    archive.close()
    # The workers are forked, so they must not inherit the connections that the check opened.
    with Archive(archive.root, archive.settings, archive.overrides) as fresh:
        app = create_public_app(fresh, port, replay_port)
    saves_here = archive.settings.portal.save and not no_save_queue
    with _save_queue(archive) if saves_here else nullcontext():
        gunicorn_server.run(
            app,
            host=settings.host,
            ports=[port, replay_port],
            workers=settings.workers,
            threads=settings.threads,
            on_ready=announce,
        )


@contextmanager
def _save_queue(archive: Archive) -> Iterator[None]:
    """Run the process that fetches visitors' pages. It also stops if this one is killed."""
    parent = os.getpid()
    command = archive.command("save", "--queue", f"--parent={parent}")
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=0)
    try:
        yield
    finally:
        # The server's forked workers leave through here too.
        if os.getpid() == parent:
            process.terminate()
            process.wait()


def _serve_for_qa(archive: Archive, port: int, replay_port: int) -> None:
    """Replay every capture, to the holder of the token that comes on standard input."""
    token, settings = sys.stdin.readline().strip(), qa_server.local_settings(archive.settings)
    with Archive(archive.root, settings, archive.overrides) as fresh:
        app = PublicApp(
            lambda _: fresh.unrestricted, create_portal(fresh), None, settings, port, replay_port
        )
    gunicorn_server.run(
        qa_server.requiring_token(app, token),
        host=settings.serve.host,
        ports=[port, replay_port],
        threads=settings.serve.threads,
        on_ready=qa_server.announce_to_parent,
    )


def create_public_app(archive: Archive, port: int, replay_port: int) -> PublicApp:
    view_for, metrics = archive.views.for_visitor, RequestMetrics(archive.root)
    return PublicApp(view_for, create_portal(archive), metrics, archive.settings, port, replay_port)


def create_portal(archive: Archive) -> Flask:
    settings = archive.settings
    search_log = SearchLog(archive.storage.catalog, settings.portal.search_log_days)
    reports = published.pages(archive.storage.stores)
    nominations = nominating.pages(archive.storage, settings)
    saves, theme = saving.pages(archive.storage, settings), Theme(archive.root, settings)
    return portal_app.create_app(theme, search_log, reports, nominations, saves)
