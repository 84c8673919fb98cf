"""The operator's categories of sites. They cannot be rebuilt, so they are kept in the store."""

import json
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from archiver import urls
from archiver.errors import Damaged, Missing, NotArchived, UsageError
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.urls import KeyRange, Match

_MAX_PATH_LENGTH = 200


@lru_cache(maxsize=50_000)
def site_keys(typed: str) -> tuple[KeyRange, ...]:
    """The keys of a host and all under it, or of a folder such as `a.pt/news/`."""
    name = normalize_site(typed)
    return urls.key_ranges(name, Match.PREFIX if "/" in name else Match.DOMAIN)


def normalize_site(typed: str) -> str:
    """`a.pt` for `https://www.a.pt/` or `*.a.pt`; `a.pt/news/` keeps its folder."""
    url = urls.typed_url(typed.strip().removeprefix("*").lstrip(".").rstrip("*"))
    host, _, rest = url.partition("://")[2].partition("/")
    host = host.rpartition("@")[2]
    host = host.removeprefix("www.") if host.count(".") > 1 else host
    return f"{host}/{rest}" if rest else host


def normalize_path(typed: str) -> str:
    """`News/Sport` for `News / Sport/`."""
    path = "/".join(filter(None, (" ".join(name.split()) for name in typed.split("/"))))
    if not (path and path.isprintable() and len(path) <= _MAX_PATH_LENGTH):
        raise UsageError(
            f"{typed!r} cannot name a category. Use 1 to {_MAX_PATH_LENGTH} printable characters, "
            "with / before a subcategory: News/Sport."
        )
    return path


@lru_cache(maxsize=10_000)
def _comparable(path: str) -> str:
    """Without case or accents, and ending in a slash."""
    letters = unicodedata.normalize("NFKD", normalize_path(path).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)) + "/"


@dataclass(frozen=True, slots=True)
class Categories:
    """A tree of categories, and the sites in each."""

    #: The sites put directly in each category, by its path.
    sites: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def paths(self) -> list[str]:
        """Every category, each followed by its subcategories."""
        split = [path.split("/") for path in self.sites]
        found = {"/".join(names[: n + 1]) for names in split for n in range(len(names))}
        return sorted(found, key=lambda path: _comparable(path).split("/"))

    def within(self, path: str) -> list[str]:
        """The sites of a category and of its subcategories."""
        return sorted({site for name in self._under(path) for site in self.sites[name]})

    def keys(self, path: str) -> list[KeyRange]:
        """The URL key ranges of a category. A subcategory may be named without its parents."""
        name = _comparable(path)
        named = (
            [path]
            if self._under(path)
            else [p for p in self.paths() if _comparable(p).endswith(f"/{name}")]
        )
        return [keys for each in named for site in self.within(each) for keys in site_keys(site)]

    def adding(self, rows: Iterable[tuple[str, str]]) -> "Categories":
        """A copy with these (category, site) rows. An existing category keeps its spelling."""
        spellings = {_comparable(path): path for path in self.paths()}
        sites = {path: set(members) for path, members in self.sites.items()}
        for typed, site in rows:
            path = ""
            for name in normalize_path(typed).split("/"):
                longer = f"{path}/{name}".lstrip("/")
                path = spellings.setdefault(_comparable(longer), longer)
            # A word alone is a mistake, unless it is written as a whole TLD: *.pt or .pt.
            if "." not in (name := normalize_site(site)).partition("/")[0] and "." not in site[:2]:
                raise UsageError(
                    f"{site!r} is not a site. Write it like abola.pt. Nothing was changed."
                )
            sites.setdefault(path, set()).add(name)
        return Categories({path: tuple(sorted(members)) for path, members in sites.items()})

    def removing(self, path: str, sites: Iterable[str] = (), *, only: bool = False) -> "Categories":
        """A copy without these sites (by default, all) in a category and its subcategories.

        With `only`, the subcategories keep theirs.
        """
        names = self._under(path)
        if only:
            names = [name for name in names if _comparable(name) == _comparable(path)]
        if not names:
            raise NotArchived(f"There is no category {path!r}. To list them: archiver categories")
        members = {site for name in names for site in self.sites[name]}
        removed = set(map(normalize_site, sites)) or members
        if unknown := sorted(removed - members):
            raise NotArchived(f"{', '.join(unknown)} is not in {path}. Nothing was changed.")
        kept = {name: tuple(s for s in self.sites[name] if s not in removed) for name in names}
        return Categories({name: left for name, left in {**self.sites, **kept}.items() if left})

    def _under(self, path: str) -> list[str]:
        start = _comparable(path)
        return [name for name in self.sites if _comparable(name).startswith(start)]


def load(storage: Storage) -> Categories:
    try:
        stored = json.loads(storage.stores.get(layout.CATEGORIES_KEY))
        return Categories({path: tuple(sites) for path, sites in stored.items()})
    except Missing:
        return Categories()
    except (ValueError, TypeError, AttributeError):
        raise Damaged(
            f"{layout.CATEGORIES_KEY} in the store cannot be read. Copy it from a replica or a "
            "backup, or load the categories again: archiver categories load FILE --replace"
        ) from None


def save(storage: Storage, categories: Categories) -> None:
    text = json.dumps(dict(sorted(categories.sites.items())), indent=2, ensure_ascii=False)
    storage.writable_stores().put(layout.CATEGORIES_KEY, f"{text}\n".encode())
