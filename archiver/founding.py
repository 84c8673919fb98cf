"""Making a new archive for a country."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from babel import Locale
from babel.languages import get_official_languages, get_territory_language_info

from archiver.archive import Archive
from archiver.errors import ArchiverError, UsageError
from archiver.settings import loading, manual
from archiver.store import FolderStore

SCRAPY_CFG = """\
# Lets `scrapy crawl national` run from this folder.
[settings]
default = spiders.settings
"""

# CLDR names territories by ISO 3166, from which the DNS departs in one case.
_TLD_OF = {"GB": "uk"}


def country_scope(country: str) -> tuple[str, list[str], list[str]]:
    """A country's code, TLDs and languages, from its code, its TLD or its English name."""
    typed = country.strip().lstrip(".").upper()
    names = {c: name for c, name in Locale("en").territories.items() if c.isalpha() and c != "ZZ"}
    aliases = {name.upper(): c for c, name in names.items()}
    aliases |= {tld.upper(): c for c, tld in _TLD_OF.items()}
    code = aliases.get(typed, typed)
    if code not in names:
        raise UsageError(f"{country!r} is not a country. Give its two-letter code, such as pt.")
    spoken = get_territory_language_info(code)
    tags = list(get_official_languages(code, de_facto=True))
    tags = tags or sorted(spoken, key=lambda tag: -spoken[tag]["population_percent"])[:1]  # type: ignore[operator]
    languages = [tag.partition("_")[0] for tag in tags if tag != "und"]
    return code.lower(), [_TLD_OF.get(code, code.lower())], list(dict.fromkeys(languages))


def create(
    folder: Path, country: str, contact: str, settings: Mapping[str, Any] | None = None
) -> Archive:
    """Write archive.toml, with `settings` (by dotted key) in force. No server is contacted."""
    path = folder / loading.FILE_NAME
    if path.exists():
        raise ArchiverError(f"{folder} is an archive already. To change it, edit {path}.")
    if not contact.strip():
        raise UsageError("The contact is empty. Give a web page or e-mail address for webmasters.")
    code, tlds, languages = country_scope(country)
    chosen = {
        "archive.contact": contact.strip(),
        "archive.country": code,
        "scope.tlds": tlds,
        "scope.languages": languages,
        **(settings or {}),
    }
    loading.validate({}, chosen, path)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(manual.commented_toml(chosen), encoding="utf-8")
    if not (folder / "scrapy.cfg").exists():
        (folder / "scrapy.cfg").write_text(SCRAPY_CFG, encoding="utf-8")
    archive = Archive.open(folder)
    store = archive.stores.primary
    if isinstance(store, FolderStore) and store.root.is_relative_to(archive.root):
        # Readers take a missing folder for a disk that is not mounted.
        store.create()
    return archive
