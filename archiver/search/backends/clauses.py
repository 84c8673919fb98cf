"""The engine-neutral form of a query: a tree of conditions on the index's fields."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from archiver.search.backends.fields import IndexField


@dataclass(frozen=True, slots=True)
class Occurs:
    """A term, or several in a row. It scores `weight` times BM25's factor for frequency and length.

    The weight includes the word's IDF, which an engine would compute separately for each field,
    stem and shard. With `slop`, the terms may be that many positions out of place.
    """

    field: IndexField
    terms: tuple[str, ...]
    weight: float
    slop: int = 0


@dataclass(frozen=True, slots=True)
class OneOf:
    """The field holds one of the values. It scores `weight`."""

    field: IndexField
    values: Collection[str] | Collection[int]
    weight: float = 0


@dataclass(frozen=True, slots=True)
class Between:
    """The field holds a value from `low` to `high`, both included. Text must be alphanumeric."""

    field: IndexField
    low: str | int
    high: str | int


@dataclass(frozen=True, slots=True)
class StartsWith:
    """The field holds a term that begins so. It scores `weight`."""

    field: IndexField
    prefix: str
    weight: float = 0


@dataclass(frozen=True, slots=True)
class Resembles:
    """The field holds a term within so many edits of this one."""

    field: IndexField
    term: str
    edits: int


@dataclass(frozen=True, slots=True)
class All:
    """Every one of `required` and none of `excluded`. With nothing required, that is any version.

    It scores the sum of what is required and of the `bonuses` that match.
    """

    required: tuple["Clause", ...] = ()
    excluded: tuple["Clause", ...] = ()
    bonuses: tuple["Clause", ...] = ()


@dataclass(frozen=True, slots=True)
class Either:
    """At least one of the choices. It scores the sum of those that match."""

    choices: tuple["Clause", ...]


#: OpenSearch takes 65,536 values in one clause.
_MAX_VALUES = 60_000

Clause = Occurs | OneOf | Between | StartsWith | Resembles | All | Either

EVERYTHING = All()
NOTHING = Either(())


def both(*clauses: Clause) -> Clause:
    """The conjunction, flattened, since engines are faster with flat ones."""
    required: list[Clause] = []
    excluded: list[Clause] = []
    bonuses: list[Clause] = []
    for clause in clauses:
        if type(clause) is All:
            required += clause.required
            excluded += clause.excluded
            bonuses += clause.bonuses
        elif is_nothing(clause):
            return NOTHING
        else:
            required.append(clause)
    if len(required) == 1 and not (excluded or bonuses):
        return required[0]
    return All(tuple(required), tuple(excluded), tuple(bonuses))


def is_nothing(clause: Clause) -> bool:
    return type(clause) is Either and not clause.choices


def either(*clauses: Clause) -> Clause:
    choices = [
        each
        for clause in clauses
        for each in (clause.choices if isinstance(clause, Either) else (clause,))
    ]
    return choices[0] if len(choices) == 1 else Either(tuple(choices))


def without(*clauses: Clause) -> Clause:
    return All(excluded=tuple(clause for clause in clauses if not is_nothing(clause)))


def one_of(field: IndexField, values: Collection[str] | Collection[int]) -> Clause:
    if len(values) <= _MAX_VALUES:
        return OneOf(field, values) if values else NOTHING
    listed: list[Any] = list(values)
    starts = range(0, len(listed), _MAX_VALUES)
    return either(*(OneOf(field, listed[start : start + _MAX_VALUES]) for start in starts))
