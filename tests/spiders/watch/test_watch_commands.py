"""Watching a live page, from the command line and from the console."""

import json
import time

import pytest
from playwright.sync_api import expect

from tests.support.browsing import accessibility_faults, tab
from tests.support.cli import run
from tests.support.console import Console
from tests.support.mail import mail_server

pytestmark = pytest.mark.slow

URL, HOOK = "http://vila.pt/aviso", "http://chat.example/hook/s3cret"
#: Milliseconds that a command may take on a busy machine.
COMMAND = 300_000


def notice(state, clock, ad):
    return f"<title>Aviso</title><p>São {clock}<p>A ponte está {state}.<div class=ad>{ad}</div>"


def test_a_real_change_is_told_once_and_nothing_else_is(make_archive, web):
    with mail_server() as box:
        archive = make_archive(box.settings)
        web.page(HOOK)
        told = ["--webhook", HOOK, "--email", "Ana <ana@vila.pt>"]
        run(archive, "watch", "add", "vila.pt/aviso", "--every", "1s", *told)
        web.page(URL, notice("fechada", "09:00:01", "Sapatos"))
        assert "first time" in run(archive, "watch", "check").out
        web.page(URL, "Volte mais tarde", status=500)
        assert "not compared (HTTP 500)" in run(archive, "watch", "check", URL).out
        web.page(URL, notice("fechada", "10:12:44", "Malas"))
        assert "no change" in run(archive, "watch", "check", URL).out
        web.page(URL, notice("aberta", "11:30:02", "Relógios"))
        time.sleep(1)
        assert "watch:pages: done" in run(archive, "run-due").out
        run(archive, "watch", "add", URL, "--every", "daily")
        assert run(archive, "run-due").out == run(archive, "watch", "check").out == ""
    (sent,) = [json.loads(request.body) for request in web.log if request.url == HOOK]
    assert sent["diff"] == "- A ponte está fechada.\n+ A ponte está aberta."
    (message,) = box.messages
    text = message.get_content().replace("\r\n", "\n")
    assert message["To"] == "ana@vila.pt" and sent["diff"] in text
    for version, state in (("old", "fechada"), ("new", "aberta")):
        assert sent[version]["link"] in text
        assert state in archive.get(URL, sent[version]["timestamp"]).decode()

    run(archive, "watch", "remove", URL, "--email", "ana@vila.pt")
    (row,) = run(archive, "watch", "--json").rows
    assert (row["url"], row["every"]) == (URL, "daily")
    assert (row["recipients"], row["waiting"]) == (["http://chat.example/…"], 0)
    assert "s3cret" not in run(archive, "audit").out
    run(archive, "watch", "remove", "https://www.vila.pt/aviso")
    assert run(archive, "watch", "list", "--json").rows == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([URL, "--every", "often"], "not a length of time"),
        ([URL, "--email", "ana@vila.pt"], "No mail server"),
        ([URL, "--ignore", "div["], "not a CSS selector"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_stored(archive, arguments, message):
    assert message in run(archive, "watch", "add", *arguments, status=2).err
    assert not list(archive.root.glob("store/watches/*"))


def test_a_curator_watches_a_page_in_the_console(browser, archive, web, tmp_path):
    with Console(archive) as console, tab(browser, console.url) as page:
        console.sign_in(page)
        page.get_by_role("link", name="Watched pages").click()
        page.get_by_label("Address", exact=True).fill(URL)
        page.get_by_label("Webhook").fill(f"{web.proxy}/s3cret")
        page.get_by_role("button", name="Watch", exact=True).click(timeout=COMMAND)
        expect(page.locator("#refusal")).to_contain_text("private network", timeout=COMMAND)
        page.get_by_label("Webhook").fill(HOOK)
        page.get_by_role("button", name="Watch", exact=True).click(timeout=COMMAND)
        expect(page.locator(".group")).to_contain_text("http://chat.example/…", timeout=COMMAND)
        assert accessibility_faults(page) == []
        page.screenshot(path=tmp_path / "watch.png", full_page=True)
        assert "s3cret" not in page.content() + console.get("/commands").text
        holding = (
            p for p in archive.root.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()
        )
        assert [path.parent.name for path in holding] == ["watches"]
        page.get_by_role("button", name="Stop watching").click(timeout=COMMAND)
        expect(page.locator("main")).to_contain_text("No page is watched.", timeout=COMMAND)
    assert web.log == []
