"""`archiver collections`."""

from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from archiver.access import collection_downloads
from archiver.archive import Archive
from archiver.cli.context import AsJson, open_archive
from archiver.cli.output import byte_size, counted, plain, print_json, print_table, say, suggestion
from archiver.errors import UsageError
from archiver.model import dates
from archiver.model.collection import CuratedCollection, SeedScope, one_line, paragraphs
from archiver.model.staff import Author
from archiver.ops import trials
from archiver.storage import collections as stored
from spiders.seeds.curated import SeedDetails, read_curated, with_seeds
from spiders.seeds.lists import parse_seed

collections = typer.Typer()

Name = Annotated[str, typer.Argument(metavar="NAME", help="The collection, as elections-2026.")]
Trial = Annotated[str, typer.Argument(metavar="CRAWL", help="The trial crawl's name.")]
_LINES = ("title", "creator", "coverage", "series", "every", "until", "max_bytes", "max_time")


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


@collections.callback(invoke_without_command=True)
def listing(context: typer.Context, as_json: AsJson = False) -> None:
    """Curate collections: described lists of seeds, crawled on a schedule and published.

    With no subcommand, list them. To crawl one: archiver crawl --collection NAME [--trial]
    """
    if context.invoked_subcommand:
        return
    every = stored.every(open_archive(context).storage)
    if as_json:
        for each in every:
            print_json(_as_object(each) | {"seeds": [seed.url for seed in each.seeds]})
    elif every:
        rows = ((c.name, c.title, len(c.seeds), c.every or None, _state(c)) for c in every)
        print_table(("name", "title", "seeds", "every", "state"), rows)
    else:
        say("No collections. To make one: archiver collections add NAME URL... --title TITLE")


@collections.command("edit", help="As add, for a collection that must exist already.")
@collections.command("add")
def add(
    context: typer.Context,
    name: Name,
    seeds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL|FILE]...", help="URLs, domains, or files that list them."),
    ] = None,
    scope: Annotated[
        SeedScope | None,
        typer.Option(help="What these seeds take; else the site, folder or page that each names."),
    ] = None,
    label: Annotated[str | None, _option("TEXT", "What the portal calls these seeds.")] = None,
    note: Annotated[str | None, _option("TEXT", "A note on these seeds, for staff.")] = None,
    title: Annotated[str | None, _option("TEXT", "The collection's title.")] = None,
    description: Annotated[str | None, _option("TEXT", "What it holds, and why.")] = None,
    subjects: Annotated[
        list[str] | None, _option("TEXT", "A subject. Repeat it for each.", "--subject")
    ] = None,
    creator: Annotated[str | None, _option("TEXT", "Who selected its sites.")] = None,
    coverage: Annotated[str | None, _option("TEXT", "The place and period it covers.")] = None,
    rights: Annotated[str | None, _option("TEXT", "Its rights statement.")] = None,
    every: Annotated[str | None, _option("T", "How often run-due crawls it: 6h, weekly.")] = None,
    until: Annotated[str | None, _option("DATE", "The last day of that schedule.")] = None,
    max_pages: Annotated[str | None, _option("N", "Stop each crawl at so many pages.")] = None,
    max_bytes: Annotated[str | None, _option("SIZE", "Stop each crawl at so much data.")] = None,
    max_time: Annotated[str | None, _option("T", "Stop each crawl after so long.")] = None,
    series: Annotated[
        str | None, _option("NAME", "Make the crawls of this series its crawls.")
    ] = None,
) -> None:
    """Make a collection, or add seeds to one, or change what is given.

    An empty value clears a field: --every '' ends the schedule.
    """
    archive = open_archive(context)
    if not seeds and (scope, label, note) != (None, None, None):
        raise UsageError("--scope, --label and --note describe seeds. Give the seeds too.")
    given = read_curated(seeds or (), SeedDetails(scope, label, note), lambda m: say(plain(m)))
    if seeds and not given:
        raise UsageError("None of that is a seed. Give URLs or domains, or a file with one a line.")
    changes = _changes(context.params, subjects)
    before = stored.find(archive.storage, name)
    if series is not None and not (before and before.series == changes["series"]):
        _check_new_series(archive, before, changes["series"])
    changed = stored.update(
        archive.storage,
        name,
        lambda old: _titled(replace(with_seeds(old, given), **changes)),
        create=context.info_name == "add",
    )
    added = len(changed.seeds) - len(before.seeds if before else ())
    news = f", {added:,} of them new" if before and given else ""
    verb = "Saved" if before else "Made"
    total = counted(len(changed.seeds), "seed")
    say(f"{verb} the collection {changed.name}. It has {total}{news}.")
    if not before and changed.seeds:
        say(f"To try it: {suggestion(archive, 'crawl', '--collection', changed.name, '--trial')}")
    if changes.get("every") and changed.is_scheduled:
        say("It is crawled when `archiver run-due` is called and finds it due.")


@collections.command()
def show(context: typer.Context, name: Name, as_json: AsJson = False) -> None:
    """Show a collection's description, seeds and crawls."""
    archive = open_archive(context)
    found, on_trial = stored.named(archive.storage, name), trials.on_trial(archive.rulebook)
    own = found.crawls(archive.storage.crawls())
    gone = trials.discarded(archive.rulebook, own)
    crawls = [
        {"name": c.name, "started": c.started, "state": c.state, "trial": c.name in on_trial}
        for c in own
        if c.name not in gone
    ]
    if as_json:
        print_json(_as_object(found) | {"crawls": crawls})
        return
    readable = {"created": dates.readable(found.created), "state": _state(found)}
    for field, value in (_as_object(found) | readable | {"seeds": None, "published": None}).items():
        if value:
            print(plain(f"{field}: {'; '.join(value) if field == 'subjects' else value}"))
    if seeds := [(seed.url, seed.scope, seed.label, seed.note) for seed in found.seeds]:
        print()
        print_table(("seed", "scope", "label", "note"), seeds)
    if rows := [(c["name"], c["state"], "yes" if c["trial"] else None) for c in crawls]:
        print()
        print_table(("crawl", "state", "on trial"), rows)


@collections.command()
def remove(
    context: typer.Context,
    name: Name,
    urls: Annotated[list[str], typer.Argument(metavar="URL...", help="The seeds.")],
) -> None:
    """Take seeds out of a collection. What was captured from them stays."""
    normalized = [seed.url if (seed := parse_seed(url)) else url for url in urls]
    changed = stored.update(open_archive(context).storage, name, lambda c: c.without(normalized))
    say(f"The collection {changed.name} has {counted(len(changed.seeds), 'seed')} left.")


@collections.command()
def delete(context: typer.Context, name: Name) -> None:
    """Delete a collection and end its schedule. Its captures stay in the archive."""
    archive = open_archive(context)
    _require_no_trial(archive, stored.named(archive.storage, name))
    gone = stored.update(archive.storage, name, lambda old: replace(old, deleted=True))
    collection_downloads.remove(archive.storage, gone)
    say(plain(f"Deleted the collection {gone.name}. Its crawls stay, in the series {gone.series}."))


@collections.command()
def publish(
    context: typer.Context,
    name: Name,
    download: Annotated[
        bool | None, typer.Option(help="Offer the public the file that `export` has made.")
    ] = None,
) -> None:
    """Show a collection on the portal. Access rules still apply to its captures."""

    def change(old: CuratedCollection) -> CuratedCollection:
        offered = old.download if download is None else download
        return replace(old, published=old.published or dates.now(), download=offered)

    archive = open_archive(context)
    changed = stored.update(archive.storage, name, change)
    say(f"Published, at /collections/{changed.name} on the portal.")
    crawls = {crawl.name for crawl in changed.crawls(archive.storage.crawls())}
    if not crawls - trials.on_trial(archive.rulebook):
        say("It shows no sites until it has been crawled, or a trial has been kept.")


@collections.command()
def unpublish(context: typer.Context, name: Name) -> None:
    """Take a collection off the portal. Its captures stay in the archive, and stay public."""
    changed = stored.update(
        open_archive(context).storage, name, lambda c: replace(c, published=None)
    )
    say(f"The portal no longer shows {changed.name}. Its captures can still be found there.")


@collections.command()
def keep(context: typer.Context, crawl: Trial) -> None:
    """Keep a trial crawl. It becomes as public as any other."""
    trials.end(open_archive(context).rulebook, crawl, trials.KEPT, Author.of_process().name)
    say(plain(f"Kept {crawl}. It is no longer on trial."))


@collections.command()
def discard(context: typer.Context, crawl: Trial) -> None:
    """Erase a trial crawl for good. Later crawls may fetch the same URLs.

    If it is stopped, the trial stays hidden. Run it again.
    """
    from archiver.ops import erasure
    from pipelines import rewriting
    from pipelines.commands.index import ProgressLines

    archive, author = open_archive(context), Author.of_process().name
    trials.require(archive.rulebook, crawl)
    erased = 0
    if any(each.name == crawl for each in archive.storage.crawls()):
        plan = erasure.plan(archive.storage, crawl=crawl, reason="A discarded trial", author=author)
        erased = rewriting.erase(archive.storage, archive.settings, plan, ProgressLines()).captures
    trials.end(archive.rulebook, crawl, trials.DISCARDED, author)
    say(plain(f"Discarded {crawl}, and erased its {counted(erased, 'capture')}."))


@collections.command()
def export(context: typer.Context, name: Name) -> None:
    """Make the WACZ file that the console, and if you choose the portal, offers for download.

    It holds what the public may see. To write it elsewhere: archiver export --collection NAME
    """
    from pipelines.export.collection import export_download

    archive = open_archive(context)
    found = stored.named(archive.storage, name)
    made, counts = export_download(archive.storage, archive.views, archive.settings.index, found)
    for line in counts.unreadable:
        say(plain(line))
    say(f"Wrote {counted(made.captures, 'capture')} to {made.path} ({byte_size(made.size)}).")
    if counts.unreadable:
        raise typer.Exit(1)


def _changes(given: dict[str, Any], subjects: list[str] | None) -> dict[str, Any]:
    """The fields that options were given for."""
    readers = dict.fromkeys(_LINES, one_line) | {"description": paragraphs, "rights": paragraphs}
    changes: dict[str, Any] = {
        name: read(given[name]) for name, read in readers.items() if given[name] is not None
    }
    if subjects:
        changes["subjects"] = tuple(dict.fromkeys(filter(None, map(one_line, subjects))))
    if (pages := given["max_pages"]) is not None:
        if pages and not (pages.isdecimal() and len(pages) < 13 and int(pages)):
            raise UsageError(f"{pages!r} is not a number of pages. Write it like 5000.")
        changes["max_pages"] = int(pages) if pages else None
    return changes


def _titled(collection: CuratedCollection) -> CuratedCollection:
    return collection if collection.title else replace(collection, title=collection.name)


def _check_new_series(archive: Archive, old: CuratedCollection | None, series: str) -> None:
    for other in stored.every(archive.storage):
        if other.series == series:
            raise UsageError(f"The series {series!r} belongs to the collection {other.name}.")
    if old:
        _require_no_trial(archive, old)


def _require_no_trial(archive: Archive, collection: CuratedCollection) -> None:
    own = {crawl.name for crawl in collection.crawls(archive.storage.crawls())}
    if undecided := own & trials.on_trial(archive.rulebook):
        raise UsageError(
            plain(f"The crawl {min(undecided)} is on trial. Keep or discard it first.")
        )


def _as_object(collection: CuratedCollection) -> dict[str, Any]:
    return {name: value for name, value in asdict(collection).items() if name != "deleted"}


def _state(collection: CuratedCollection) -> str:
    published = collection.published
    return f"published {dates.readable(published)[:10]}" if published else "not published"
