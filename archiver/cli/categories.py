"""`archiver categories`."""

from pathlib import Path
from typing import Annotated

import typer

from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import counted, plain, print_json, print_table, say
from archiver.ops.category_files import read_rows
from archiver.storage import categories as stored

categories = typer.Typer()

Category = Annotated[str, typer.Argument(help="Its name, with / before a subcategory: News/Sport.")]


@categories.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    """Group sites into categories, for browsing and for `category:` in searches.

    With no subcommand, list them. A change applies at once, with no indexing.
    """
    if context.invoked_subcommand:
        return
    sites = stored.load(open_archive(context).storage).sites
    rows = [(path, site) for path, members in sites.items() for site in members]
    if as_json:
        for path, site in rows:
            print_json({"category": path, "site": site})
    elif rows:
        print_table(("category", "site"), rows)
    else:
        say("No categories. To make one: archiver categories add News/Sport SITE...")


@categories.command()
def add(
    context: typer.Context,
    category: Category,
    sites: Annotated[list[str], typer.Argument(help="Hosts, with all under them; or folders.")],
) -> None:
    """Put sites in a category, which is made if it is new."""
    archive = open_archive(context)
    changed = stored.load(archive.storage).adding((category, site) for site in sites)
    stored.save(archive.storage, changed)
    say(plain(f"{category} has {counted(len(changed.within(category)), 'site')}."))


@categories.command()
def remove(
    context: typer.Context,
    category: Category,
    sites: Annotated[list[str] | None, typer.Argument(help="Without any, all of them.")] = None,
    only: Annotated[bool, typer.Option("--only", help="Leave them in its subcategories.")] = False,
) -> None:
    """Take sites out of a category and its subcategories, or remove it whole."""
    archive = open_archive(context)
    before = stored.load(archive.storage)
    changed = before.removing(category, sites or (), only=only)
    stored.save(archive.storage, changed)
    removed = {
        site
        for path, members in before.sites.items()
        for site in set(members).difference(changed.sites.get(path, ()))
    }
    say(plain(f"Took {counted(len(removed), 'site')} out of {category}."))


@categories.command()
def load(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="Rows of site, category and any subcategories.")],
    replace: Annotated[bool, typer.Option("--replace", help="Drop all the others.")] = False,
) -> None:
    """Add categories from a CSV file. If any row is wrong, nothing is changed."""
    archive = open_archive(context)
    rows = read_rows(file)
    changed = (stored.Categories() if replace else stored.load(archive.storage)).adding(rows)
    stored.save(archive.storage, changed)
    total = counted(len(changed.paths()), "category", "categories")
    say(f"Read {counted(len(rows), 'row')}. The archive has {total}.")
