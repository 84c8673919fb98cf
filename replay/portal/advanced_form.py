"""From the fields of the advanced form to a query, and back."""

import re
from collections.abc import Iterator, Mapping

FIELDS = ("words", "phrase", "any", "without", "title", "inurl", "link")
_WORD_OR_PHRASE = re.compile(r'"([^"]+)"|([^\s",]+)')
_TERM = r'(?:"[^"]+"|[^\s",()]+)'
#: How each field ends a query, from the last to the first. `words` is what is left.
_ENDINGS = {
    "link": r"link:(\S+)",
    "inurl": rf"inurl:({_TERM})",
    "title": rf"title:({_TERM})",
    "without": rf"-({_TERM})",
    "any": rf"\(({_TERM}(?: OR {_TERM})+)\)",
    "phrase": r'"([^"]+)"',
}
_REPEATED = ("inurl", "title", "without")
#: A longer query was not made by the form, and is not worth the time to split.
_MAX_SPLIT = 1000


def to_query(typed: Mapping[str, str]) -> str:
    return " ".join(_clauses(typed))


def to_fields(query: str) -> dict[str, str]:
    """The fields that make exactly this query. If there are none, it is all in `words`."""
    empty = dict.fromkeys(FIELDS, "")
    fields, rest = dict(empty), query[:_MAX_SPLIT]
    for name, ending in _ENDINGS.items():
        while found := re.search(rf"(?:^| ){ending}$", rest):
            value = found[1].replace(" OR ", " ") if name == "any" else found[1]
            fields[name], rest = f"{value} {fields[name]}".strip(), rest[: found.start()]
            if name not in _REPEATED:
                break
    fields["words"] = rest
    return fields if to_query(fields) == query else empty | {"words": query}


def _clauses(typed: Mapping[str, str]) -> Iterator[str]:
    if typed["words"]:
        yield typed["words"]
    if phrase := typed["phrase"].replace('"', " ").split():
        yield f'"{" ".join(phrase)}"'
    if choices := _terms(typed["any"]):
        yield f"({' OR '.join(choices)})" if len(choices) > 1 else choices[0]
    yield from (f"-{term}" for term in _terms(typed["without"]))
    for field in ("title", "inurl"):
        yield from (f"{field}:{term}" for term in _terms(typed[field]))
    if typed["link"]:
        yield "link:" + typed["link"].replace(" ", "%20")


def _terms(text: str) -> list[str]:
    """Words and phrases, in quotes wherever they could be taken for operators."""
    terms = (phrase or word for phrase, word in _WORD_OR_PHRASE.findall(text))
    return [term if term.isalnum() and not term.isupper() else f'"{term}"' for term in terms]
