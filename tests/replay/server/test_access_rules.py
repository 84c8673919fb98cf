"""No public route shows what a rule hides."""

import gzip
import hashlib
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import product
from urllib.parse import quote, unquote, urlencode

import pytest

from archiver import Archive
from archiver.model.dates import to_timestamp
from replay.commands.serve import create_public_app
from replay.wayback.app import ROUTES
from reports.render.published import published
from tests.support.cli import run
from tests.support.pictures import drawn, encoded, picture
from tests.support.serving import Served
from tests.support.warcs import Page, add_pages

URL = "http://arquivo.oculto.pt/pasta/confidencial"
WHEN = to_timestamp(datetime.now(UTC) - timedelta(days=2))
BODY = """<html lang="pt"><title>Segredo de estado</title><p>Uma palavra comum, e depois o
segredo que ninguém pode ler em Aveiro. <a href="http://aberto.pt/">Ligação do segredo</a>
<img src="http://aberto.pt/foto.png" alt="Retrato do segredo">"""
SHA256 = hashlib.sha256(BODY.encode()).hexdigest()
OPEN = Page(
    "http://aberto.pt/",
    '<html lang="pt"><title>Aberto</title><p>Uma palavra comum, que todos podem ler.',
    "20100101000000",
)
PICTURE = picture("aberto.pt/foto.png", encoded(drawn(1)), "2010")
RENDERINGS = [
    Page(f"urn:view:{URL}", b"\xff\xd8\xff segredo", WHEN, mime="image/jpeg"),
    Page(f"urn:text:{URL}", "Um segredo comum, visto no navegador", WHEN, mime="text/plain"),
]
RULES = {
    "url": {"url": "https://WWW.arquivo.oculto.pt:443/pasta/./Confidencia%6C/#top"},
    "prefix": {"url": "arquivo.oculto.pt/pasta/*"},
    "host": {"url": "arquivo.oculto.pt", "match": "host"},
    "domain": {"url": "oculto.pt", "match": "domain"},
    "dates": {"url": URL, "since": WHEN[:8], "until": WHEN[:8]},
    "content": {"sha256": SHA256},
    "embargo": {"embargo_days": 3},
    "reading room": {"url": URL, "networks": ["192.0.2.0/24"]},
    "legal deposit": {"networks": ["192.0.2.0/24"], "since": WHEN[:4]},
    "trial": {"crawl": "later"},
    "login": {"url": "*.oculto.pt", "crawl": "later"},
}
#: What gives the hidden capture away, unless the visitor has written it in the request.
TELLTALES = ("segredo", "oculto", "confidencial", "aveiro", WHEN, SHA256)
#: Every route gets each of these, so a new one that takes the usual names is walked unawares.
QUERIES = [
    {"url": URL, "timestamp": WHEN, "a": WHEN, "b": WHEN, "m": f"{URL}/{WHEN}"},
    {"url": URL, "host": "arquivo.oculto.pt", "versionHistory": URL},
    {"url": OPEN.url, "timestamp": OPEN.timestamp, "metadata": f"{URL}/{WHEN}"},
    {"url": PICTURE.url},
    {"url": "*.pt", "name": "arquivo", "category": "Notícias"},
    *({"q": q} for q in ("comum", "seg", "segrdo", "estado", "site:pt", f"link:{OPEN.url}", URL)),
    {},
]
#: What stands for each variable part of a route.
PARTS = {"filename": ["portal.css"], "name": [], "_rest": [f"{WHEN}id_/{URL}"]}
PARTS["_url"] = [URL]
PARTS["collection"] = ["urnas"]
MODES = ("", "mp_", "id_", "if_", "im_", "cs_", "js_", "oe_", "wkr_")
REPLAY = {
    "/web/": [
        *(f"/web/{date}{mode}/{URL}" for date, mode in product((WHEN, "2010"), MODES)),
        *(f"/web/{mode}{URL}" for mode in ("", "id_/", "*/")),
        "/web/2020/http://arquivo.oculto.pt/lacking",
    ],
    "/web/timemap/link/": [f"/web/timemap/link/{URL}"],
    "/_replay/": [],
}
#: Routes that hold nothing of any capture. All others must show the page while it is not hidden.
BLIND = {
    *("/static/<path:filename>", "/static/theme.css", "/static/logo", "/_replay/", "/robots.txt"),
    *("/healthz", "/openapi.json", "/help", "/advanced", "/reports", "/collections", "/nominate"),
    "/save",
}
#: These show only numbers, so they must answer as they did before the page was ever captured.
COUNTING = ["/", "/trends.csv?q=comum", "/trends?q=comum", "/search?q=comum", "/sites", "/images"]
COUNTING += ["/map?q=comum"]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("gate") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "open", [OPEN, PICTURE], index=True)
        with Served(archive) as served:
            served.before = {path: served.get(path).text for path in COUNTING}
            add_pages(archive, "later", [OPEN, Page(URL, BODY, WHEN), *RENDERINGS], index=True)
            run(archive, "report", "web", "--crawl", "later", "--publish")
            series = archive.storage.crawl("later").series
            run(archive, "collections", "add", "urnas", OPEN.url, URL, "--series", series)
            run(archive, "collections", "export", "urnas")
            run(archive, "collections", "publish", "urnas", "--download")
            yield served


@pytest.fixture
def rule(served, request):
    rule = served.archive.rulebook.block(**request.param, reason="a court's order")
    yield rule
    served.archive.rulebook.lift(rule.id)


@cache
def walk(served):
    """Each registered route of both origins, with the requests that could show the hidden page."""
    assert set(REPLAY) == set(ROUTES), "Give the new route of replay its requests"
    parts = PARTS | {"name": [report.name for report in published(served.archive.storage.stores)]}
    requests = dict(REPLAY)
    for route in create_public_app(served.archive, 80, 81).portal.url_map.iter_rules():
        names = sorted(route.arguments)
        assert set(names) <= set(parts), f"Say in PARTS what to put in {route}"
        choices = product(*(parts[name] for name in names))
        paths = [route.build(dict(zip(names, values, strict=True)))[1] for values in choices]
        queries = [{}] if names or route.rule in BLIND else QUERIES
        requests[route.rule] = [
            f"{served.portal}{path}?{urlencode(query)}" for path in paths for query in queries
        ]
    return requests


def leaked(served, request):
    answer = served.get(request, follow=True)
    assert answer.status < 500, request
    body = gzip.decompress(answer.body) if answer.body.startswith(b"\x1f\x8b") else answer.body
    said = f"{answer.headers} {body.decode(errors='replace')}".lower()
    asked = unquote(request).lower()
    return [word for word in TELLTALES if word in said and word not in asked]


def test_the_walk_reaches_the_page_by_every_route_while_nothing_hides_it(served):
    showing = {
        route for route, asks in walk(served).items() if any(leaked(served, a) for a in asks)
    }
    assert set(walk(served)) - showing == BLIND | {
        "/trends",
        "/trends.csv",
        "/thumbnail",
        "/reading-room",
    }
    assert [path for path in COUNTING if served.get(path).text == served.before[path]] == []


@pytest.mark.parametrize(
    "rule",
    [
        pytest.param(rule, id=name, marks=() if name == "url" else pytest.mark.slow)
        for name, rule in RULES.items()
    ],
    indirect=True,
)
def test_no_route_shows_what_a_rule_hides(served, rule):
    requests = (request for asks in walk(served).values() for request in asks)
    leaks = {request: words for request in requests if (words := leaked(served, request))}
    if rule.sha256 or (rule.crawl and not rule.url):
        # A rule on a content or a whole crawl leaves its site's name in a published report.
        leaks = {
            r: words
            for r, words in leaks.items()
            if ("/reports/" in r, words) != (True, ["oculto"])
        }
    assert leaks == {}
    assert {served.get(f"/web/{WHEN}{mode}/{URL}").status for mode in MODES} == {
        404 if rule.crawl else 451
    }
    for path in COUNTING:
        assert served.get(path).text == served.before[path], path
    assert served.get(f"/web/2010id_/{OPEN.url}").text == OPEN.body
    assert served.archive.get(URL) == BODY.encode()


@pytest.mark.parametrize("rule", [{"url": URL}], indirect=True)
@pytest.mark.parametrize(
    "spelling",
    [
        "https://www.arquivo.oculto.pt/pasta/confidencial/",
        "ARQUIVO.OCULTO.PT.:80/Pasta//x/../%63onfidencial?",
        "http://user:word@arquivo.oculto.pt/pasta/%2563onfidencial",
        "http://arquivo%2Eoculto.pt\\pasta\\confidencial?utm_source=x",
        quote(URL, safe=""),
    ],
)
def test_another_spelling_does_not_get_round_a_rule(served, rule, spelling):
    assert served.get(f"/web/{WHEN}id_/{spelling}").status == 451


def test_a_rule_holds_for_a_page_that_the_server_and_the_browser_have_kept(served):
    path = f"/web/{WHEN}mp_/{URL}"
    kept = {"If-None-Match": served.get(path).headers["ETag"]}
    run(served.archive, "block", URL, "--reason", "a complaint")
    statuses = [served.get(path, headers).status for headers in ({}, kept, {"Range": "bytes=0-9"})]
    run(served.archive, "unblock", URL)
    assert statuses == [451] * 3
    assert "Segredo" in served.get(path).text
