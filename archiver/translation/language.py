"""A language's translations, and its formats for dates and numbers."""

import gettext
from dataclasses import dataclass

from babel import Locale
from babel.dates import format_date, format_skeleton
from babel.numbers import (
    format_compact_decimal,
    format_decimal,
    format_percent,
    get_decimal_symbol,
    get_group_symbol,
)

from archiver.model.dates import to_datetime

#: The language that the messages are written in.
SOURCE = "en"
# CLDR's plain `en` and `pt` are those of the United States and Brazil.
_FORMATS = {"en": "en_GB", "pt": "pt_PT"}


@dataclass(frozen=True, slots=True)
class Language:
    """One language: its translations, and its formats for dates and numbers."""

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

    def fixed(self, value: float, decimals: int = 0) -> str:
        """A number with exactly this many decimals."""
        pattern = "#,##0" + ("." + "0" * decimals if decimals else "")
        return format_decimal(value, pattern, self.locale)

    def numerals(self, english: str) -> str:
        """Figures such as `1,234.5` with this language's separators."""
        symbols = {",": get_group_symbol(self.locale), ".": get_decimal_symbol(self.locale)}
        return english.translate(str.maketrans(symbols))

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


def locale_of(code: str) -> Locale:
    return Locale.parse(_FORMATS.get(code, code.replace("-", "_")))


ENGLISH = Language(SOURCE, locale_of(SOURCE), gettext.NullTranslations())
