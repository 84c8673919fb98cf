"""`archiver demo`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from archiver.cli.context import overrides
from archiver.cli.output import say, suggestion
from archiver.demo.build import build


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to build it.")] = Path(
        "demo-archive"
    ),
    port: Annotated[int, typer.Option(min=0, max=65535, help="The portal's port.")] = 8080,
    replay_port: Annotated[int, typer.Option(min=0, max=65535, help="Replay's port.")] = 8081,
    serve: Annotated[bool, typer.Option(help="Serve it once it is built.")] = True,
) -> None:
    """Build a small archive with ten years of history, and serve it.

    Its web and its dates are invented. The web is served on this machine and really crawled, six
    times and once more for a collection, under a simulated clock. Nothing outside is contacted.
    """
    say("This web and its dates are invented. Nothing outside this machine is contacted.")
    with build(folder, overrides(context), say) as archive:
        say(f"The demo is in {folder}. Search it for eleições, comboio or bacalhau, or try:")
        say(f"  {suggestion(archive, 'search', 'ponte velha', '--to', '2013')}")
        say(f"  {suggestion(archive, 'search', '--images', 'serra')}")
        say(f"  {suggestion(archive, 'why', 'www.vozdelabruma.com')}")
        say(f"  {suggestion(archive, 'report', 'persistence')}")
    if serve:
        command = archive.command("serve", f"--port={port}", f"--replay-port={replay_port}")
        os.execv(command[0], command)
