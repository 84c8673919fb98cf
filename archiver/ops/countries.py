"""A country's top-level domains and official languages.

Countries and languages come from Unicode CLDR, through Babel. TLDs in other scripts come from the
Public Suffix List that tldextract bundles.
"""

import re
from importlib.resources import files

from babel import Locale
from babel.languages import get_official_languages, get_territory_language_info

from archiver.errors import UsageError

# CLDR names territories by ISO 3166, and the DNS differs in one case.
_TLD_OF = {"GB": "uk"}
# The list introduces each with a comment like `// xn--qxam ("el", Greek) : GR`.
_IDN_COUNTRY_TLD = re.compile(r"^// (xn--[a-z0-9-]+) \(.*\) : ([A-Z]{2})$", re.M)
# TLDs of a nation, region or city. IANA classes them as generic, and gives them no country.
_GEOGRAPHIC_TLDS = {
    "AE": "abudhabi dubai ابوظبي",
    "AT": "tirol wien",
    "AU": "melbourne sydney",
    "BE": "brussels gent vlaanderen",
    "BR": "rio",
    "CA": "quebec",
    "CH": "swiss zuerich",
    "CN": "公司 网络 政务 公益 广东 佛山",
    "DE": "bayern berlin cologne hamburg koeln nrw ruhr saarland",
    "ES": "barcelona cat eus gal madrid",
    "FI": "helsinki",
    "FR": "alsace bzh corsica paris",
    "GB": "cymru london scot wales",
    "IE": "irish",
    "IQ": "krd",
    "JP": "kyoto nagoya okinawa osaka ryukyu tokyo yokohama",
    "NL": "amsterdam frl",
    "NZ": "kiwi",
    "RU": "su moscow tatar москва рус",
    "SE": "stockholm",
    "TR": "ist istanbul",
    "TW": "taipei",
    "US": "edu gov mil boston miami nyc vegas",
    "ZA": "capetown durban joburg",
}


def country_code(country: str) -> str:
    """The ISO 3166 code of a country given by its code, its country-code TLD or English name."""
    typed = country.strip().lstrip(".").upper()
    names = {c: name for c, name in Locale("en").territories.items() if c.isalpha() and c != "ZZ"}
    aliases: dict[str, str] = {name.upper(): c for c, name in names.items()}
    aliases |= {tld.upper(): c for c, tld in _TLD_OF.items()}
    aliases |= {tld.upper(): c for tld, c in _idn_tlds()}
    code = aliases.get(typed, typed)
    if code not in names:
        raise UsageError(f"{country!r} is not a country. Give its two-letter code, such as pt.")
    return code


def national_tlds(code: str) -> list[str]:
    """A country's TLDs, its own code first. Those in other scripts are given in Unicode."""
    other_scripts = [tld for tld, owner in _idn_tlds() if owner == code]
    geographic = _GEOGRAPHIC_TLDS.get(code, "").split()
    return [_TLD_OF.get(code, code.lower()), *other_scripts, *geographic]


def official_languages(code: str) -> list[str]:
    """The official national and regional languages, most spoken first; else the most spoken."""
    spoken = get_territory_language_info(code)
    tags = list(get_official_languages(code, regional=True, de_facto=True))
    tags = tags or sorted(spoken, key=lambda tag: -spoken[tag]["population_percent"])[:1]  # type: ignore[operator]
    return list(dict.fromkeys(tag.partition("_")[0] for tag in tags if tag != "und"))


def _idn_tlds() -> list[tuple[str, str]]:
    suffixes = (files("tldextract") / ".tld_set_snapshot").read_text(encoding="utf-8")
    found = _IDN_COUNTRY_TLD.findall(suffixes)
    return [(tld.encode().decode("idna"), code) for tld, code in found]
