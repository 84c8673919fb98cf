"""`archiver console`."""

import os
from typing import Annotated

import typer
from flask import Flask

from archiver.archive import Archive
from archiver.cli.context import open_archive
from archiver.cli.output import say, suggestion
from archiver.errors import ArchiverError, UsageError
from archiver.settings import Settings
from archiver.storage.accounts import Accounts
from replay.commands.serve import create_portal
from replay.common.passes import ReplayPasses
from replay.console.app import create_app
from replay.console.auth import PASSWORD_VARIABLE
from replay.console.commands import CommandRunner
from replay.console.context import ConsoleContext
from replay.console.monitor import CrawlMonitor
from replay.console.openid import SECRET_VARIABLE
from replay.server import gunicorn_server
from replay.server.staff_app import StaffReplayApp


def console(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="Its port.")] = 8082,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    replay_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, metavar="N", help="For staff replay; else the next port."),
    ] = None,
) -> None:
    """Serve the operator's pages: crawls, access rules, categories, fixity, searches and metrics.

    Staff sign in with the accounts that `archiver users` makes. $ARCHIVER_CONSOLE_PASSWORD, if it
    is set, signs in anyone as an admin. A crawl started here goes on when the console is stopped.
    """
    # Removed, so that the commands that the console starts do not inherit them.
    password = os.environ.pop(PASSWORD_VARIABLE, "").rstrip("\r\n")
    password = password if password.strip() else ""
    secret = os.environ.pop(SECRET_VARIABLE, "").strip()
    archive = open_archive(context)
    _check_replay_origin(archive.settings, port, replay_port)
    replay_port = replay_port or gunicorn_server.free_port(host, port + 1)
    archive.storage.crawls()
    if not password and all(account.disabled for account in Accounts(archive.storage).every()):
        raise ArchiverError(
            "The console will not start while nobody can sign in. Add an account, or set a "
            "password, then run it again:\n"
            f"  {suggestion(archive, 'users', 'add', 'NAME', '--role', 'admin')}\n"
            f"  export {PASSWORD_VARIABLE}='a long phrase of your own'"
        )
    archive.close()
    # The worker is forked, so it must not inherit the connections that the check opened.
    with Archive(archive.root, archive.settings, archive.overrides) as fresh:
        passes = ReplayPasses(replay_port)
        staff_replay = StaffReplayApp(fresh.views, passes, create_portal(fresh), fresh.settings)
        app = staff_replay.beside(create_console_app(fresh, password, secret, passes))

    def announce() -> None:
        say(f"Console: {gunicorn_server.address(host, port)}/")
        say(f"Staff replay, which the console shows in a frame, is on port {replay_port}.")
        say("Sign in with your name and password. Press Ctrl-C to stop.")

    gunicorn_server.run(app, host=host, ports=[port, replay_port], on_ready=announce)


def _check_replay_origin(settings: Settings, port: int, replay_port: int | None) -> None:
    if port == replay_port:
        raise UsageError("--port and --replay-port must differ: replay needs an origin of its own.")
    public = (settings.serve.portal_url, settings.serve.replay_url)
    if any(f"{url}/".startswith(f"{settings.console.replay_url}/") for url in public if url):
        raise UsageError(
            "console.replay_url needs an origin that the public does not use, or the scripts of "
            "public pages could read what staff have open."
        )


def create_console_app(
    archive: Archive, password: str, openid_secret: str = "", passes: ReplayPasses | None = None
) -> Flask:
    commands = CommandRunner(archive.root, archive.command)
    monitor = CrawlMonitor(archive.storage.catalog)
    context = ConsoleContext(
        archive.settings,
        archive.storage,
        archive.views,
        commands,
        monitor,
        passes or ReplayPasses(),
    )
    return create_app(context, password, openid_secret)
