"""`archiver init`."""

from pathlib import Path
from typing import Annotated

import typer

from archiver.archive import Archive
from archiver.cli.context import overrides
from archiver.cli.output import say, suggestion


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the archive will be.")],
    country: Annotated[str, typer.Option(metavar="CODE", help="The country, such as pt.")],
    contact: Annotated[
        str, typer.Option(metavar="TEXT", help="A web page or e-mail address for webmasters.")
    ],
) -> None:
    """Make an archive, with a commented archive.toml.

    The country gives the national TLDs, the languages and the crawler's name, which you can edit
    afterwards. Settings given with -s are written to the file.
    """
    archive = Archive.create(folder, country, contact, overrides(context))
    scope = archive.settings.scope
    tlds = ", ".join(f".{tld.encode().decode('idna')}" for tld in scope.tlds)
    say(f"Made an archive for {tlds}, with the languages: {', '.join(scope.languages) or 'none'}.")
    say(f"Its crawler is named {archive.settings.crawl.user_agent}.")
    say(f"Its settings are in {folder / 'archive.toml'}. To archive a first site:")
    say(f"  {suggestion(archive, 'crawl', 'URL', '--scope', 'site', '--max-pages', '200')}")
