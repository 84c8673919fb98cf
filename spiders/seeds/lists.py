"""Reads seeds from the command line and from files, such as a registry's domain list."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from archiver.errors import UsageError
from archiver.model.userinfo import mask_passwords
from archiver.urls import normalize, site
from archiver.userfiles.lists import ListFile, read_limited
from archiver.userfiles.table import AddressTable
from spiders.seeds.passwords import SiteCredential, credential_in

_MAX_ADDRESS = 8000
_PLAIN_DOMAIN = re.compile(r"(?!.*xn--)(?:[a-z0-9][a-z0-9-]{0,62}\.){1,3}[a-z]{2,24}")
_DOMAIN = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+(?:[a-z]{2,63}|xn--[a-z0-9-]+)")
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}|\[.*\]")
_LOCAL = re.compile(
    r"(?:\d+\.\d+\.\d+\.\d+|localhost|\[[0-9a-f:.]+\]|[^/:@]+\.[^/:@\d]+(?=:\d))(?:[:/]|$)"
)
_SCHEME = re.compile(r"https?:/", re.I)
_FINAL_DOT = re.compile(r"^([^/]*//[^/:]*)\.(?=[:/])")
_FILE_NAME = re.compile(r"[/~\\]|\.\.?/|[^.]*/|[^/]*\.(?:txt|csv|tsv|gz|lst|xlsx?|ods)$", re.I)
_SURROUNDING_CHARACTERS = ",; \t\xa0\u200b\u200e\u200f\u2060\"'“”‘’<>"


@dataclass(frozen=True, slots=True)
class Seed:
    """A URL to start from, with any password that was given in it."""

    #: Normalized. With no scheme, it is the first of its `url_variants`.
    url: str
    #: It was written with no scheme, so it is not known which variant responds.
    bare: bool = False
    credential: SiteCredential | None = None


def spellings(url: str) -> tuple[str, ...]:
    """The URLs to try for a seed with no scheme, in order, until one responds."""
    rest = url.partition("://")[2]
    other = rest.removeprefix("www.") if re.match(r"www\.[^/]+\.", rest) else f"www.{rest}"
    return tuple(f"{scheme}://{place}" for scheme in ("https", "http") for place in (rest, other))


def parse_seed(text: str) -> Seed | None:
    """A URL or a domain as a person writes it; None if it is neither."""
    text = text.strip() if _SCHEME.match(text) else text.strip(_SURROUNDING_CHARACTERS)
    if len(text) > _MAX_ADDRESS or "\ufffd" in text:
        return None
    if _PLAIN_DOMAIN.fullmatch(lower := text.lower()):
        return Seed(f"https://{lower}/", bare=True)
    if _SCHEME.match(text):
        return _validated_seed(text, _HOST, bare=False)
    if _LOCAL.match(lower) and "@" not in text.partition("/")[0]:
        return _validated_seed(f"http://{text}", _HOST, bare=False)
    text = text.removeprefix("//").removeprefix("*").removeprefix(".")
    if not text or text[0] in "/\\" or "@" in text.partition("/")[0]:
        return None
    return _validated_seed(f"https://{text}", _DOMAIN, bare=True)


def _validated_seed(text: str, hosts: re.Pattern[str], *, bare: bool) -> Seed | None:
    url = _FINAL_DOT.sub(r"\1", normalize(text) or "")
    if len(host := site(url)) > 253 or not hosts.fullmatch(host):
        return None
    return Seed(url, bare, credential_in(text, url))


def read_seeds(arguments: Iterable[str], report: Callable[[str], None]) -> Iterator[Seed]:
    """Each distinct seed in URLs, domains and files (`-` is standard input).

    A bad line is passed to `report` and skipped. A file that cannot be read raises an error before
    the first seed is yielded.
    """
    sources = [_source(argument, number) for number, argument in enumerate(arguments, 1)]
    seen: set[str] = set()
    while sources:
        place, found = sources.pop(0)
        for number, text in found:
            if (seed := checked_seed(f"{place} {number}", text, report)) is None:
                continue
            key = seed.url.removeprefix("https://") if seed.bare else seed.url
            # A seed may be repeated to give its password.
            if key not in seen or seed.credential:
                seen.add(key)
                yield seed


def checked_seed(place: str, text: str, report: Callable[[str], None]) -> Seed | None:
    """As `parse_seed`, and what is no seed is reported with its place."""
    if (seed := parse_seed(text)) is None:
        shown = mask_passwords(text[:_MAX_ADDRESS])[:100]
        report(f"{place}: {shown!r} is not a domain or a web address. Skipped.")
    return seed


def list_file(argument: str) -> ListFile | None:
    """The list that an argument names. None if the argument is itself meant as a seed."""
    if argument == "-":
        return ListFile("Standard input", read_limited(sys.stdin.buffer))
    if _SCHEME.match(argument) or not _names_a_file(argument):
        return None
    return ListFile(argument, _read_file(argument))


def address_table(file: ListFile) -> AddressTable:
    return AddressTable(file.text, lambda text: bool(parse_seed(text)), separators="\t;,| ")


def _source(argument: str, number: int) -> tuple[str, Iterable[tuple[int, str]]]:
    if file := list_file(argument):
        return f"{file.name}, line", _addresses(file)
    return "Seed", [(number, argument)]


def _addresses(file: ListFile) -> Iterator[tuple[int, str]]:
    for number, text in address_table(file).addresses():
        file.check_encoding(number, text)
        yield number, text


def _names_a_file(argument: str) -> bool:
    is_address = parse_seed(argument) is not None
    try:
        # An archive's folder may well be named after its site.
        if Path(argument).exists() and not (is_address and Path(argument).is_dir()):
            return True
    except (OSError, ValueError):
        return False
    is_word = not is_address and not re.search(r"[.:]", argument)
    return "://" not in argument and (is_word or bool(_FILE_NAME.match(argument)))


def _read_file(name: str) -> bytes:
    try:
        with Path(name).expanduser().open("rb") as file:
            return read_limited(file)
    except OSError as error:
        raise UsageError(
            f"Cannot read the seed list {mask_passwords(name)}: {error.strerror}.\n"
            "Give a file with one domain or URL a line, or an address like https://example.pt/."
        ) from None
