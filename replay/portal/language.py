"""The portal's languages: their gettext catalogs, their formats, and which one a visitor gets."""

import gettext
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.dates import format_date, format_skeleton
from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po
from babel.numbers import format_compact_decimal, format_decimal, format_percent
from werkzeug.wrappers import Request

from archiver.errors import UsageError
from archiver.model.dates import to_datetime
from archiver.userfiles.text import read_text

CATALOGS = Path(__file__).with_name("locale")
#: The name of both the parameter and the cookie that hold a visitor's choice.
LANGUAGE_PARAMETER = "lang"
#: The language that the templates are written in.
SOURCE = "en"
# CLDR's plain `en` and `pt` are those of the United States and Brazil.
_FORMATS = {"en": "en_GB", "pt": "pt_PT"}


@dataclass(frozen=True, slots=True)
class PortalLanguage:
    """One language of the portal: its translations, and its formats for dates and numbers."""

    #: As HTML and HTTP write it: `pt`, `pt-BR`.
    code: str
    locale: Locale
    translations: gettext.NullTranslations

    @property
    def name(self) -> str:
        """The language's name in that language."""
        return _capitalize(str(Locale.parse(self.code, sep="-").display_name))

    def day(self, timestamp: str) -> str:
        return format_date(to_datetime(timestamp), "long", self.locale)

    def moment(self, timestamp: str) -> str:
        return f"{self.day(timestamp)}, {clock(timestamp)} UTC"

    def period(self, digits: str) -> str:
        """A year, month or day, from its 4, 6 or 8 digits."""
        if len(digits) == 4:
            return digits
        start = f"{digits}01"[:8] + "000000"
        if len(digits) == 6:
            return format_skeleton("yMMMM", to_datetime(start), locale=self.locale)
        return self.day(start)

    def number(self, value: float) -> str:
        return format_decimal(value, locale=self.locale)

    def roughly(self, count: int) -> str:
        """A compact number for a bar's label: `12K`."""
        return format_compact_decimal(count, locale=self.locale)

    def percent(self, share: float) -> str:
        return format_percent(share, "@@#%", self.locale) if share else "0%"

    def size(self, count: float) -> str:
        units = ["B", "kB", "MB", "GB", "TB", "PB"]
        while count >= 1000 and len(units) > 1:
            count, units = count / 1000, units[1:]
        return f"{self.number(round(count, 1))}\u00a0{units[0]}"

    def language_name(self, code: str) -> str:
        return _capitalize(self.locale.languages.get(code, code))

    def choose(self, texts: str | dict[str, str] | None) -> str | None:
        """This language's wording of a setting that may be a table by language."""
        if isinstance(texts, dict):
            return texts.get(self.code) or next(iter(texts.values()), None)
        return texts


def _capitalize(name: str) -> str:
    return name[:1].upper() + name[1:]


def clock(timestamp: str) -> str:
    return f"{timestamp[8:10]}:{timestamp[10:12]}:{timestamp[12:14]}"


def load_languages(
    configured: Sequence[str] | None, national: Sequence[str], own_folder: Path | None
) -> list[PortalLanguage]:
    """The languages to offer, the default first."""
    files: dict[str, list[Path]] = {SOURCE: []}
    for folder in filter(None, (own_folder, CATALOGS)):
        for path in sorted(folder.glob("*.po")):
            files.setdefault(path.stem.replace("_", "-"), []).append(path)
    codes = [code.replace("_", "-") for code in configured or ()]
    if missing := [code for code in codes if code not in files]:
        raise UsageError(
            f"portal.languages names {missing[0]}, which has no catalog. Put {missing[0]}.po in "
            f"the folder that portal.translations names, or choose among: {', '.join(files)}."
        )
    codes = codes or [*(code for code in national if code in files), *files]
    return [_language(code, files[code]) for code in dict.fromkeys(codes)]


def negotiate(languages: Sequence[PortalLanguage], request: Request) -> PortalLanguage:
    """The language just chosen, else the one chosen before, else the browser's."""
    by_code = {language.code: language for language in languages}
    accepted = (value for value, quality in request.accept_languages if quality)
    browser_codes = (
        code for value in accepted for code in (value, value.partition("-")[0].lower())
    )
    # In a replay address, the parameters are the archived URL's own.
    chosen = None if request.path.startswith("/web/") else request.args.get(LANGUAGE_PARAMETER)
    for code in (chosen, request.cookies.get(LANGUAGE_PARAMETER), *browser_codes):
        if code in by_code:
            return by_code[code]
    return languages[0]


def _language(code: str, paths: Sequence[Path]) -> PortalLanguage:
    try:
        locale = Locale.parse(_FORMATS.get(code, code.replace("-", "_")))
    except (UnknownLocaleError, ValueError):
        raise UsageError(
            f"{paths[0]} is not named after a language. Name it like ro.po or pt_BR.po."
        ) from None
    translations = gettext.NullTranslations()
    for path in paths:
        compiled = io.BytesIO()
        write_mo(compiled, _read_catalog(path, locale))
        translations.add_fallback(gettext.GNUTranslations(io.BytesIO(compiled.getvalue())))
    return PortalLanguage(code, locale, translations)


def _read_catalog(path: Path, locale: Locale) -> Catalog:
    try:
        catalog = read_po(io.StringIO(read_text(path), newline=None), locale, abort_invalid=True)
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
