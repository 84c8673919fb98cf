"""Recognising place names in text.

Nearly any name is also a word, a surname or a product somewhere, so each needs evidence from the
words around it, and the less known the place, the more. docs/guides/search.md lists the rules.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import cache, lru_cache
from importlib.resources import files
from itertools import zip_longest
from typing import NamedTuple

from archiver.extract.places.gazetteer import CAPITALISED, Gazetteer, GazetteerEntry
from archiver.model.places import Place

MAX_CHARACTERS = 100_000
#: Of each name, so many occurrences are judged.
_MAX_OCCURRENCES = 20
_CONTEXT = 40
#: A town of the first size needs only to stand inside a sentence. One of the second, after "of".
_METROPOLIS, _CITY = 500_000, 100_000
#: These languages write every noun with a capital.
_CAPITALISED_NOUNS = "de", "lb"

#: A name that touches one of these is part of a path, an address or an identifier.
_JOINED_BEFORE, _JOINED_AFTER = re.compile(r"[\w/\\_@=.$-]"), re.compile(r"[\w/\\_@=(]|[.:-]\w")
_NEXT_WORD_OR_VERSION = re.compile(r" (?:([^\W\d])|\d+\.\d)")
_POSTCODE = re.compile(r"(?<![\w.-])(?:\d{4}-\d{3}|\d{5}|\d{2}-\d{3}|\d{4} (?![KMGT]B)[A-Z]{2}) $")
_QUALIFIER = re.compile(r", | \(| [-–] ")
_LIST_SEPARATOR = re.compile(r", |,? (?:e|y|et|and|und|i|og|och|en|și|a|и) ")


class _Cues(NamedTuple):
    prepositions: frozenset[str]
    with_article: frozenset[str]
    nouns: frozenset[str]
    of: frozenset[str]


class _Evidence(Enum):
    NONE = auto()
    #: It counts if the text names another town, or this one's country.
    WEAK = auto()
    #: Like WEAK, and it also counts if the name is no word of the text's language.
    FAIR = auto()
    ENOUGH = auto()


class _Mention(NamedTuple):
    start: int
    end: int
    name: str


def places_named(text: str, language: str | None, gazetteer: Gazetteer) -> list[Place]:
    """The places that a text gives evidence of, the most often named first."""
    text = text[:MAX_CHARACTERS]
    if not (mentions := _mentions(text, gazetteer)):
        return []
    found = _TextEvidence(text, language, gazetteer, mentions).places()
    return [place for place, _ in Counter(found).most_common()]


@cache
def _cue_lists() -> dict[str, dict[str, str]]:
    return tomllib.loads((files(__package__) / "cues.toml").read_text("utf-8"))


@lru_cache(maxsize=200)
def _cues(language: str | None) -> _Cues:
    lists = _cue_lists()
    words = (lists[kind].get(language or "", "") for kind in ("in", "in_the", "town"))
    return _Cues(*(frozenset(each.split()) for each in (*words, str(lists["of"]))))


@cache
def _dictionary(language: str) -> Mapping[str, str] | None:
    """It takes about a second to load, so it is asked last."""
    from simplemma.strategies.dictionaries import StreamDictionaryFactory

    try:
        return StreamDictionaryFactory().get_dictionary({"no": "nb"}.get(language, language))
    except ValueError:
        return None


def _mentions(text: str, gazetteer: Gazetteer) -> list[_Mention]:
    """The longest names, in order. Most texts have few, and are scanned only once."""
    words = set(CAPITALISED.findall(text))
    names = (
        name
        for word in gazetteer.by_word.keys() & words
        for name in gazetteer.by_word[word]
        if name == word or words.issuperset(CAPITALISED.findall(name))
    )
    found = (
        _Mention(at, at + len(name), name)
        for name in names
        for at in _offsets(text, name)
        if not (at and _JOINED_BEFORE.match(text, at - 1))
        and not _JOINED_AFTER.match(text, at + len(name))
    )
    mentions: list[_Mention] = []
    for mention in sorted(found, key=lambda each: (each.start, -each.end)):
        if not mentions or mention.start >= mentions[-1].end:
            mentions.append(mention)
    return mentions


def _offsets(text: str, word: str) -> Iterator[int]:
    at = -1
    for _ in range(_MAX_OCCURRENCES):
        if (at := text.find(word, at + 1)) < 0:
            return
        yield at


class _TextEvidence:
    """Judges the mentions in one text."""

    def __init__(
        self, text: str, language: str | None, gazetteer: Gazetteer, mentions: list[_Mention]
    ) -> None:
        self._text, self._cues, self._mentions = text, _cues(language), mentions
        self._names = gazetteer.names
        self._national_language = language if language in gazetteer.languages else None
        self._other_uses: dict[str, bool] = {}

    def places(self) -> Iterator[Place]:
        judged = list(self._judged())
        certain = {place for _, place, evidence in judged if evidence is _Evidence.ENOUGH}
        has_town = any(place.geonameid for place in certain)
        countries = {place.country for place in certain}
        for name, place, evidence in judged:
            if (
                has_town
                or place.country in countries
                or (evidence is _Evidence.FAIR and self._is_no_word(name))
            ):
                yield place

    def _judged(self) -> Iterator[tuple[str, Place, _Evidence]]:
        previous = None
        for mention, following in zip_longest(self._mentions, self._mentions[1:]):
            if entry := self._qualified(mention, following):
                evidence = _Evidence.ENOUGH
            else:
                entry = self._names[mention.name][0]
                evidence = self._evidence(mention, entry, previous, following)
            if evidence is not _Evidence.NONE:
                previous = mention
                yield mention.name, entry.place, evidence

    def _is_no_word(self, name: str) -> bool:
        words = _dictionary(self._national_language) if self._national_language else None
        spellings = name.lower(), name if self._national_language in _CAPITALISED_NOUNS else ""
        return words is not None and not any(word and word in words for word in spellings)

    def _qualified(self, mention: _Mention, following: _Mention | None) -> GazetteerEntry | None:
        """The town, if its country follows it."""
        if not following or not _QUALIFIER.fullmatch(self._text, mention.end, following.start):
            return None
        country = self._names[following.name][0].place
        towns = (e for e in self._names[mention.name] if e.place.geonameid)
        matching = (e for e in towns if e.place.country == country.country)
        return None if country.geonameid else next(matching, None)

    def _evidence(
        self,
        mention: _Mention,
        entry: GazetteerEntry,
        previous: _Mention | None,
        following: _Mention | None,
    ) -> _Evidence:
        """`previous` is the last mention that had any."""
        after = _NEXT_WORD_OR_VERSION.match(self._text, mention.end)
        if after and (not after[1] or after[1].isupper()):
            return _Evidence.NONE
        cues, before = self._cues, self._before(mention)
        last, earlier, *_ = *reversed(before.lower().split()), "", ""
        is_likely = entry.is_national or entry.is_well_known
        if is_likely and (last in cues.nouns or (last in cues.of and earlier in cues.nouns)):
            return _Evidence.ENOUGH
        if entry.is_national and _POSTCODE.search(before):
            return _Evidence.ENOUGH
        is_located = last in cues.prepositions or last in cues.with_article
        # The archive's own large towns are meant far more often than their namesakes.
        if is_located and entry.is_national and entry.is_well_known:
            return _Evidence.ENOUGH
        if (self._follows_name(mention) and not is_located) or self._has_other_use(mention.name):
            return _Evidence.NONE
        is_compound = " " in mention.name or "-" in mention.name
        if entry.is_well_known:
            if is_compound or not entry.place.geonameid or self._are_listed(mention, following):
                return _Evidence.ENOUGH
            if last[-1:].isalpha() or last[-1:] == ",":
                # "The firemen of Braga", but not "of the Centre of Studies".
                then = self._text[mention.end : mention.end + _CONTEXT].split()[:1]
                is_of = last in cues.of and cues.of.isdisjoint(then)
                is_large = entry.population >= (_CITY if is_of else _METROPOLIS)
                return _Evidence.ENOUGH if is_large else _Evidence.FAIR
        if last in cues.prepositions:
            return _Evidence.ENOUGH if is_compound else _Evidence.FAIR
        if entry.is_national and mention.name.count(" ") > 1 and (is_located or last in cues.of):
            return _Evidence.ENOUGH
        is_weak = is_located or self._are_listed(previous, mention)
        return _Evidence.WEAK if is_weak else _Evidence.NONE

    def _before(self, mention: _Mention) -> str:
        return self._text[max(mention.start - _CONTEXT, 0) : mention.start].rpartition("\n")[2]

    def _are_listed(self, one: _Mention | None, other: _Mention | None) -> bool:
        return bool(one and other and _LIST_SEPARATOR.fullmatch(self._text, one.end, other.start))

    def _follows_name(self, mention: _Mention) -> bool:
        """Whether it stands as a surname would, or ends the name of a street or a product."""
        before = self._before(mention)
        word = before.removesuffix(" ").replace("/", " ").rpartition(" ")[2].lstrip('("“«')
        is_title = len(word) <= 4 and word.endswith(".") and word.istitle()
        if not before.endswith(" ") or any(word.lower() in cues for cues in self._cues):
            return False
        # One or two letters are an article at the start of a sentence.
        return is_title or (len(word) > 2 and word[0].isupper() and word.isalpha())

    def _has_other_use(self, name: str) -> bool:
        """Whether the text also has it as a common word, or as a part of someone's name."""
        if name not in self._other_uses:
            text, lower = self._text, name.lower()
            ends = (at + 1 + len(lower) for at in _offsets(text, f" {lower}"))
            is_word = any(not _JOINED_AFTER.match(text, end) for end in ends)
            own = (mention for mention in self._mentions if mention.name == name)
            is_country = not self._names[name][0].place.geonameid
            self._other_uses[name] = is_word or (
                not is_country and any(map(self._follows_name, own))
            )
        return self._other_uses[name]
