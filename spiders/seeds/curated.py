"""Reads a collection's seeds. A table may give each one a scope, a label and a note."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from archiver.errors import UsageError
from archiver.model.collection import (
    CuratedCollection,
    CuratedSeed,
    SeedScope,
    check_seed_count,
    collection_name,
    one_line,
    seed_key,
)
from archiver.userfiles.lists import ListFile
from spiders.seeds.lists import Seed, address_table, checked_seed, list_file

#: Headings, without case or accents.
_COLUMNS = {
    **dict.fromkeys(("scope", "ambito"), "scope"),
    **dict.fromkeys(("label", "title", "name", "titulo", "nome"), "label"),
    **dict.fromkeys(("note", "notes", "nota", "notas"), "note"),
}
_SCOPES = {scope.value: scope for scope in SeedScope} | {
    "pagina": SeedScope.PAGE,
    "pasta": SeedScope.FOLDER,
    "sitio": SeedScope.SITE,
    "dominio": SeedScope.DOMAIN,
}


@dataclass(frozen=True, slots=True)
class SeedDetails:
    """What a curator said of a seed. None leaves a detail as it was, or at its default."""

    scope: SeedScope | None = None
    label: str | None = None
    note: str | None = None

    def applied_to(self, seed: CuratedSeed) -> CuratedSeed:
        return replace(
            seed,
            scope=self.scope or seed.scope,
            label=seed.label if self.label is None else one_line(self.label),
            note=seed.note if self.note is None else one_line(self.note),
        )


GivenSeeds = list[tuple[Seed, SeedDetails]]


def read_curated(
    arguments: Iterable[str], details: SeedDetails, report: Callable[[str], None]
) -> GivenSeeds:
    """The seeds in URLs, domains and files. `details` hold wherever a table gives none."""
    found: GivenSeeds = []
    keys: set[str] = set()
    for number, argument in enumerate(arguments, 1):
        file = list_file(argument)
        for place, text, own in (
            _rows(file, details) if file else [(f"Seed {number}", argument, details)]
        ):
            if seed := checked_seed(place, text, report):
                _refuse_password(seed)
                found.append((seed, own))
                keys.add(seed_key(seed.url))
                check_seed_count(len(keys))
    return found


def with_seeds(collection: CuratedCollection, given: GivenSeeds) -> CuratedCollection:
    """Add seeds. One that the collection has, under any spelling, takes the details given."""
    seeds = {seed_key(seed.url): seed for seed in collection.seeds}
    for seed, details in given:
        key = seed_key(seed.url)
        known = seeds.get(key) or CuratedSeed(
            url=seed.url, bare=seed.bare, scope=SeedScope.implied_by(seed.url)
        )
        if not seed.bare:
            known = replace(known, url=seed.url, bare=False)
        seeds[key] = details.applied_to(known)
    return replace(collection, seeds=tuple(seeds.values()))


def _rows(file: ListFile, details: SeedDetails) -> Iterator[tuple[str, str, SeedDetails]]:
    table = address_table(file)
    rows, columns, reached = table.rows(), dict[str, int](), 0
    cells: list[str] = []
    for index, (number, text) in enumerate(table.addresses()):
        while reached < number:
            if index == 0 and cells:
                columns = _columns(cells)
            reached, cells = next(rows)
        own = {name: cells[i] for name, i in columns.items() if cells[i:] and cells[i] != text}
        file.check_encoding(number, text, " ".join(own.values()))
        place = f"{file.name}, line {number}"
        scope = _scope(place, own["scope"]) if own.get("scope") else details.scope
        label, note = own.get("label") or details.label, own.get("note") or details.note
        yield place, text, SeedDetails(scope, label, note)


def _columns(headings: list[str]) -> dict[str, int]:
    names = (_COLUMNS.get(collection_name(heading)) for heading in headings)
    return {name: index for index, name in enumerate(names) if name}


def _scope(place: str, typed: str) -> SeedScope:
    if scope := _SCOPES.get(collection_name(typed)):
        return scope
    raise UsageError(
        f"{place}: {typed[:100]!r} is not a scope. Write {', '.join(SeedScope)}, or nothing. "
        "Nothing was changed."
    )


def _refuse_password(seed: Seed) -> None:
    if seed.credential:
        raise UsageError(
            f"The seed {seed.url} has a password, and a collection stores none. Nothing was "
            "changed. Give the seed without it, and record the login in the site's settings."
        )
