"""Asking other archives for the current request. All that it returns has passed our rules."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Literal, TypeVar

from flask import Flask, current_app, request

from archiver.access.other_archives import RemoteCapture
from archiver.model.dates import parse_range
from archiver.search.query.request import SearchQuery
from archiver.settings import Settings
from replay.common.clients import is_from_another_archive
from replay.common.context import context
from replay.federation.answers import ArchiveAnswer
from replay.federation.client import FederationClient
from replay.federation.hits import MAX_RESULTS_BYTES, ArchiveHit, read_hits, search_address
from replay.federation.timemaps import MAX_TIMEMAP_BYTES, read_timemap, timemap_address

_CLIENT = "federation.client"
_Capture = TypeVar("_Capture", bound=RemoteCapture)
ArchiveService = Literal["timemap", "textsearch"]


def install(app: Flask, settings: Settings) -> None:
    app.extensions[_CLIENT] = FederationClient(settings)


def offered(service: ArchiveService) -> dict[str, str]:
    """The address of each archive that has this service, by name."""
    if is_from_another_archive(request.environ):
        # Otherwise two archives that name each other would ask each other without end.
        return {}
    archives = context().settings.federation.archives
    return {name: address for name, a in archives.items() if (address := getattr(a, service))}


def mementos(names: Collection[str], url: str) -> list[ArchiveAnswer[RemoteCapture]]:
    """What each of the named archives holds of a URL."""
    addresses = {n: timemap_address(a, url) for n, a in offered("timemap").items() if n in names}
    answers = _client().get(addresses, MAX_TIMEMAP_BYTES)
    return _admitted(read_timemap(name, url, raw) for name, raw in answers.items())


def search(
    names: Collection[str], query: SearchQuery, per_site: int
) -> list[ArchiveAnswer[ArchiveHit]]:
    """The best hits of each of the named archives."""
    endpoints = {name: each for name, each in offered("textsearch").items() if name in names}
    addresses = {name: search_address(each, query, per_site) for name, each in endpoints.items()}
    answers = _client().get(addresses, MAX_RESULTS_BYTES)
    found = _admitted(read_hits(name, raw) for name, raw in answers.items())
    return within(found, *parse_range(query.since, query.until))


def within(
    answers: Iterable[ArchiveAnswer[_Capture]], since: str | None, until: str | None
) -> list[ArchiveAnswer[_Capture]]:
    first, last = since or "", until or "9" * 14
    return [
        replace(answer, captures=[c for c in answer.captures if first <= c.timestamp <= last])
        for answer in answers
    ]


def _admitted(answers: Iterable[ArchiveAnswer[_Capture]]) -> list[ArchiveAnswer[_Capture]]:
    remote_filter, ours = context().view.remote_filter, context().links.replay_base + "/web/"
    return [
        # An aggregator may list our own captures back to us.
        replace(
            answer,
            captures=remote_filter.admitted(
                [capture for capture in answer.captures if not capture.link.startswith(ours)]
            ),
        )
        for answer in answers
    ]


def _client() -> FederationClient:
    client: FederationClient = current_app.extensions[_CLIENT]
    return client
