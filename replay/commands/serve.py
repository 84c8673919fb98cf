"""`archiver serve`."""

from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import open_archive
from archiver.cli.output import say
from archiver.errors import UsageError
from replay.server import gunicorn_server, public_app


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
) -> None:
    """Serve the portal and the APIs on one port, and replay on another.

    Archived pages run their own scripts, so they never share the portal's port. New captures and
    new access rules take effect with no restart. Stop the server with Ctrl-C.
    """
    if port == replay_port:
        raise UsageError("--port and --replay-port must differ: replay needs an origin of its own.")
    archive = open_archive(context)
    if host:
        archive = Archive.open(archive.root, archive.overrides | {"serve.host": host})
    settings = archive.settings.serve

    def announce() -> None:
        say(
            f"Portal and APIs: {settings.portal_url or gunicorn_server.address(settings.host, port)}/"
        )
        replay = settings.replay_url or gunicorn_server.address(settings.host, replay_port)
        say(f"Replay:          {replay}/web/TIMESTAMP/URL")
        say("Press Ctrl-C to stop.")

    public_app.serve(archive, port, replay_port, announce)
