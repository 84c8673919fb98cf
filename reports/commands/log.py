"""`archiver log`."""

import dataclasses
import json
from typing import Annotated

import typer

from archiver import urls
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import say
from reports.commands.options import Output, check_output, writing
from reports.common import crawls
from reports.common.attempts import has_log
from reports.crawl import heritrix
from reports.crawl.webmaster import host_variants


def log(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Option("--crawl", metavar="NAME", help="This crawl; else the latest.")
    ] = None,
    site: Annotated[
        str | None, typer.Option(metavar="HOST", help="Only this site, with or without www.")
    ] = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Write every fetch and refusal of a crawl, in the layout of Heritrix's crawl.log."""
    check_output(output)
    archive = open_archive(context)
    crawl, hosts = crawls.named_or_last_started(archive.storage, name), site and host_variants(site)
    if not has_log(crawl):
        say(f"The crawl {crawl.name!r} was imported, and has no log.")
    with writing(output) as out:
        for entry in heritrix.entries(archive.storage.catalog, crawl):
            if not hosts or urls.site(entry.url) in hosts:
                text = json.dumps(dataclasses.asdict(entry)) if as_json else heritrix.line(entry)
                out.write(text + "\n")
