"""An archive that is kept to a reading room, as a visitor outside it finds it."""

import pytest

from archiver import Archive, Visitor
from archiver.access import permissions
from archiver.errors import UsageError
from archiver.model.capture import Selection
from replay.commands.serve import create_public_app
from spiders.fetch.request import user_agent
from tests.support.browsing import texts
from tests.support.cli import run
from tests.support.searching import found, page
from tests.support.serving import Served
from tests.support.warcs import add_pages

ROOM = "192.0.2.0/24"
IN_THE_ROOM = {"X-Forwarded-For": "192.0.2.7"}
ENGLISH = {"Accept-Language": "en"}
TEXT = 'O zimbrório de Aveiro caiu ontem. <a href="http://dono.pt/">Quem o derrubou</a>'
NEWS = page("jornal.pt/ponte", TEXT, title="A ponte reabriu", when="2019")
PAGES = [
    NEWS,
    page("jornal.pt/ponte", f"{TEXT} Corrigido.", title="A ponte fechou", when="2021"),
    page("dono.pt/", "Bem-vindo à loja", title="Loja"),
    page("dono.pt/processo", "Texto proibido da loja", title="A ponte proibida"),
    page("sub.dono.pt/", "Outra loja", title="Filial"),
    page("dono.pt.example.pt/", "Falsa loja", title="Imitação"),
]
TRIAL = page("ensaio.pt/", "Ainda em ensaio", title="A ponte de ensaio")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("deposit") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "domain", PAGES)
        add_pages(archive, "trial", [TRIAL], index=True)
        run(archive, "block", "--reading-room", ROOM, "--reason", "Legal deposit")
        run(archive, "block", "dono.pt/processo", "--reason", "Court order 1/26")
        run(archive, "block", "--crawl", "trial", "--reason", "A trial")
        with Served(archive, {"serve.trusted_proxies": ["127.0.0.1"]}) as served:
            (served.rule,) = (rule for rule in archive.rulebook.rules() if rule.networks)
            yield served


@pytest.fixture
def listed(served):
    run(served.archive, "titles", served.rule.id, "--show")
    yield served
    run(served.archive, "titles", served.rule.id, "--hide")


@pytest.fixture
def permitted(served):
    given = ("--by", "Ana, the owner", "--reason", "Letter 7/26", "--on", "2026-03-05")
    served.said = run(served.archive, "permissions", "add", "dono.pt", *given)
    yield served
    run(served.archive, "permissions", "withdraw", "dono.pt", "--reason", "Sold")


def heading(served, url, headers=()):
    answer = served.get(f"/web/2020mp_/{url}", ENGLISH | dict(headers))
    return answer.status, *texts(answer, "h1")


def test_each_kind_of_rule_has_its_own_answer_and_a_courts_wins(served):
    assert heading(served, NEWS.url) == (451, "This page can be read in the reading room")
    assert heading(served, NEWS.url, IN_THE_ROOM) == (200,)
    for headers in ({}, IN_THE_ROOM):
        blocked = heading(served, "http://dono.pt/processo", headers)
        assert blocked == (451, "Access to this page is restricted")
        assert heading(served, TRIAL.url, headers) == (404, "This page is not in the archive")


@pytest.mark.parametrize(
    "path", ["/search?q=ponte", "/reading-room", "/history?url=jornal.pt/ponte"]
)
def test_no_title_is_listed_by_default(served, path):
    assert "A ponte" not in served.get(path).text


def test_listed_pages_have_titles_and_dates_but_a_blocked_or_trial_one_has_none(listed):
    results = listed.get("/search", ENGLISH, q="ponte")
    assert texts(results, "#listed li") == ["A ponte fechou http://jornal.pt/ponte 15 June 2021"]
    assert texts(listed.get("/search", q="ponte", to="2020"), "#listed li a") == ["A ponte reabriu"]
    history = listed.get("/history", url=NEWS.url)
    assert history.status == 451
    assert texts(history, "#listed [dir]") == ["A ponte fechou", "A ponte reabriu"]
    every = set(texts(listed.get("/reading-room"), ".listed a"))
    assert every == {"A ponte fechou", "Loja", "Filial", "Imitação"}
    assert texts(listed.get("/site", host="jornal.pt"), "#listed li a") == ["A ponte fechou"]
    assert texts(listed.get("/search", IN_THE_ROOM, q="ponte"), "#listed") == []


def test_no_query_tells_whether_a_listed_page_has_a_word_a_link_or_a_place(listed):
    def shown(query):
        return texts(listed.get("/search", q=query), "#listed li, .hit, .correction")

    for query in ("{}", "ponte {}", '"o {}"', "ponte -{}", "{}*", "loja OR {}", "o NEAR {}"):
        assert shown(query.format("zimbrório")) == shown(query.format("carrilhão")), query
    for query in ("link:dono.pt", "place:Aveiro", "lang:pt", "derrubou"):
        assert shown(query) == [], query


@pytest.mark.slow
def test_no_route_shows_a_listed_pages_text(listed):
    routes = create_public_app(listed.archive, 80, 81).portal.url_map.iter_rules()
    paths = {route.rule for route in routes if not route.arguments}
    asked = {"url": NEWS.url, "timestamp": NEWS.timestamp, "q": "ponte", "host": "jornal.pt"}
    for path in (*paths, f"/web/2019id_/{NEWS.url}"):
        assert "zimbr" not in listed.get(path, **asked).body.decode(errors="replace").lower(), path
    assert listed.get("/suggest", q="zimb").json == ["zimb", []]


def test_a_permission_opens_its_site_alone_and_never_a_takedown(permitted):
    view = permitted.archive.view(Visitor())
    assert [capture.url for capture in view.captures(Selection())] == ["http://dono.pt/"]
    assert found(view.search, "loja") == ["dono.pt/"]
    assert found(view.search, "derrubou") == []
    assert heading(permitted, "http://www.dono.pt/") == (200,)
    assert heading(permitted, "http://dono.pt/processo")[1] == "Access to this page is restricted"
    assert "still hides http://dono.pt/processo" in permitted.said.err


def test_a_withdrawn_permission_stays_on_record_with_who_when_and_why(served):
    rulebook = served.archive.rulebook
    given = {"permitted_by": "Rui", "reason": "Mail", "permitted_on": "2026-03-05"}
    granted = permissions.grant(rulebook, "*.dono.pt", **given)
    assert heading(served, "http://sub.dono.pt/") == (200,)
    narrow = rulebook.block("sub.dono.pt", match="host", networks=[ROOM], reason="Privacy")
    assert heading(served, "http://sub.dono.pt/")[0] == 451
    rulebook.lift(narrow.id)
    run(served.archive, "permissions", "withdraw", granted.id, "--reason", "Sold")
    assert heading(served, "http://sub.dono.pt/")[0] == 451
    (record,) = (each for each in rulebook.permissions() if each.id == granted.id)
    assert {name: getattr(record, name) for name in given} == given
    assert record.lifted_reason == "Sold"


@pytest.mark.parametrize(
    "wrong",
    [{"url": "*.pt"}, {"url": "a.pt/ana*"}, {"permitted_by": " "}, {"permitted_on": "2026"}],
)
def test_a_permission_that_is_too_wide_or_vague_is_refused(served, wrong):
    given = {"url": "a.pt", "permitted_by": "Ana", "reason": "Letter"} | wrong
    with pytest.raises(UsageError):
        permissions.grant(served.archive.rulebook, **given)


def test_the_archives_own_crawler_is_never_in_the_reading_room(served):
    path, agent = f"/web/2019id_/{NEWS.url}", user_agent("any-name", "t@example.org")
    assert served.get(path, IN_THE_ROOM, follow=True).status == 200
    assert served.get(path, IN_THE_ROOM | {"User-Agent": agent}, follow=True).status == 451
