"""Sessions and forms in Chromium: behind TLS, beside replay, and across a restart."""

import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import trustme
from playwright.sync_api import expect

from archiver import Archive
from archiver.model.staff import Role
from archiver.storage.accounts import Accounts
from archiver.storage.audit_search import entries
from tests.support.browsing import PHONE, accessibility_faults, overflows, tab
from tests.support.console import Console
from tests.support.openid import SECRET, openid_provider
from tests.support.serving import Served
from tests.support.staff import add_account, password_of
from tests.support.tools import ROOT, free_port, listens, program, wait_until
from tests.support.warcs import Page, add_pages
from tests.support.web import response

pytestmark = pytest.mark.slow


@contextmanager
def documented_nginx(folder, front, console_port):
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/guides/staff.md").read_text(), re.S)[1]
    site = site.replace("443", f"127.0.0.1:{front}").replace(":8082", f":{console_port}")
    trustme.CA().issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
        folder / "pem"
    )
    site = re.sub(r"/etc/ssl/[^;]*", "pem", site)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}\n"
        f"http {{ access_log off; {folders}\n{site} }}"
    )
    command = [program("nginx", "/usr/sbin"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: process.poll() is not None or listens(front), "nginx")
            yield
        finally:
            process.terminate()


def test_behind_tls_an_admin_adds_a_curator_who_signs_in_through_the_provider(
    browser, archive, tmp_path, monkeypatch
):
    monkeypatch.setenv("ARCHIVER_OPENID_SECRET", SECRET)
    add_account(archive, "eva", "admin")
    url = f"https://localhost:{(front := free_port())}"
    people = {"17": {"email": "ana@bn.example", "email_verified": True}}
    with (
        openid_provider(people, url) as settings,
        Archive.open(archive.root, settings | {"serve.trusted_proxies": ["127.0.0.1"]}) as opened,
        Console(opened) as console,
        documented_nginx(tmp_path, front, console.port),
        tab(browser, url, settings["console.openid_issuer"], ignore_https_errors=True) as page,
    ):
        page.goto(f"{url}/users")
        faults = accessibility_faults(page)
        page.get_by_label("Name").fill("eva")
        page.get_by_label("Password").fill(password_of("eva"))
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(f"{url}/users")
        page.get_by_label("Name").fill("ana@bn.example")
        page.get_by_label("Role").select_option("curator")
        page.get_by_role("button", name="Add the account").click()
        expect(page.get_by_role("status")).to_have_text("ana@bn.example can now sign in.")
        (cookie,) = page.context.cookies()
        assert cookie["name"].startswith("__Host-") and cookie["secure"] and cookie["httpOnly"]

        page.set_viewport_size(PHONE)
        for path in ("/users", "/user?name=ana@bn.example", "/audit", "/account"):
            page.goto(url + path)
            faults += accessibility_faults(page)
            assert not overflows(page), path
        assert faults == []
        page.get_by_role("button", name="Sign out").click()

        page.goto(f"{url}/categories")
        page.get_by_role("link", name="Sign in with your library account").click()
        page.get_by_label("Person").fill("17")
        page.get_by_role("button", name="Go on").click()
        page.get_by_label("Category", exact=True).fill("News")
        page.get_by_label("Sites").fill("a.pt")
        page.get_by_role("button", name="Add the sites").click()
        expect(page.get_by_role("status")).to_contain_text("News has 1 site")
        assert page.goto(f"{url}/users").status == 403
    assert [(e.who, e.via, e.action) for e in entries(archive.storage)][::-1] == [
        *(("eva", "password", action) for action in ("sign in", "users add", "sign out")),
        *(("ana@bn.example", "openid", action) for action in ("sign in", "categories add")),
    ]


def test_an_archived_page_on_another_port_can_neither_see_nor_use_the_session(browser, archive):
    add_pages(archive, "old", [Page("http://a.pt/", "<title>Old</title><p>An old page")])
    add_account(archive, "eva", "admin")
    with (
        Console(archive) as console,
        Served(archive) as served,
        tab(browser, console.url, served.portal, served.replay) as page,
    ):
        console.sign_in(page, "eva", password_of("eva"))
        token = page.locator("[name=token]").first.input_value()
        (cookie,) = page.context.cookies()
        # The page as it was served, with no rewriting to keep its scripts from the real browser.
        shown = page.goto(f"{served.replay}/web/2020id_/http://a.pt/")
        assert cookie["value"] in shown.request.all_headers()["cookie"]
        assert page.evaluate("document.cookie") == ""
        page.evaluate("name => document.cookie = `${name}=planted; path=/users`", cookie["name"])
        for path in ("/web/2020/http://a.pt/", "/web/2020mp_/http://a.pt/", "/web/2020/b.pt"):
            answer = served.get(path, {"Cookie": f"{cookie['name']}={cookie['value']}"})
            assert cookie["value"] not in f"{answer.headers}{answer.text}"

        # Replay's own policy stops a form to another origin. The console must not depend on it.
        with page.context.new_page() as other:
            form = {"token": token, "name": "x", "role": "admin", "password": "a long password"}
            fields = "".join(f'<input name="{n}" value="{v}">' for n, v in form.items())
            body = f'<form method="post" action="{console.url}/users">{fields}<button>Send</button>'
            other.route("**/plain", lambda r: r.fulfill(body=body, content_type="text/html"))
            other.goto(f"{served.replay}/plain")
            other.get_by_role("button").click()
            expect(other.locator("main")).to_contain_text("this form came from another site")
        assert page.goto(f"{console.url}/users").status == 200
        expect(page.locator("tbody th")).to_have_text(["eva"])


def test_nothing_typed_is_lost_and_a_crawl_starts_once_and_keeps_its_time_limit(
    browser, archive, web
):
    release = threading.Event()
    web.answer("http://a.pt/", lambda _request: release.wait(300) and response("A page"))
    Accounts(archive.storage).add("ana", Role.CURATOR, password_of("ana"))
    console = Console(archive)
    with tab(browser, console.url) as page:
        with console:
            console.sign_in(page, "ana", password_of("ana"))
            page.goto(f"{console.url}/new")
            seeds = {"name": "seeds.csv", "mimeType": "text/csv", "buffer": b"http://a.pt/\n"}
            page.get_by_label("Or a file of seeds").set_input_files(seeds)
            page.get_by_label("Longest time").fill("soon")
            page.get_by_role("button", name="Start the crawl").click()
            expect(page.locator("#refusal")).to_contain_text("not a length of time")
            page.get_by_label("Longest time").fill("2h")
            page.get_by_role("button", name="Start the crawl").click()
            expect(page.locator("#state")).to_have_text("running")
            page.get_by_role("button", name="Exclude it").click()
            page.get_by_label("Address").fill("a.pt/private")
        expect(page.locator("#lost")).to_be_visible()

        with console:
            (crawl,) = archive.storage.crawls()
            console.post("/crawl/exclude", name=crawl.name, url="b.pt", match="host")
            console.post("/crawl/stop", name=crawl.name)
            expect(page.get_by_label("Longest time")).to_have_value("2h")
            expect(page.locator("[aria-label=Exclusions] tbody tr")).to_have_count(1)
            expect(page.get_by_label("Address")).to_be_focused()

            for path in archive.root.glob("sessions/*.json"):
                path.unlink()
            page.get_by_role("button", name="Exclude it").click()
            expect(page.locator("h1")).to_have_text("Your session has ended")
            with page.context.new_page() as other:
                console.sign_in(other, "ana", password_of("ana"))
            page.reload()
            expect(page.locator("[aria-label=Exclusions]")).to_contain_text("a.pt/private")

            release.set()
            form = {"seeds": "http://a.pt/", "scope": "site", "submission": "1"}
            with ThreadPoolExecutor() as pool:
                answers = list(pool.map(lambda _: console.post("/new", form), range(2)))
            answers.append(console.post("/new", form))
            assert len({answer.url for answer in answers}) == 1
            page.goto(answers[0].url)
            expect(page.locator("#news")).to_contain_text("Pages captured: 1.")
            assert len(archive.storage.crawls()) == 2
