"""The root of the command line. It names every command, and loads one only when it is called."""

import gc
import importlib
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from archiver.cli.auditing import recorded
from archiver.errors import ArchiverError
from archiver.version import __version__

#: name: (a function or a Typer group, as module:attribute; what it does)
COMMANDS = {
    "demo": ("archiver.demo.command:demo", "Build a small invented archive offline, and serve it."),
    "init": ("archiver.cli.init:init", "Make an archive for a country."),
    "crawl": ("spiders.commands.crawl:crawl", "Crawl from seeds, then index."),
    "add-seeds": ("spiders.commands.running_crawl:add_seeds", "Add seeds to an unfinished crawl."),
    "exclude": ("spiders.commands.running_crawl:exclude", "Keep URLs out of an unfinished crawl."),
    "sites": ("spiders.commands.sites:sites", "Give one site its own settings, or a login."),
    "refresh": ("spiders.commands.refresh:refresh", "Fetch again the URLs that are most due."),
    "save": ("spiders.commands.save:save", "Capture one page now, and cite it."),
    "watch": ("spiders.commands.watch:watch", "Tell a webhook or an address when a page changes."),
    "qa": ("spiders.commands.qa:qa", "Replay a sample of each site in a browser, and score it."),
    "patch": ("spiders.commands.patch:patch", "Fetch what a crawl's QA or failures left missing."),
    "collections": (
        "spiders.commands.collections:collections",
        "Curate, schedule and publish collections.",
    ),
    "nominations": (
        "spiders.commands.nominations:nominations",
        "Accept or decline the sites that the public proposes.",
    ),
    "run-due": ("archiver.cli.run_due:run_due", "Run the scheduled jobs that are due."),
    "import": ("pipelines.commands.importing:import_files", "Import ARC, WARC and WACZ files."),
    "edit-crawl": (
        "pipelines.commands.edit_crawl:edit_crawl",
        "Rename a crawl, or drop its queue.",
    ),
    "index": ("pipelines.commands.index:index", "Bring the tables and search up to date."),
    "status": ("archiver.cli.status:status", "Show crawls, sizes, savings and what is waiting."),
    "captures": ("archiver.cli.captures:captures", "List captures."),
    "get": ("archiver.cli.captures:get", "Write the body of the nearest capture."),
    "why": ("spiders.commands.why:why", "Say what each crawl did with a URL, and why."),
    "log": ("reports.commands.log:log", "Write a crawl's log, in Heritrix's layout."),
    "search": ("archiver.cli.search:search", "Find pages by their words."),
    "trend": ("archiver.cli.trend:trend", "Show how often words were used over time."),
    "categories": ("archiver.cli.categories:categories", "Group sites into categories."),
    "serve": ("replay.commands.serve:serve", "Serve the portal, the APIs and replay."),
    "console": ("replay.commands.console:console", "Serve the operator's pages."),
    "users": ("archiver.cli.users:users", "Manage the staff's accounts and roles."),
    "audit": ("archiver.cli.audit:audit", "Show who did what."),
    "report": ("reports.commands.report:report", "Report on the web, its decay, or a crawl."),
    "sql": ("reports.commands.sql:sql", "Query the tables with DuckDB."),
    "graph": ("reports.commands.graph:graph", "Write the graph of links between sites."),
    "map": ("pipelines.commands.map:map_captures", "Run a Python function over every capture."),
    "block": ("archiver.cli.rules:block", "Hide captures from the public."),
    "unblock": ("archiver.cli.rules:unblock", "Lift an access rule."),
    "rules": ("archiver.cli.rules:rules", "List the access rules."),
    "titles": ("archiver.cli.rules:titles", "List a reading room's pages by title and date."),
    "permissions": ("archiver.cli.permissions:permissions", "Open a site whose owner allows it."),
    "erase": ("pipelines.commands.erase:erase", "Destroy captures for good."),
    "erasures": ("pipelines.commands.erase:erasures", "List the erasures, finish or lift one."),
    "compact": ("pipelines.commands.compact:compact", "Turn stored duplicates into revisits."),
    "export": ("pipelines.commands.export:export", "Write a self-contained extract."),
    "verify": ("pipelines.commands.verify:verify", "Check every copy of every file, and repair."),
    "rebuild": ("pipelines.commands.rebuild:rebuild", "Rebuild derived data from the store."),
    "partition": ("archiver.cli.partition:partition", "Split a large PostgreSQL catalog."),
}
_TYPER_OPTIONS: dict[str, Any] = {
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
}


def load_command(name: str) -> Any:
    """A command that parses its own arguments names its class as `COMMAND_CLASS`."""
    path, _, attribute = COMMANDS[name][0].partition(":")
    module = importlib.import_module(path)
    target = getattr(module, attribute)
    wrapper = typer.Typer(**_TYPER_OPTIONS)
    if isinstance(target, typer.Typer):
        wrapper.add_typer(target, name=name)
        return typer.main.get_group(wrapper).commands[name]
    wrapper.command(name, cls=getattr(module, "COMMAND_CLASS", None))(target)
    return typer.main.get_command(wrapper)


class _LazyGroup(TyperGroup):
    """Lists the commands from the table, and imports a command when it is called."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args and args[0] in COMMANDS:
            self.add_command(command := load_command(args[0]), args[0])
            ctx.with_resource(recorded(ctx, args, getattr(command, "commands", ())))
        return super().resolve_command(ctx, args)


app = typer.Typer(cls=_LazyGroup, no_args_is_help=True, **_TYPER_OPTIONS)


def _show_version(requested: bool) -> None:
    if requested:
        print(f"archiver {__version__}")
        raise typer.Exit


@app.callback()
def archiver(
    folder: Annotated[
        Path | None,
        typer.Option(
            "-C",
            "--archive",
            metavar="DIR",
            help="The archive's folder; else $ARCHIVER_HOME, else the current folder.",
        ),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("-s", "--set", metavar="KEY=VALUE", help="Override a setting for this run."),
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A national web archive: crawl, preserve, replay, search and measure a country's web."""
    # `archiver.cli.context` reads the options when a command asks for its archive.


def main() -> None:
    # By default the collector takes 7% of a crawl, most of it during imports and at exit.
    gc.set_threshold(20_000, 10, 20)
    # Importing NumPy would start a spinning thread on every core, for BLAS, which is not used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pywb and surt emit dozens of these if the installer did not compile them.
    warnings.simplefilter("ignore", SyntaxWarning)
    try:
        app(prog_name="archiver")
    except ArchiverError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:
        if os.environ.get("ARCHIVER_DEBUG"):
            raise
        where = f": {error.filename}" if error.filename else ""
        print(f"{error.strerror or error}{where}.", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()
