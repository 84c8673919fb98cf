"""Writes the settings files of a new archive."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from archiver.errors import ArchiverError, UsageError
from archiver.ops import countries
from archiver.settings import loading, manual

SCRAPY_CFG = """\
# Lets `scrapy crawl national` run from this folder.
[settings]
default = spiders.settings
"""


def write_settings(
    folder: Path, country: str, contact: str, settings: Mapping[str, Any] | None = None
) -> None:
    """Write archive.toml, with `settings` (by dotted key) in force. No server is contacted."""
    path = folder / loading.FILE_NAME
    if path.exists():
        raise ArchiverError(f"{folder} is an archive already. To change it, edit {path}.")
    if not contact.strip():
        raise UsageError("The contact is empty. Give a web page or e-mail address for webmasters.")
    code = countries.country_code(country)
    values = {
        "archive.contact": contact.strip(),
        "archive.country": code.lower(),
        "scope.tlds": countries.national_tlds(code),
        "scope.languages": countries.official_languages(code),
        # Common robots.txt lists block the program's own name.
        "crawl.user_agent": f"{code.lower()}-webarchive",
        **(settings or {}),
    }
    loading.validate({}, values, path)
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(manual.commented_toml(values), encoding="utf-8")
    if not (folder / "scrapy.cfg").exists():
        (folder / "scrapy.cfg").write_text(SCRAPY_CFG, encoding="utf-8")
