"""A takedown hides the page that an address shows, and a rule with no address asks first."""

import os
import pty

import pytest

from archiver.errors import UsageError
from archiver.ops.takedown import resolve_address
from archiver.settings.serving import ServeSettings
from archiver.urls import Match
from tests.support.cli import run
from tests.support.warcs import Page, add_pages

PAGE = "http://a.pt/x?id=1&b=2"
ESCAPED = "http%3A%2F%2Fa.pt%2Fx%3Fid%3D1%26b%3D2"
OTHER_ARCHIVE = "http://other.pt/web/20200101000000/http://a.pt/"
SERVE = ServeSettings(portal_url="https://arquivo.example", replay_url="https://r.example")


@pytest.fixture
def resolve(archive):
    add_pages(archive, "old", [Page(url, url) for url in (PAGE, OTHER_ARCHIVE, "http://b.pt/")])
    return lambda text: resolve_address(archive.unrestricted, SERVE, text, None)


def test_an_address_of_replay_or_the_portal_means_the_page_that_it_shows(resolve):
    for base in ("http://127.0.0.1:8081", "localhost:8080", "https://r.example", "http://lan", ""):
        for path in (
            *(f"/web/{when}{PAGE}" for when in ("20200101000000/", "2020id_/", "mp_/", "*/", "")),
            f"/web/2020/{ESCAPED}",
            "/web/2020/http:/a.pt/x?id=1&b=2#top",
            "/web/2020/a.pt/x?id=1&b=2",
            f"/web/timemap/link/{PAGE}",
            f"/history?url={ESCAPED}&from=2019",
            f"/capture?timestamp=20200101000000&url={ESCAPED}",
            f"/textextracted?m={ESCAPED}/20200101000000",
        ):
            assert resolve(base + path) == (PAGE, None), base + path
    assert resolve("https://arquivo.example/site?host=a.pt") == ("http://a.pt/", Match.HOST)
    assert resolve("https://r.example/web/2020/new.pt/") == ("http://new.pt/", None)


def test_other_addresses_mean_themselves(resolve):
    for text in (OTHER_ARCHIVE, "b.pt/web/2020/report.html", "b.pt/go?url=c.pt", "*.a.pt"):
        assert resolve(text) == (text, None)


def test_what_names_no_page_is_refused(resolve, archive):
    with pytest.raises(UsageError, match="no one archived page"):
        resolve("https://arquivo.example/search?q=ponte")
    for text in ("/images/", "a*.pt"):
        with pytest.raises(UsageError, match="would hide nothing"):
            archive.rulebook.block(text, reason="a test")
    assert archive.rulebook.block("*.a.pt", match="host", reason="a test").match == "domain"


@pytest.mark.slow
@pytest.mark.usefixtures("resolve")
def test_the_commands_block_and_unblock_by_a_replay_address(archive):
    address = f"http://127.0.0.1:8081/web/20200101000000/{PAGE}"
    (rule,) = run(archive, "block", address, "--reason=court", "--json").rows
    assert (rule["url"], rule["captures"]) == (PAGE, 1)
    assert PAGE in run(archive, "unblock", address).out


@pytest.mark.slow
@pytest.mark.usefixtures("resolve")
@pytest.mark.parametrize(("typed", "status"), [(b"\n", 1), (b"y\n", 0), (None, 0)])
def test_a_rule_with_no_address_shows_its_effect_and_asks_at_a_terminal(archive, typed, status):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed or b"")
    stdin = {"stdin": terminal} if typed else {"input": b""}
    arguments = ("block", "--reading-room=192.0.2.0/24", "--reason=law")
    said = run(archive, *arguments, status=status, **stdin).err
    os.close(keyboard)
    os.close(terminal)
    assert "would hide 3 of 3 captures" in said
    assert ("Make this rule?" in said) == bool(typed)
    assert len(archive.rulebook.rules()) == (status == 0)
