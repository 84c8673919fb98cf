"""Reading gettext catalogs: the standard ones, and an operator's own."""

import gettext
import io
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po

from archiver.errors import UsageError
from archiver.settings import Settings
from archiver.translation.language import SOURCE, Language, locale_of
from archiver.userfiles.text import read_text

CATALOGS = Path(__file__).with_name("locale")


def all_languages(root: Path, settings: Settings) -> list[Language]:
    """Every language that has a catalog, English first."""
    return [_language(code, paths) for code, paths in _catalog_files(root, settings).items()]


def named_language(root: Path, settings: Settings, typed: str) -> Language:
    """The language with this code, as a user typed it. `pt-PT` finds `pt`."""
    files = _catalog_files(root, settings)
    codes, wanted = {code.lower(): code for code in files}, typed.replace("_", "-").lower()
    if code := codes.get(wanted) or codes.get(wanted.partition("-")[0]):
        return _language(code, files[code])
    raise UsageError(f"The language {typed!r} has no catalog. Choose among: {', '.join(files)}.")


def portal_languages(root: Path, settings: Settings) -> list[Language]:
    """The languages that the portal offers, the default first."""
    files = _catalog_files(root, settings)
    codes = [code.replace("_", "-") for code in settings.portal.languages or ()]
    if missing := [code for code in codes if code not in files]:
        raise UsageError(
            f"portal.languages names {missing[0]}, which has no catalog. Put {missing[0]}.po in "
            f"the folder that portal.translations names, or choose among: {', '.join(files)}."
        )
    codes = codes or [*(code for code in settings.scope.languages or () if code in files), *files]
    return [_language(code, files[code]) for code in dict.fromkeys(codes)]


def _catalog_files(root: Path, settings: Settings) -> dict[str, list[Path]]:
    """Each language's files, `ro.po` and `ro/*.po`. The operator's come first, and so win."""
    folders = [CATALOGS]
    if name := settings.portal.translations:
        folders.insert(0, own := root / Path(name).expanduser())
        if not own.is_dir():
            raise UsageError(
                f"portal.translations names {own}, but there is no such folder. "
                "Correct the setting, or leave it out."
            )
    files: dict[str, list[Path]] = {SOURCE: []}
    for folder in folders:
        for path in [*sorted(folder.glob("*.po")), *sorted(folder.glob("*/*.po"))]:
            code = path.stem if path.parent == folder else path.parent.name
            files.setdefault(code.replace("_", "-"), []).append(path)
    return files


def _language(code: str, paths: Sequence[Path]) -> Language:
    try:
        locale = locale_of(code)
    except (UnknownLocaleError, ValueError):
        raise UsageError(
            f"{paths[0]} is not named after a language. Name it like ro.po or pt_BR.po."
        ) from None
    translations = gettext.NullTranslations()
    for path in paths:
        compiled = _compile(path, read_text(path), locale)
        translations.add_fallback(gettext.GNUTranslations(io.BytesIO(compiled)))
    return Language(code, locale, translations)


@lru_cache(maxsize=64)
def _compile(path: Path, text: str, locale: Locale) -> bytes:
    compiled = io.BytesIO()
    write_mo(compiled, _parse(path, text, locale))
    return compiled.getvalue()


def _parse(path: Path, text: str, locale: Locale) -> Catalog:
    try:
        catalog = read_po(io.StringIO(text, newline=None), locale, abort_invalid=True)
    except (PoFileError, ValueError) as error:
        raise UsageError(f"{path} is not a gettext catalog: {error}.") from None
    catalog.charset = "utf-8"
    for message in list(catalog):
        # Babel would fill an empty plural with English, and so hide the standard catalog's.
        if message.pluralizable and not any(message.string or ()):
            catalog.delete(message.id, message.context)
    # A wrong placeholder would otherwise break a page only when a visitor reached it.
    for message, problems in catalog.check():
        raise UsageError(f"{path}, line {message.lineno}: {problems[0]}. Correct that translation.")
    return catalog
