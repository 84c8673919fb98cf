"""Staff see and export what the public may not, away from the console's origin. It is logged."""

import json
from urllib.parse import urlsplit

import pytest

from archiver import Archive, Visitor
from archiver.model.capture import Selection
from tests.support.browsing import attributes, texts
from tests.support.cli import run
from tests.support.console import Console
from tests.support.serving import get
from tests.support.tools import wait_until
from tests.support.warcs import Page, add_pages

pytestmark = pytest.mark.slow

ROOM = Page("http://sala.pt/", "<title>Sala</title>Só na sala")
BLOCKED = Page("http://sala.pt/processo", "<title>Processo</title>Proibido")
TRIAL = Page("http://ensaio.pt/", "<title>Ensaio</title>Em ensaio")


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Archive.create(tmp_path_factory.mktemp("staff") / "a", "pt", "t@example.org") as archive:
        add_pages(archive, "domain", [ROOM, BLOCKED])
        add_pages(archive, "trial", [TRIAL])
        archive.rulebook.block(networks=["192.0.2.0/24"], reason="Legal deposit")
        archive.rulebook.block(BLOCKED.url, reason="A court's order")
        archive.rulebook.block(crawl="trial", reason="A trial")
        with Console(archive) as console:
            yield console


def logged(console, action):
    rows = run(console.archive, "audit", "--json").rows
    return [(row["who"], row["subject"]) for row in rows if row["action"] == action]


def frame_address(console, **query):
    page = console.get(console.get("/view", **query).headers["Location"])
    assert "ensaio" not in page.text.replace("ensaio.pt", "")
    return attributes(page, "noscript iframe", "src")[0]


def fetch(address, **headers):
    host = {"Host": urlsplit(address).netloc}
    return get(address.replace("localhost", "127.0.0.1"), host | headers)


def test_a_trial_replays_on_another_host_for_the_holder_of_a_pass_and_is_logged(console):
    assert texts(console.get("/view", crawl="trial"), "#pages a") == [TRIAL.url]
    address = frame_address(console, url="ensaio.pt", crawl="trial")
    assert urlsplit(address).netloc == f"localhost:{console.replay_port}"
    answer = fetch(address)
    assert "Em ensaio" in answer.text
    assert answer.headers["Cache-Control"] == "private, no-store"
    assert "Access-Control-Allow-Origin" not in answer.headers
    # A page that is asked for with no visit to the console is logged too.
    assert fetch(address.replace(f"mp_/{TRIAL.url}", f"im_/{BLOCKED.url}")).status == 200
    for page in (TRIAL, BLOCKED):
        assert ("tester", f"{page.timestamp} {page.url}") in logged(console, "view restricted")

    token = urlsplit(address).path.split("/")[1]
    assert fetch(address.replace(token, "guess")).status == 403
    assert fetch(address, **{"X-Forwarded-For": "198.51.100.1"}).status == 403
    assert fetch(address, Host=f"127.0.0.1:{console.replay_port}").status == 403
    console.post("/sign-out")
    assert fetch(address).status == 403


@pytest.mark.parametrize("mode", ["", "id_", "mp_", "im_"])
def test_the_console_itself_serves_no_archived_content(console, mode):
    answer = console.get(f"/web/2020{mode}/{ROOM.url}")
    assert (answer.status, "Só na sala" in answer.text) == (200, False)


def test_an_extract_has_takedowns_only_on_request_and_always_needs_a_reason(console, tmp_path):
    def exported(*options):
        run(console.archive, "export", "-o", tmp_path / "a.jsonl", *options, "--reason", "Study")
        return {json.loads(line)["url"] for line in (tmp_path / "a.jsonl").read_text().splitlines()}

    assert exported("--restricted") == {ROOM.url, TRIAL.url}
    assert exported("--blocked") == {ROOM.url, TRIAL.url, BLOCKED.url}
    assert [why for _, why in logged(console, "export blocked")] == [f"{tmp_path}/a.jsonl: Study"]
    run(console.archive, "export", "-o", tmp_path / "b.jsonl", "--restricted", status=2)
    assert not (tmp_path / "b.jsonl").exists()


def test_get_logs_a_restricted_capture(console):
    run(console.archive, "get", ROOM.url)
    assert f"{ROOM.timestamp} {ROOM.url}" in [s for _, s in logged(console, "view restricted")]


def test_an_extract_from_the_console_downloads_as_an_attachment_and_is_logged(console):
    console.post("/export", url="sala.pt", match="host", format="jsonl", reason="Request 3")
    (link,) = wait_until(lambda: attributes(console.get("/export"), "#files a"), "the extract")
    answer = console.get(link)
    assert answer.headers["Content-Disposition"].startswith("attachment")
    assert [json.loads(line)["url"] for line in answer.text.splitlines()] == [ROOM.url]
    assert [who for who, _ in logged(console, "download restricted")] == ["tester"]
    assert console.get("/export/file", name="../../archive.toml").status == 404


def test_a_curator_lists_titles_and_opens_a_site(console):
    rulebook = console.archive.rulebook
    (rule,) = (each for each in rulebook.rules() if each.networks)
    console.post("/deposit/titles", rule=rule.id, listed="1")
    console.post("/deposit/permissions", site="sala.pt", by="<b>Ana", reason="Letter 7")
    wait_until(lambda: rulebook.permissions() and any(r.listed for r in rulebook.rules()))
    page = console.get("/deposit")
    assert "Titles and dates" in texts(page, "#rooms td")
    assert texts(page, "#permissions tbody td")[0].startswith("<b>Ana")
    assert [c.url for c in console.archive.view(Visitor()).captures(Selection())] == [ROOM.url]
    console.post("/deposit/withdraw", permission=rulebook.permissions()[0].id, grounds="Sold")
    wait_until(lambda: "Sold" in texts(console.get("/deposit"), "#withdrawn td"))
