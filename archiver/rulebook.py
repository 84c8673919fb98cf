"""Keeping access rules: in the store, which is the truth, and in the catalog, for servers."""

import dataclasses
import json
from collections.abc import Callable

from archiver.access import Gate, Rule, Visitor
from archiver.catalog import Catalog, rules
from archiver.store import layout
from archiver.store.replicated import Stores
from archiver.urls import Match


def encode(rule: Rule) -> str:
    return json.dumps(dataclasses.asdict(rule), indent=2) + "\n"


def decode(text: str | bytes) -> Rule:
    values = json.loads(text)
    return Rule(**values | {"match": Match(values["match"]), "networks": tuple(values["networks"])})


class Rulebook:
    def __init__(self, catalog: Catalog, writable_stores: Callable[[], Stores]) -> None:
        self._catalog = catalog
        self._writable_stores = writable_stores
        self._known: tuple[int, list[Rule]] = (0, [])

    def rules(self) -> list[Rule]:
        """Every rule, lifted ones too. Raises, and so refuses all, if they cannot be read."""
        with self._catalog.read() as connection:
            version = rules.version(connection)
            if version != self._known[0]:
                self._known = (version, [decode(text) for text in rules.every(connection)])
        return self._known[1]

    def gate(self, visitor: Visitor) -> Gate:
        return Gate.of(self.rules(), visitor)

    def save(self, rule: Rule) -> None:
        text = encode(rule)
        self._writable_stores().put(layout.rule_key(rule.id), text.encode())
        with self._catalog.write() as connection:
            rules.save(connection, rule.id, text)
