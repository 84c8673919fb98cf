"""`scrapy crawl national -a archive=DIR -a seeds=FILE -a crawl=NAME`."""

import argparse

import typer
from scrapy.commands import crawl
from scrapy.exceptions import UsageError

from archiver.archive import Archive
from archiver.cli.output import say
from archiver.errors import ArchiverError
from spiders.commands.console_output import run_and_report
from spiders.commands.crawl import plan_for
from spiders.national import NationalSpider
from spiders.scope.rules import ScopeType

_ARGUMENTS = ("archive", "seeds", "crawl", "series", "scope", "after", "max_pages")


class Command(crawl.Command):
    """Replaces Scrapy's `crawl`, which shows tracebacks for bad arguments and exits with 0."""

    requires_crawler_process = False

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        given: dict[str, str] = opts.spargs
        if args != [NationalSpider.name]:
            raise UsageError(f"The only spider is {NationalSpider.name}.", print_help=False)
        if unknown := given.keys() - _ARGUMENTS:
            known = ", ".join(_ARGUMENTS)
            raise UsageError(
                f"There is no argument {min(unknown)}. Use: {known}.", print_help=False
            )
        try:
            self._crawl(given)
        except typer.Exit as end:
            self.exitcode = end.exit_code
        except ArchiverError as error:
            say(str(error))
            self.exitcode = error.exit_status

    def _crawl(self, given: dict[str, str]) -> None:
        pages = given.get("max_pages")
        if "scope" in given and given["scope"] not in list(ScopeType):
            raise UsageError(f"scope is one of: {', '.join(ScopeType)}.", print_help=False)
        if pages is not None and not (pages.isdecimal() and int(pages)):
            raise UsageError("max_pages is a whole number, from 1.", print_help=False)
        with Archive.open(given.get("archive")) as archive:
            plan = plan_for(
                archive,
                [given["seeds"]] if "seeds" in given else [],
                after=given.get("after"),
                name=given.get("crawl"),
                series=given.get("series"),
                extent=ScopeType(given["scope"]) if "scope" in given else None,
                max_pages=int(pages) if pages else None,
            )
            run_and_report(archive, plan, scrapy_settings=self.settings)
