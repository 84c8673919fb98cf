"""Every route works under tens of thousands of access rules of all kinds, on every backend."""

import hashlib
import json
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from archiver.access import rulebook
from archiver.catalog.schema import rules
from archiver.model.dates import to_timestamp
from archiver.model.rules import AccessRule
from archiver.urls import Match
from tests.support.searching import page
from tests.support.serving import Served
from tests.support.warcs import add_pages

pytestmark = pytest.mark.slow

EACH = 1500
#: More than PostgreSQL takes as parameters, and than OpenSearch takes as terms in one clause.
CONTENTS = 66_000
LAST = EACH - 1


def day(number):
    return to_timestamp(datetime(2001, 1, 1, tzinfo=UTC) + timedelta(number))


def during(number):
    return {"since": day(number), "until": day(number)[:8] + "235959"}


VERSIONS = [page("a.pt/", f"comum {year}", when=year) for year in ("2010", "2012", "2014")]
SHOWN = [VERSIONS[0], VERSIONS[2], page(f"d{LAST}.pt/", "comum"), page(f"p{LAST}.pt/n", "comum")]
HIDDEN = [
    VERSIONS[1],
    page(f"u{LAST}.pt/x", 'comum segredo <a href="http://a.pt/">burlão</a>', when="2014"),
    page(f"p{LAST}.pt/news-1", "comum segredo"),
    page(f"d{LAST}.pt/", "comum segredo", when=day(LAST)[:8]),
    page(f"r{LAST}.pt/", "comum segredo"),
    page("any.pt/", "comum segredo", when=day(-2 * LAST - 2)[:8]),
]


def conditions():
    for n in range(EACH):
        yield {"url": f"http://u{n}.pt/x"}
        yield {"url": f"http://p{n}.pt/news", "match": Match.PREFIX}
        yield {"url": f"http://d{n}.pt/", "match": Match.HOST, **during(n)}
        yield {"url": f"http://r{n}.pt/", "networks": (f"10.{n // 256}.{n % 256}.0/24",)}
        yield {"networks": ("192.0.2.0/24",), **during(-2 * n - 2)}
    yield from ({"sha256": hashlib.sha256(b"%d" % n).hexdigest()} for n in range(CONTENTS))
    yield {"sha256": hashlib.sha256(VERSIONS[1].body).hexdigest()}
    yield {"embargo_days": 30}


def add_rules(archive):
    """Straight into the catalog, since each `block` waits for the disk."""
    made = (
        AccessRule(id=f"{n:012x}", reason="order", author="me", created=day(0), **each)
        for n, each in enumerate(conditions())
    )
    rows = [{"id": r.id, "version": n, "rule": rulebook.encode(r)} for n, r in enumerate(made, 1)]
    with archive.storage.catalog.write() as connection:
        connection.execute(sa.insert(rules), rows)


@pytest.mark.parametrize("backends", ["sqlite-tantivy", "postgresql-opensearch"])
def test_every_route_answers_rightly(make_archive, request, backends):
    settings = {}
    if backends == "postgresql-opensearch":
        settings["catalog.url"] = request.getfixturevalue("postgresql").new_url()
        settings["search.url"] = request.getfixturevalue("opensearch").new_url()
    archive = make_archive(settings)
    add_pages(archive, "c", SHOWN + HIDDEN, index=True)
    add_rules(archive)
    shown = sorted((each.url, each.timestamp) for each in SHOWN)
    with Served(archive) as served:

        def get(path, **query):
            answer = served.get(path, follow=True, **query)
            assert answer.status == 200, answer.url
            assert "comum segredo" not in answer.text, answer.url
            return answer

        def search(query):
            items = get("/textsearch", q=query).json["response_items"]
            return sorted(item["originalURL"] for item in items)

        listed = get("/cdx", url="*.pt", output="json").text.splitlines()
        assert sorted((row["url"], row["timestamp"]) for row in map(json.loads, listed)) == shown
        for each in HIDDEN:
            assert served.get(f"/web/{each.timestamp}id_/{each.url}").status == 451, each.url
        assert get("/web/201207id_/http://a.pt/").body == VERSIONS[2].body
        assert VERSIONS[1].timestamp not in get("/web/timemap/link/http://a.pt/").text
        assert search("comum") == sorted({url for url, _ in shown})
        assert search("segredo OR burlão OR 2012") == []
        asked = {"url": "a.pt", "timestamp": VERSIONS[0].timestamp}
        for path in ("/history", "/capture", "/wayback/available"):
            assert VERSIONS[1].timestamp not in get(path, **asked).text
        for path in ("/", "/sites", "/healthz", f"/web/{VERSIONS[0].timestamp}/http://a.pt/"):
            get(path)
        get("/search", q="comum", sort="newest")
        get("/trends", q="comum", **{"from": "2014", "to": "2014"})
